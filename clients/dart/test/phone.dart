import 'dart:async';
import 'dart:io';

import 'package:coinledger/coinledger.dart';
import 'package:coinledger/sandbox.dart';

import 'harness.dart';

final url =
    Platform.environment['COINLEDGER_SANDBOX'] ??
    (throw StateError('run the tests with check.sh'));
const quickly = Backoff(firstMs: 4, maxMs: 20);

typedef App = CoinClient<FakePurchase>;
typedef Network = Future<Object?> Function(Future<Object?> Function() send);

Future<Object?> direct(Future<Object?> Function() send) => send();
Future<Object?> never() => Completer<Object?>().future;

var _ids = 0;
String _unique(String name) => '$name-$pid-${_ids++}';

/// What outlives a launch: the disk, the store's queue, and a record of what the app did.
final class Phone {
  Phone([Store kind = Store.googlePlay])
    : store = FakeStore(url, kind, _unique('phone')) {
    after(() => _app?.dispose());
  }

  final alice = _unique('alice');
  final bob = _unique('bob');
  late String? user = alice;
  final FakeStore store;
  final disk = <String, String>{};
  bool diskFull = false;
  bool screenBroken = false;

  /// Stands between the client and the server.
  Network network = direct;

  final calls = <String>[];
  final purchases = <PurchaseUpdate>[];
  final spends = <SpendUpdate>[];
  final wallets = <Wallet>[];
  final errors = <Object>[];
  int finishes = 0;

  /// How many of the next finishes fail.
  int failingFinishes = 0;
  App? _app;

  /// Kills the running app and starts another, which retries only when told to.
  App start({
    Call? call,
    FutureOr<void> Function(SpendUpdate)? onSpend,
    Backoff backoff = const Backoff(firstMs: 600000, maxMs: 600000),
  }) {
    _app?.dispose();
    return _app = App(
      call:
          call ??
          (name, data) {
            calls.add(name);
            return network(() => callAs(user)(name, data));
          },
      currentUser: () => user,
      finish: (purchase) {
        finishes++;
        if (failingFinishes-- > 0) throw StateError('no store');
        return store.finish(purchase);
      },
      storage: KeyValueStorage(
        getItem: (key) async => disk[key],
        setItem: (key, value) async {
          await Future<void>.delayed(const Duration(milliseconds: 1));
          if (diskFull) throw StateError('disk full');
          disk[key] = value;
        },
      ),
      onPurchase: (update) {
        if (screenBroken) throw StateError('broken screen');
        purchases.add(update);
      },
      onSpend: onSpend ?? spends.add,
      onWallet: wallets.add,
      onError: errors.add,
      backoff: backoff,
    );
  }

  /// Resumes an app, by default a new one, and hands it the store's queue.
  Future<App> launch([App? app]) async {
    app ??= start();
    final queue = await store.unfinished();
    await Future.wait([app.resume(), for (final p in queue) app.deliver(p, p)]);
    return app;
  }

  Call callAs(String? uid) =>
      httpCall(url, () async => uid == null ? null : await store.idToken(uid));

  /// Buys for Alice, with no notification: only the client can bring the coins.
  Future<FakePurchase> buy(String productId, {bool pending = false}) async {
    await store.control('notifications', {'mode': 'drop'});
    final wallet = await callAs(alice)('getWallet', {}) as Map<String, Object?>;
    return store.buy(
      productId,
      accountToken: wallet['accountToken'] as String,
      pending: pending,
    );
  }

  Future<void> grant(int amount, [String? uid]) => callAs(null)('grantCoins', {
    'uid': uid ?? alice,
    'amount': amount,
    'idempotencyKey': _unique('grant'),
    'reason': 'test',
  });

  /// The server's ledger, as each entry's change, oldest first.
  Future<List<int>> ledger([String? uid]) async {
    final wallet =
        await callAs(uid ?? alice)('getWallet', {
              'include': ['history'],
            })
            as Map<String, Object?>;
    return [
      for (final entry
          in (wallet['history'] as List<Object?>? ?? []).reversed
              .cast<Map<String, Object?>>())
        (entry['paid'] as int) + (entry['free'] as int),
    ];
  }

  Future<int> storeCalls() async =>
      ((await store.control('stats'))['storeCalls']
              as Map<String, Object?>)['total']
          as int;

  Future<int> queued() async => (await store.unfinished()).length;

  int sent(String name) => calls.where((call) => call == name).length;

  /// The latest purchase update, as "state reason".
  String get shown =>
      '${purchases.last.state.name} ${purchases.last.reason ?? ''}'.trim();

  bool holds(String text) => disk.values.any((value) => value.contains(text));
}

/// Calls a loopback server that gives every request the same answer.
Future<Call> serve(int status, String body) async {
  final server = await HttpServer.bind(InternetAddress.loopbackIPv4, 0);
  after(() => server.close(force: true));
  server.listen((request) async {
    await request.drain<void>();
    request.response
      ..statusCode = status
      ..write(body);
    await request.response.close();
  });
  return httpCall('http://127.0.0.1:${server.port}', () async => null);
}

/// Answers that didn't come from coinledger, or lack its flags.
const strangers = [
  (403, '<h1>Forbidden</h1>'),
  (404, 'Page not found'),
  (403, '{"error":{"status":"PERMISSION_DENIED","message":"no invoker"}}'),
  (
    400,
    '{"error":{"details":{"reason":"cancelled","terminal":"true","finish":"true"}}}',
  ),
  (400, '{"error":{"details":{"reason":"cancelled","terminal":true}}}'),
  (
    503,
    '{"error":{"details":{"reason":"busy","terminal":false,"finish":true}}}',
  ),
  (200, '<h1>Hotel Wi-Fi</h1>'),
  (200, '{"result":{}}'),
  (
    200,
    '{"result":{"credited":{"coins":1},"balances":{"coins":1},"receiptId":"r"}}',
  ),
];

/// Shaped like FirebaseFunctionsException, whose maps are untyped.
final class SdkException implements Exception {
  SdkException(this.details);

  final Map<Object?, Object?> details;
}
