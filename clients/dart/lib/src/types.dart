/// Calls a Firebase callable function. A failure must carry the SDK's `details`.
typedef Call = Future<Object?> Function(String name, Map<String, Object?> data);

/// Text that survives a relaunch.
final class KeyValueStorage {
  const KeyValueStorage({required this.getItem, required this.setItem});

  final Future<String?> Function(String key) getItem;
  final Future<void> Function(String key, String value) setItem;
}

enum Store {
  googlePlay('google_play'),
  appStore('app_store');

  const Store(this.id);

  /// The server's name for it, which is also in_app_purchase's `source`.
  final String id;

  static Store byId(String id) => values.firstWhere(
    (store) => store.id == id,
    orElse: () => throw ArgumentError.value(id, 'id', 'not a store'),
  );
}

/// The store's proof of a purchase.
base class Purchase {
  const Purchase({
    required this.store,
    required this.productId,
    required this.receipt,
    this.transactionId,
    this.packageName,
  });

  final Store store;
  final String productId;

  /// Play's purchase token, or Apple's JWS.
  final String receipt;

  /// Apple's transaction id. Play's purchases need none.
  final String? transactionId;

  /// Give it on Play: a server with several packages refuses a receipt without
  /// it.
  final String? packageName;
}

/// Totals by currency.
typedef Amounts = ({int coins});

enum PurchaseState { pending, credited, declined, needsSupport }

/// What to show for a purchase.
final class PurchaseUpdate {
  const PurchaseUpdate({
    required this.productId,
    required this.state,
    this.reason,
    this.repeated = false,
    this.credited,
    this.balances,
    this.receiptId,
  });

  final String productId;
  final PurchaseState state;

  /// The server's reason, or `signed_out`, `no_answer` or `no_receipt`. Null
  /// once credited.
  final String? reason;

  /// This device has reported the same answer before.
  final bool repeated;

  /// These three come with a credit that isn't [repeated].
  final Amounts? credited;
  final Amounts? balances;
  final String? receiptId;
}

/// Quantities by item id.
typedef Items = Map<String, int>;

enum SpendState { pending, charged, declined }

/// What became of a spend.
final class SpendUpdate {
  const SpendUpdate({
    required this.key,
    required this.items,
    required this.state,
    this.reason,
    this.details = const {},
    this.charged,
    this.balances,
    this.entryId,
  });

  /// The idempotency key: the same in every update of one spend.
  final String key;
  final Items items;
  final SpendState state;
  final String? reason;

  /// A refusal's details, such as `total` and `balance`.
  final Map<String, Object?> details;

  /// These three come with a charge.
  final Amounts? charged;
  final Amounts? balances;
  final String? entryId;
}

enum Include { entitlements, history, prices }

/// The answer of `getWallet`. What wasn't included is empty.
final class Wallet {
  const Wallet({
    required this.accountToken,
    required this.balances,
    required this.pending,
    required this.entitlements,
    required this.prices,
    required this.history,
  });

  final String accountToken;
  final Amounts balances;

  /// The ids of the products that await payment.
  final List<String> pending;

  /// When each live entitlement ends; null is never.
  final Map<String, DateTime?> entitlements;
  final Map<String, int> prices;
  final List<Map<String, Object?>> history;
}

/// The wait before a retry doubles from [firstMs] up to [maxMs].
final class Backoff {
  const Backoff({this.firstMs = 1000, this.maxMs = 300000});

  final int firstMs;
  final int maxMs;
}
