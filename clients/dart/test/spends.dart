import 'dart:async';

import 'package:coinledger/coinledger.dart';

import 'harness.dart';
import 'phone.dart';

void spendTests() {
  test('a crash between sending a spend and its answer charges once', () async {
    final phone = Phone()..network = (send) => send().then((_) => never());
    await phone.grant(100);
    unawaited(phone.start().spend({'hint': 1}));
    await until(() async => (await phone.ledger()).length == 2);
    phone.network = direct;
    await phone.launch();
    final app = await phone.launch();
    expect(phone.sent('spendCoins'), 2);
    expect(await phone.ledger(), [100, -10]);
    expect(phone.spends.single.charged, (coins: 10));

    await app.spend({'hint': 1});
    expect(await phone.ledger(), [100, -10, -10]);
  });

  test(
    'tapping again after a lost answer, or twice at once, is the same spend',
    () async {
      final phone =
          Phone()
            ..network =
                (send) => send().then((_) => throw TimeoutException(''));
      await phone.grant(500);
      final lost = await phone.start().spend({'hint': 2, 'theme_noir': 1});
      expect([lost.state, lost.reason], [SpendState.pending, 'no_answer']);
      phone.network = direct;
      final app = phone.start();
      const again = {'theme_noir': 1, 'hint': 2};
      for (final tap in await Future.wait([
        app.spend(again),
        app.spend(again),
      ])) {
        expect([tap.state, tap.key], [SpendState.charged, lost.key]);
      }
      expect(phone.sent('spendCoins'), 2);
      expect(await phone.ledger(), [500, -120]);
    },
  );

  test(
    "a refused spend is dropped, and isn't charged after a top-up",
    () async {
      final phone = Phone();
      final app = phone.start();
      final poor = await app.spend({'theme_noir': 1});
      expect(
        [poor.state, poor.reason],
        [SpendState.declined, 'insufficient_funds'],
      );
      expect(poor.details['total'], 100);
      await phone.grant(100);
      expect(
        (await app.spend({'hint': 1}, expectedTotal: 5)).reason,
        'price_changed',
      );
      await phone.launch();
      expect(phone.sent('spendCoins'), 2);
      expect(await phone.ledger(), [100]);
    },
  );

  test("a spend that can't be saved isn't sent", () async {
    final phone = Phone()..diskFull = true;
    final app = phone.start();
    await rejects(app.spend({'hint': 1}), 'disk full');
    phone.user = null;
    await rejects(app.spend({'hint': 1}), 'signed_out');
    expect(phone.calls.length, 0);
  });

  test('a spend is kept until the app has taken its item', () async {
    final phone = Phone();
    await phone.grant(100);
    final keys = <String>[];
    Future<void> onSpend(SpendUpdate update) async {
      keys.add(update.key);
      if (keys.length < 3) throw StateError("couldn't save the hint");
    }

    final app = phone.start(backoff: quickly, onSpend: onSpend);
    final key = (await app.spend({'hint': 1})).key;
    await until(() => !phone.holds(key));
    expect(keys, [key, key, key]);
    expect(await phone.ledger(), [100, -10]);
  });

  test("an answer without the flags keeps a spend's key", () async {
    final phone = Phone();
    await phone.grant(100);
    for (final (status, body) in strangers) {
      final app = phone.start(call: await serve(status, body));
      final update = await app.spend({'hint': 1});
      expect([body, update.state], [body, SpendState.pending]);
    }
    await phone.launch();
    expect({for (final u in phone.spends) u.key}.length, 1);
    expect(await phone.ledger(), [100, -10]);
  });

  test('an open spend waits for its own user', () async {
    final phone = Phone();
    await phone.grant(100);
    await phone.grant(100, phone.bob);
    final app = phone.start(backoff: quickly);
    final spend = app.spend({'hint': 1});
    phone.user = phone.bob;
    expect((await spend).reason, 'signed_out');
    await app.resume();
    expect([phone.sent('spendCoins'), phone.spends.length], [0, 0]);
    phone.user = phone.alice;
    await app.resume();
    expect(await phone.ledger(), [100, -10]);
    expect(await phone.ledger(phone.bob), [100]);
  });

  test(
    "a spend that leaves with another account's token charges nobody",
    () async {
      final phone = Phone();
      await phone.grant(100);
      await phone.grant(100, phone.bob);
      phone.network = (send) {
        phone.user = phone.bob;
        return send();
      };
      expect(
        (await phone.start().spend({'hint': 1})).state,
        SpendState.pending,
      );
      expect(await phone.ledger(), [100]);
      expect(await phone.ledger(phone.bob), [100]);
      phone
        ..user = phone.alice
        ..network = direct;
      await phone.launch();
      expect(await phone.ledger(), [100, -10]);
    },
  );

  test('open spends are bounded by refusing new ones', () async {
    final phone = Phone();
    final app = phone.start(call: (_, _) => throw Exception('offline'));
    for (var hint = 1; hint <= 50; hint++) {
      await app.spend({'hint': hint});
    }
    await rejects(app.spend({'hint': 51}), 'still waiting');
    expect((await app.spend({'hint': 1})).key, phone.spends.first.key);
  });

  test('a declined spend is gone before the app hears of it', () async {
    final phone = Phone();
    final saved = <bool>[];
    void onSpend(SpendUpdate update) {
      saved.add(phone.holds(update.key));
      throw StateError('broken screen');
    }

    final app = phone.start(onSpend: onSpend);
    expect((await app.spend({'hint': 1})).state, SpendState.declined);
    await phone.grant(100);
    await app.resume();
    await phone.launch();
    expect(saved, [false]);
    expect(await phone.ledger(), [100]);
  });

  test("a refused spend that can't be removed is still pending", () async {
    final phone = Phone();
    phone.network = (send) {
      phone.diskFull = true;
      return send();
    };
    final update = await phone.start().spend({'hint': 1});
    expect([update.state, phone.holds(update.key)], [SpendState.pending, true]);
  });
}
