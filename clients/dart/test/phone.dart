import 'dart:async';
import 'dart:convert';
import 'dart:io';
import 'dart:math';

import 'package:coinledger/coinledger.dart';
import 'package:coinledger/sandbox.dart';

import 'clock.dart';
import 'json.dart';

final url =
    Platform.environment['COINLEDGER_SANDBOX'] ??
    (throw StateError('run the tests with check.sh'));
final sandbox = FakeStore(url, Store.googlePlay, 'controls');

String newId() =>
    'id-${DateTime.now().microsecondsSinceEpoch}-${Random().nextInt(1 << 32)}';

Call callAs(String? uid) =>
    httpCall(url, () async => uid == null ? null : await sandbox.idToken(uid));

/// Shaped like FirebaseFunctionsException.
final class SdkException implements Exception {
  SdkException(this.message, Object? details) : details = untyped(details);

  final String message;
  final Object? details;

  @override
  String toString() => message;
}

/// What outlives a launch: the disk, the store's queue, and a record of what
/// the app did.
final class Phone {
  Phone(this._shop);

  final Store _shop;
  final alice = newId();
  final bob = newId();
  late String? user = alice;
  late final store = FakeStore(url, _shop, alice);
  final clock = Clock();
  Map<String, String> disk = {};
  final faults = <Fields>[];
  Completer<void> released = Completer();

  final calls = <String, int>{};
  Object? sent;
  final purchases = <PurchaseUpdate>[];
  final spends = <SpendUpdate>[];
  final errors = <Object>[];
  Wallet? wallet;
  int? savedAtOnSpend;

  CoinClient<FakePurchase> newClient(
    List<Include> include,
    List<String>? ids,
    Timeouts timeouts,
  ) => CoinClient(
    call:
        (name, data) => _supply(
          name,
          (fault) => clock.request(
            () async => untyped(await _send(name, data, fault)),
          ),
        ),
    currentUser: () => user,
    finish:
        (purchase) => _supply(
          'finish',
          (_) => clock.request(() => store.finish(purchase)),
        ),
    storage: KeyValueStorage(
      getItem: (key) => _supply('getItem', (_) async => disk[key]),
      // A Future<String>, as a Future<bool> comes from SharedPreferences.
      setItem:
          (key, value) =>
              _supply<String>('setItem', (_) async => disk[key] = value),
    ),
    onPurchase: (update) {
      if (_faultOf('onPurchase') != null) throw StateError('onPurchase failed');
      purchases.add(update);
    },
    onSpend:
        (update) => _supply<void>('onSpend', (_) async {
          savedAtOnSpend = saved('spends').length;
          spends.add(update);
        }),
    onWallet: (update) {
      _faultOf('onWallet');
      wallet = update;
    },
    onError: errors.add,
    include: include,
    ids: ids,
    timeouts: timeouts,
  );

  List<Fields> saved(String name) =>
      (jsonDecode(disk['coinledger.$name'] ?? '[]') as List<Object?>).cast();

  Future<Object?> _send(String name, Fields data, Fields? fault) async {
    if (fault case {'status': final int status, 'body': final String body}) {
      final server = await HttpServer.bind(InternetAddress.loopbackIPv4, 0);
      server.listen((request) async {
        await request.drain<void>();
        await (request.response
              ..statusCode = status
              ..write(body))
            .close();
      });
      final call = httpCall(
        'http://127.0.0.1:${server.port}',
        () async => null,
      );
      return call(name, data).whenComplete(() => server.close(force: true));
    }
    sent = data;
    return callAs(user)(name, data);
  }

  /// Counts a call, and returns the fault that applies to it.
  Fields? _faultOf(String name) {
    calls[name] = (calls[name] ?? 0) + 1;
    final fault =
        faults.where((f) => f['to'] == name && f['times'] != 0).firstOrNull;
    if (fault case {'skip': final int skip} when skip > 0) {
      fault['skip'] = skip - 1;
      return null;
    }
    if (fault case {'times': final int times}) fault['times'] = times - 1;
    return fault;
  }

  Future<T> _supply<T>(String name, Future<T> Function(Fields?) work) async {
    final fault = _faultOf(name);
    final mode = fault?['mode'];
    final failure = SdkException('$name failed', fault?['details']);
    if (mode == 'fail') throw failure;
    if (mode == 'switchUser') user = bob;
    if (mode == 'stall') await released.future;
    final result = await work(fault);
    if (mode == 'stallAnswer') await released.future;
    if (mode == 'loseAnswer') throw failure;
    return result;
  }
}
