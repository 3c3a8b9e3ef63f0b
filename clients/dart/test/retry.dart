import 'dart:async';

import 'package:coinledger/coinledger.dart';

import 'harness.dart';
import 'phone.dart';

const _purchase = Purchase(
  store: Store.googlePlay,
  productId: 'coins_100',
  receipt: 'token',
);

final class _Alarm implements Timer {
  _Alarm(this.ms, this.ring);

  final int ms;
  final void Function() ring;

  @override
  bool isActive = true;

  @override
  int get tick => 0;

  @override
  void cancel() => isActive = false;
}

/// A client whose every call fails, and whose timers ring only when told to.
final class _Failing {
  _Failing(this._error);

  final Exception _error;
  final _alarms = <_Alarm>[];
  int calls = 0;

  late final client = CoinClient<void>(
    call: (_, _) {
      calls++;
      throw _error;
    },
    currentUser: () => 'alice',
    finish: (_) async {},
    storage: KeyValueStorage(
      getItem: (_) async => null,
      setItem: (_, _) async {},
    ),
  );

  T run<T>(T Function() body) => runZoned(
    body,
    zoneSpecification: ZoneSpecification(
      createTimer: (_, _, zone, wait, ring) {
        _alarms.add(_Alarm(wait.inMilliseconds, zone.bindCallback(ring)));
        return _alarms.last;
      },
    ),
  );

  Future<PurchaseUpdate> deliver() =>
      run(() => client.deliver(_purchase, null));

  /// Rings the timers that are set, and returns their waits.
  Future<List<int>> ring() async {
    final due = _alarms.where((alarm) => alarm.isActive).toList();
    for (final alarm in due) {
      (alarm..cancel()).ring();
    }
    await Future<void>.delayed(Duration.zero);
    return [for (final alarm in due) alarm.ms];
  }
}

void retryTests() {
  test('the wait doubles up to five minutes, less a random share', () async {
    final app = _Failing(Exception('offline'));
    await app.deliver();
    final waits = <int>{};
    // Long enough for a whole number's doubling to overflow.
    for (var i = 0; i < 80; i++) {
      final ceiling = i < 9 ? 1000 << i : 300000;
      final wait = (await app.ring()).single;
      expect([i, wait >= ceiling / 2 && wait <= ceiling], [i, true]);
      waits.add(wait);
    }
    expect([app.calls, waits.length > 40], [81, true]);
  });

  test('retryAfterMs holds, even against a new delivery', () async {
    final app = _Failing(
      SdkException({
        'reason': 'rate_limited',
        'terminal': false,
        'finish': false,
        'retryAfterMs': 60000.0,
      }),
    );
    await app.deliver();
    expect((await app.deliver()).reason, 'rate_limited');
    expect(await app.ring(), [60000]);
    expect(app.calls, 1);
    await app.ring();
    expect(app.calls, 2);
  });

  test('the wallet, purchases and spends are retried until dispose', () async {
    final app = _Failing(Exception('offline'));
    await app.run(app.client.resume);
    await app.deliver();
    await app.run(() => app.client.spend({'hint': 1}));
    await app.ring();
    expect(app.calls, 6);
    app.client.dispose();
    await app.client.resume();
    expect([(await app.ring()).length, app.calls], [0, 6]);
  });
}
