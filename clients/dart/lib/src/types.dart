import 'amounts.dart';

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

  /// This is not news: this device has reported it before, or it was credited
  /// before it came here.
  final bool repeated;

  /// Comes with a credit that isn't [repeated].
  final Amounts? credited;

  /// These two come with a credit, unless this device answered from its memory.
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
    this.given,
  });

  /// The idempotency key: the same in every update of one spend.
  final String key;
  final Items items;
  final SpendState state;

  /// The server's reason, or `signed_out`, `no_answer` or `not_saved`. Null
  /// once charged.
  final String? reason;

  /// A refusal's details, such as `total` and `balance`.
  final Map<String, Object?> details;

  /// These three come with a charge.
  final Amounts? charged;
  final Amounts? balances;
  final String? entryId;

  /// The currencies that the items put in the wallet, if any.
  final Amounts? given;
}

enum Include { entitlements, history, prices }

/// Free coins that will expire.
final class Expiring {
  const Expiring({
    required this.currency,
    required this.amount,
    required this.expiresAt,
  });

  final String currency;
  final int amount;
  final DateTime expiresAt;
}

/// The timer of a currency that refills.
final class Refill {
  const Refill({
    required this.amount,
    required this.upTo,
    this.everySeconds,
    this.nextAt,
    this.fullAt,
  });

  final int amount;
  final int upTo;

  /// Null if it refills by the day, week or month.
  final int? everySeconds;

  /// These two are null while the balance is full.
  final DateTime? nextAt;
  final DateTime? fullAt;
}

/// An item that has more than a price. Each field is null where it doesn't
/// apply.
final class Offer {
  const Offer({
    this.regularPrice,
    this.gives,
    this.saleEndsAt,
    this.remaining,
    this.resetsAt,
    this.name,
    this.entitlement,
    this.lastsSeconds,
    this.requires,
    this.until,
    this.group,
  });

  final String? name;

  /// What it unlocks, if that isn't its own id.
  final String? entitlement;

  /// How long a rental or a pass lasts.
  final int? lastsSeconds;

  /// An entitlement that must be live.
  final String? requires;

  /// When it can no longer be bought.
  final DateTime? until;

  /// Items of one group share [remaining] and [resetsAt].
  final String? group;
  final Amounts? regularPrice;

  /// The currencies that it gives during the sale, if any.
  final Amounts? gives;
  final DateTime? saleEndsAt;
  final int? remaining;
  final DateTime? resetsAt;
}

/// A store product that has a name, is a pass, is on sale, or still has its
/// first bonus.
final class ProductOffer {
  const ProductOffer({
    required this.paid,
    required this.bonus,
    this.saleEndsAt,
    this.firstBonus,
    this.name,
    this.entitlement,
    this.lastsSeconds,
  });

  final String? name;

  /// These two say what a pass unlocks, and for how long.
  final String? entitlement;
  final int? lastsSeconds;
  final Amounts paid;
  final Amounts bonus;
  final DateTime? saleEndsAt;
  final Amounts? firstBonus;
}

/// The answer of `getWallet`. What wasn't included is empty.
final class Wallet {
  const Wallet({
    required this.accountToken,
    required this.balances,
    required this.pending,
    required this.entitlements,
    required this.prices,
    required this.history,
    this.paidBalances,
    this.now,
    this.reserved = const Amounts.none(),
    this.refills = const {},
    this.expiring = const [],
    this.priceAmounts = const {},
    this.offers = const {},
    this.products = const {},
  });

  final String accountToken;
  final Amounts balances;

  /// The part of [balances] that was bought with money. An older server doesn't
  /// give it.
  final Amounts? paidBalances;

  /// The server's time, from which to count timers. An older server doesn't
  /// give it.
  final DateTime? now;

  /// What open reservations hold. [balances] leaves it out.
  final Amounts reserved;
  final Map<String, Refill> refills;

  /// Soonest first.
  final List<Expiring> expiring;

  /// The ids of the products that await payment.
  final List<String> pending;

  /// When each live entitlement ends; null is never.
  final Map<String, DateTime?> entitlements;

  /// The current price of each item that costs only coins.
  final Map<String, int> prices;

  /// The current price of every item, by currency.
  final Map<String, Amounts> priceAmounts;
  final Map<String, Offer> offers;
  final Map<String, ProductOffer> products;
  final List<Map<String, Object?>> history;
}

/// How long the client waits for the app's functions before it tries again.
final class Timeouts {
  const Timeouts({this.callMs = 75000, this.deviceMs = 15000});

  /// For `call`. The default is a little longer than Firebase's own limit.
  final int callMs;

  /// For storage, `finish` and `onSpend`.
  final int deviceMs;
}

/// The wait before a retry doubles from [firstMs] up to [maxMs].
final class Backoff {
  const Backoff({this.firstMs = 1000, this.maxMs = 300000});

  final int firstMs;
  final int maxMs;
}
