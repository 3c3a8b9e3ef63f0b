// Runs clients/scenarios/scenarios.json. The README beside that file explains
// its steps. An error that nobody caught ends the program.

import 'dart:async';
import 'dart:convert';
import 'dart:io';

import 'package:coinledger/coinledger.dart';
import 'package:coinledger/sandbox.dart';

import 'json.dart';
import 'phone.dart';

String _read(String name) =>
    File.fromUri(
      Platform.script.resolve('../../scenarios/$name'),
    ).readAsStringSync();

List<T>? _list<T>(Object? value) => (value as List<Object?>?)?.cast();

List<Include> _include(Fields arg) => [
  ...?_list<String>(arg['include'])?.map(Include.values.byName),
];

Future<Fields> _storedWallet(String uid) => sandbox.control('wallet?uid=$uid');

Future<List<int>> _ledger(String uid) async => [
  for (final entry
      in _list<Fields>((await _storedWallet(uid))['entries'])?.reversed ??
          <Fields>[])
    (entry['paid'] as int) + (entry['free'] as int),
];

/// Shaped like Firestore's Timestamp, which gives a local time.
final class _Timestamp {
  _Timestamp(this._text);

  final String _text;

  DateTime toDate() => DateTime.parse(_text).toLocal();
}

Object? _withTimestamps(Object? value) => switch (value) {
  String() when DateTime.tryParse(value) != null => _Timestamp(value),
  List<Object?>() => value.map(_withTimestamps).toList(),
  Map<Object?, Object?>() => value.map(
    (k, v) => MapEntry(k, _withTimestamps(v)),
  ),
  _ => value,
};

final class _Run {
  _Run(Store store, this._variables) : _phone = Phone(store) {
    _variables.addAll({'alice': _phone.alice, 'bob': _phone.bob});
  }

  final Phone _phone;
  final Fields _variables;
  CoinClient<FakePurchase>? _app;
  late FakePurchase _purchase;
  Fields _last = {};

  Future<void> steps(Object? steps) async {
    for (final step in steps as List<Object?>) {
      final MapEntry(:key, :value) =
          (step is String ? {step: <String, Object?>{}} : step as Fields)
              .entries
              .single;
      await _step(key, fill(value, _variables));
      await _phone.clock.idle();
    }
  }

  Future<void> _step(String name, Object? value) async {
    final arg = value is Fields ? value : <String, Object?>{};
    switch (name) {
      case 'start':
        _app?.dispose();
        _phone.clock.cancelTimers();
        _app = _phone.newClient(
          _include(arg),
          _list(arg['ids']),
          switch (arg['timeouts']) {
            {'callMs': final int callMs, 'deviceMs': final int deviceMs} =>
              Timeouts(callMs: callMs, deviceMs: deviceMs),
            _ => const Timeouts(),
          },
        );
      case 'launch':
        final queue = await _phone.store.unfinished();
        await _step('start', arg);
        _call(
          arg,
          (app) => Future.wait([
            app.resume(),
            for (final p in queue) app.deliver(p, p),
          ]),
        );
      case 'resume':
        _call(arg, (app) => app.resume());
      case 'accountToken':
        _call(arg, (app) => app.accountToken());
      case 'startCheckout':
        _call(
          arg,
          (app) => app.startCheckout(
            arg['productId'] as String,
            quantity: arg['quantity'] as int? ?? 1,
          ),
        );
      case 'forgetAnswers':
        _call(arg, (app) => app.forgetAnswers());
      case 'dispose':
        _call(arg, (app) async => app.dispose());
      case 'getWallet':
        _call(arg, (app) => app.getWallet(_include(arg), _list(arg['ids'])));
      case 'deliver':
        final purchase = Purchase(
          store: _purchase.store,
          productId: _purchase.productId,
          receipt: arg['receipt'] as String? ?? _purchase.receipt,
          transactionId: _purchase.transactionId,
          packageName: _purchase.packageName,
        );
        _call(arg, (app) => app.deliver(purchase, _purchase));
      case 'spend':
        final total = arg['expectedTotal'];
        final gives = arg['expectedGives'];
        final ms = arg['expiresInMs'] as int?;
        _call(
          arg,
          (app) => app.spend(
            (arg['items'] as Fields).cast(),
            expectedTotal: total is Fields ? Amounts(total.cast()) : total,
            expectedGives: gives is Fields ? gives.cast<String, int>() : gives,
            expiresAt:
                ms == null
                    ? null
                    : DateTime.now().add(Duration(milliseconds: ms)),
          ),
        );
      case 'balancesAt':
        final (:balances, :changesAt) = balancesAt(
          _withTimestamps(untyped(arg['wallet'])) as Map<Object?, Object?>?,
          DateTime.parse(arg['time'] as String),
        );
        _last = {
          'result': {'balances': balances, 'changesAt': changesAt},
        };
      case 'reverse':
        final entries =
            _list<Fields>((await _storedWallet(_phone.alice))['entries'])!;
        final token = await sandbox.control('token', {
          'uid': 'support-${_phone.alice}',
          'operator': true,
          'allowance': 1000,
        });
        await httpCall(
          url,
          () async => token['idToken'] as String,
        )('adminAdjust', {
          'uid': _phone.alice,
          'idempotencyKey': newId(),
          'reason': 'test',
          'reverse': entries.first['id'],
        });
      case 'signIn':
        _phone.user = value as String?;
      case 'buy':
        final token =
            (await callAs(_phone.alice)('getWallet', {})
                    as Fields)['accountToken']
                as String;
        _purchase = await _phone.store.buy(
          arg['productId'] as String,
          accountToken: token,
          pending: arg['pending'] == true,
          country: arg['country'] as String?,
          price: arg['price'] as String?,
          currency: arg['currency'] as String?,
          days: arg['days'] as int?,
        );
        _variables.addAll({
          'id': _purchase.id,
          'receipt': _purchase.receipt,
          'token': token,
        });
      case 'grant':
        await callAs(null)('grantCoins', {
          'uid': _phone.alice,
          'idempotencyKey': newId(),
          'reason': 'test',
          ...arg,
        });
      case 'publish':
        await callAs(null)('publishCatalog', {
          'catalog': _read(value as String),
        });
      case 'advanceClock':
        await sandbox.advanceClock(value as int);
      case 'control':
        await sandbox.control(arg['name'] as String, arg['data'] as Fields);
      case 'disk':
        _phone.disk = Map.from(arg);
      case 'age':
        final age = Duration(hours: value as int);
        _phone.disk['coinledger.answers'] = jsonEncode([
          for (final answer in _phone.saved('answers'))
            {...answer, 'at': (answer['at'] as int) - age.inMilliseconds},
        ]);
        _phone.disk['coinledger.spends'] = jsonEncode([
          for (final spend in _phone.saved('spends'))
            {
              ...spend,
              if (spend['expiresAt'] case final String end)
                'expiresAt':
                    DateTime.parse(end).subtract(age).toIso8601String(),
            },
        ]);
      case 'fault':
        _phone.faults.add(arg);
      case 'repair':
        _phone.faults.clear();
      case 'release':
        _phone.released.complete();
        _phone.released = Completer();
      case 'wait':
        await _phone.clock.advance(
          value is int ? value : _phone.clock.nextTimer!,
        );
      case 'repeat':
        for (final set
            in _list<Fields>(arg['each']) ??
                List.generate(arg['times'] as int, (i) => {'i': i + 1})) {
          _variables.addAll(set);
          await steps(arg['steps']);
        }
      case 'expect':
        for (final MapEntry(key: fact, value: want) in arg.entries) {
          final got = jsonEncode(await _fact(fact), toEncodable: encodable);
          if (!matches(jsonDecode(got), want)) {
            throw StateError('$fact is $got, want ${jsonEncode(want)}');
          }
        }
      default:
        throw StateError('unknown step $name');
    }
  }

  /// Calls one of the client's methods without waiting for it, since it may
  /// stall.
  void _call(
    Fields arg,
    Future<Object?> Function(CoinClient<FakePurchase>) method,
  ) {
    for (var i = 0; i < (arg['times'] as int? ?? 1); i++) {
      final last = _last = {'result': 'waiting'};
      unawaited(
        _phone.clock.run(() async {
          try {
            last['result'] = await method(_app!);
          } on Object catch (error) {
            last['result'] = {'threw': '$error'};
          }
        }),
      );
    }
  }

  Future<Object?> _fact(String name) async => switch (name) {
    'ledger' => await _ledger(_phone.alice),
    'bobsLedger' => await _ledger(_phone.bob),
    'balances' => (await _storedWallet(_phone.alice))['balances'],
    'queued' => (await _phone.store.unfinished()).length,
    'sold' => await sandbox.control('purchases?device=${_phone.alice}'),
    'calls' => _phone.calls,
    'sent' => _phone.sent,
    'purchases' => _phone.purchases,
    'purchase' => _phone.purchases.lastOrNull,
    'spends' => _phone.spends,
    'spend' => _phone.spends.lastOrNull,
    'wallet' => _phone.wallet,
    'spendKeys' => _phone.spends.map((spend) => spend.key).toSet().length,
    'savedAtOnSpend' => _phone.savedAtOnSpend,
    'result' => _last['result'],
    'errors' => _phone.errors.join('\n'),
    'saved' => {
      for (final list in ['receipts', 'answers', 'spends'])
        list: _phone.saved(list).length,
    },
    'disk' => _phone.disk.values.join('\n'),
    'nextTimer' => _phone.clock.nextTimer,
    'differentWaits' => _phone.clock.waits.length,
    _ => throw StateError('unknown fact $name'),
  };
}

Future<void> main() async {
  var (passed, failed) = (0, 0);
  for (final scenario in _list<Fields>(jsonDecode(_read('scenarios.json')))!) {
    final name = scenario['name'] as String;
    if (_list<String>(scenario['only'])?.contains('dart') == false) continue;
    if (!name.contains(Platform.environment['SCENARIO'] ?? '')) continue;
    try {
      for (final variables in _list<Fields>(scenario['each']) ?? <Fields>[{}]) {
        await sandbox.control('notifications', {'mode': 'drop'});
        final store = Store.byId(
          fill(scenario['store'] ?? 'google_play', variables) as String,
        );
        await _Run(
          store,
          variables,
        ).steps(scenario['steps']).timeout(const Duration(minutes: 2));
      }
      passed++;
      print('ok    $name');
    } on Object catch (error) {
      failed++;
      print('FAIL  $name\n$error');
    }
  }
  print('$passed passed, $failed failed');
  await stdout.flush();
  exit(failed == 0 && passed > 0 ? 0 : 1);
}
