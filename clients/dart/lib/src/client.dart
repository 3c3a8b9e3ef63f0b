import 'dart:async';

import 'amounts.dart';
import 'purchases.dart';
import 'retry.dart';
import 'session.dart';
import 'spends.dart';
import 'types.dart';
import 'wire.dart';

/// The app's side of coinledger. Make one at launch, and keep it.
///
/// [Handle] is the store plugin's own purchase object.
final class CoinClient<Handle> {
  /// [currentUser] gives the uid that [call] would send as at this moment.
  ///
  /// [finish] consumes or finishes a purchase. It may be called again for one
  /// that is finished.
  ///
  /// Hand over repeatable items in [onSpend], when the state is `charged`.
  /// A charge is kept until that returns, so a crash, a throw or a timeout brings
  /// it again, with the same key.
  ///
  /// [onError] hears of failures that the client works around, for the app's
  /// log. [include] is what [resume] asks `getWallet` to include, and [ids]
  /// limits that to these entitlements, items and products.
  CoinClient({
    required Call call,
    required String? Function() currentUser,
    required Future<void> Function(Handle handle) finish,
    required KeyValueStorage storage,
    void Function(Wallet wallet)? onWallet,
    void Function(PurchaseUpdate update)? onPurchase,
    FutureOr<void> Function(SpendUpdate update)? onSpend,
    void Function(Object error)? onError,
    List<Include> include = const [],
    List<String>? ids,
    Backoff backoff = const Backoff(),
    Timeouts timeouts = const Timeouts(),
  }) : _onWallet = onWallet,
       _onError = onError,
       _include = include,
       _ids = ids {
    _connection = (
      call: call,
      currentUser: currentUser,
      timeoutMs: timeouts.callMs,
      backoff: backoff,
      report: _report,
    );
    final device = (
      storage: storage,
      timeoutMs: timeouts.deviceMs,
      report: _report,
    );
    _purchases = Purchases(
      device,
      finish,
      (update) => _notify(onPurchase, update),
    );
    _spends = Spends(device, onSpend);
  }

  final void Function(Wallet)? _onWallet;
  final void Function(Object)? _onError;
  final List<Include> _include;
  final List<String>? _ids;
  late final Connection _connection;
  late final Purchases<Handle> _purchases;
  late final Spends _spends;
  Session? _session;
  bool _disposed = false;

  /// Call at launch and whenever the user changes. It loads the wallet and takes
  /// up every open purchase and spend, and returns after one try of each.
  Future<void> resume() async {
    final session = _currentSession();
    if (session == null) return;
    await Future.wait([
      session.retrier.run<void>('wallet', () async {
        try {
          _notify(_onWallet, await _loadWallet(session, _include, _ids));
        } on CoinError catch (error) {
          if (!error.terminal) return session.again(null, error.retryAfterMs);
          _report(error);
        }
        return const Step(null);
      }),
      _purchases.resume(session),
      _spends.resume(session),
    ]);
  }

  /// Hands over a purchase from the store, pending ones too, signed in or not.
  /// It returns after one try; `onPurchase` hears of that one and the later ones.
  Future<PurchaseUpdate> deliver(Purchase purchase, Handle handle) =>
      _purchases.deliver(_currentSession(), purchase, handle);

  /// Buys items with coins, and returns after one try; `onSpend` hears of that
  /// one and the later ones. While a spend of the same items is open, this is
  /// that spend again. If it throws, nothing was sent.
  ///
  /// [expectedTotal] is the price that the player saw: a number of coins,
  /// [Amounts], or a map by currency. Any other price is declined as
  /// `price_changed`. [expectedGives] does the same for the currencies that the
  /// items give. After [expiresAt], by the server's clock, a spend that wasn't
  /// charged is declined as `expired`.
  Future<SpendUpdate> spend(
    Items items, {
    Object? expectedTotal,
    Object? expectedGives,
    DateTime? expiresAt,
  }) async => _spends.spend(
    _signedIn(),
    items,
    expectedTotal,
    expectedGives,
    expiresAt,
  );

  /// Asks the server once, and throws a [CoinError] if that fails. [ids] limits
  /// the answer to those entitlements, items and products; alone, it includes
  /// entitlements and prices.
  Future<Wallet> getWallet([
    List<Include> include = const [],
    List<String>? ids,
  ]) async => _loadWallet(_signedIn(), include, ids);

  /// The current user's token, to pass to the store. If it throws, don't start
  /// the purchase.
  Future<String> accountToken() async =>
      _signedIn().accountToken ?? (await getWallet()).accountToken;

  /// Gives the address of Stripe's checkout page, to open in a browser. The
  /// coins then come with no further call. It asks once, and throws a
  /// [CoinError] if that fails.
  Future<String> startCheckout(String productId, {int quantity = 1}) async {
    final data = {'productId': productId, 'quantity': quantity};
    return _signedIn().ask('startCheckout', data, readCheckout);
  }

  /// Lets answered purchases be sent once more. It is for a Restore button.
  Future<void> forgetAnswers() => _purchases.forgetAnswers();

  /// Stops every retry and callback. Open work stays saved for the next client.
  void dispose() {
    _disposed = true;
    _currentSession();
  }

  Session? _currentSession() {
    final uid = _disposed ? null : _connection.currentUser();
    if (uid != _session?.uid) {
      _session?.close();
      _session = uid == null ? null : Session(uid, _connection);
    }
    return _session;
  }

  Session _signedIn() =>
      _currentSession() ?? (throw const CoinError('signed_out'));

  Future<Wallet> _loadWallet(
    Session session,
    List<Include> include,
    List<String>? ids,
  ) async {
    final wantsAll = ids == null && include.contains(Include.prices);
    final kept = wantsAll ? session.prices : null;
    final data = {
      if (include.isNotEmpty)
        'include': [for (final part in include) part.name],
      if (ids != null) 'ids': ids,
      if (kept != null) 'pricesVersion': kept['pricesVersion'],
    };
    final wallet = await session.ask('getWallet', data, (result) {
      final prices = keepPrices(result, kept);
      final whole = readWallet({
        ...?result as Map<Object?, Object?>?,
        ...?prices,
      });
      session.prices = prices ?? session.prices;
      return whole;
    });
    session.accountToken = wallet.accountToken;
    return wallet;
  }

  // A fault in the app's screen must not leave a purchase unfinished.
  void _notify<T>(void Function(T)? listener, T value) {
    try {
      if (!_disposed) listener?.call(value);
    } on Object catch (error) {
      _report(error);
    }
  }

  void _report(Object error) {
    try {
      if (!_disposed) _onError?.call(error);
    } on Object {
      // There is nowhere left to report to.
    }
  }
}
