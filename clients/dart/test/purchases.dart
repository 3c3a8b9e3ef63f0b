import 'dart:async';
import 'dart:convert';

import 'package:coinledger/coinledger.dart';

import 'harness.dart';
import 'phone.dart';

Purchase withReceipt(Purchase p, String receipt) => Purchase(
  store: p.store,
  productId: p.productId,
  receipt: receipt,
  transactionId: p.transactionId,
);

/// A result as Flutter's SDK may give it: untyped maps, and doubles.
Object? untyped(Object? value) => switch (value) {
  Map<String, Object?>() => value.map<Object?, Object?>(
    (k, v) => MapEntry(k, untyped(v)),
  ),
  List<Object?>() => value.map(untyped).toList(),
  int() => value.toDouble(),
  _ => value,
};

void purchaseTests() {
  for (final store in Store.values) {
    test(
      '${store.id}: 20 deliveries at once are sent, credited and finished once',
      () async {
        final phone = Phone(store);
        final app = await phone.launch();
        await phone.store.control('notifications', {'mode': 'drop'});
        final p = await phone.store.buy(
          'coins_500',
          accountToken: await app.accountToken(),
        );
        await Future.wait(List.generate(20, (_) => app.deliver(p, p)));
        expect(phone.calls, ['getWallet', 'verifyReceipt']);
        expect(phone.purchases.single.credited, (coins: 550));
        expect(await phone.ledger(), [550]);
        expect([phone.finishes, await phone.queued()], [1, 0]);
        expect(phone.holds(p.receipt), false);
      },
    );
  }

  test(
    'a poisoned receipt is sent once over ten launches, and once more for its owner',
    () async {
      final phone = Phone();
      final p = await phone.buy('coins_100');
      phone.user = phone.bob;
      final before = await phone.storeCalls();
      for (var i = 0; i < 10; i++) {
        await phone.launch();
      }
      expect(phone.sent('verifyReceipt'), 1);
      expect(await phone.storeCalls() - before, 1);
      expect(phone.shown, 'needsSupport ownership_mismatch');
      expect(phone.purchases.where((u) => !u.repeated).length, 1);
      expect([phone.finishes, await phone.queued()], [0, 1]);
      expect(phone.holds(p.receipt), false);

      final app = await phone.launch();
      phone.user = phone.alice;
      await app.resume();
      expect([phone.sent('verifyReceipt'), phone.shown], [2, 'credited']);
      expect(await phone.ledger(), [100]);
      expect(await phone.ledger(phone.bob), <int>[]);
    },
  );

  test(
    'a JWS signed anew is the same purchase, until the answers are forgotten',
    () async {
      final phone = Phone(Store.appStore);
      final p = await phone.buy('coins_100');
      for (var i = 0; i < 10; i++) {
        await phone.start().deliver(withReceipt(p, 'a.b.$i'), p);
      }
      expect(phone.sent('verifyReceipt'), 1);
      expect(phone.shown, 'needsSupport invalid_receipt');
      await phone.start().forgetAnswers();
      await phone.launch();
      expect(await phone.ledger(), [100]);
    },
  );

  test(
    "an empty or StoreKit 1 receipt doesn't block the transaction's JWS",
    () async {
      final phone = Phone(Store.appStore);
      final p = await phone.buy('coins_100');
      await phone.start().deliver(withReceipt(p, ''), p);
      expect([phone.calls.length, phone.shown], [0, 'pending no_receipt']);
      await phone.start().deliver(withReceipt(p, 'MIIabc'), p);
      expect(phone.shown, 'needsSupport invalid_receipt');
      await phone.launch();
      expect(await phone.ledger(), [100]);
    },
  );

  test('a pending purchase is never finished early', () async {
    final phone = Phone();
    final p = await phone.buy('coins_100', pending: true);
    for (var i = 0; i < 3; i++) {
      await phone.launch();
    }
    await phone.launch(phone.start(backoff: quickly));
    await until(() => phone.sent('verifyReceipt') >= 6);
    expect([phone.shown, phone.finishes], ['pending pending', 0]);
    expect(phone.wallets.last.pending, ['coins_100']);
    expect(await phone.ledger(), <int>[]);
    await phone.store.control('settle', {'id': p.id});
    await until(() => phone.finishes == 1);
    expect(phone.shown, 'credited');
    expect(await phone.ledger(), [100]);
  });

  test('a refunded purchase is declined and finished', () async {
    final phone = Phone(Store.appStore);
    final p = await phone.buy('coins_100');
    await phone.store.control('refund', {'id': p.id});
    await phone.launch();
    expect([phone.shown, await phone.queued()], ['declined refunded', 0]);
    expect(await phone.ledger(), <int>[]);
  });

  test(
    'an Apple purchase that the server holds is finished, and needs support',
    () async {
      final phone = Phone(Store.appStore);
      await phone.buy('not_in_the_catalog');
      await phone.launch();
      expect(phone.shown, 'needsSupport unknown_product');
      expect(await phone.queued(), 0);
    },
  );

  test(
    'each Apple renewal is a purchase of its own, read from untyped results',
    () async {
      final phone = Phone(Store.appStore)
        ..network = (send) => send().then(untyped);
      final p = await phone.buy('monthly_pass');
      await phone.launch();
      await phone.store.control('renew', {'id': p.id});
      final app = await phone.launch();
      expect(await phone.ledger(), [300, 300]);
      expect(await phone.queued(), 0);
      final wallet = await app.getWallet(Include.values);
      expect(wallet.entitlements['pass']?.isAfter(DateTime.now()), true);
      expect([wallet.prices['hint'], wallet.history.length], [10, 2]);
      expect((await app.spend({'hint': 1})).balances, (coins: 590));
    },
  );

  test(
    'a bare 403 or 404, or any answer without the flags, finishes nothing',
    () async {
      final phone = Phone(Store.appStore);
      await phone.buy('coins_100');
      for (final (status, body) in strangers) {
        await phone.launch(phone.start(call: await serve(status, body)));
        expect(
          [body, phone.purchases.removeLast().state, phone.finishes],
          [body, PurchaseState.pending, 0],
        );
      }
      expect([(await phone.ledger()).length, await phone.queued()], [0, 1]);
      await phone.launch();
      expect(await phone.ledger(), [100]);
      expect(await phone.queued(), 0);
    },
  );

  test(
    'a failed finish is made up for, without sending the receipt again',
    () async {
      final phone = Phone(Store.appStore)..failingFinishes = 3;
      await phone.buy('coins_100');
      await phone.launch();
      expect(await phone.queued(), 1);
      await phone.launch(phone.start(backoff: quickly));
      await until(() async => await phone.queued() == 0);
      expect(phone.sent('verifyReceipt'), 1);
      expect(await phone.ledger(), [100]);
      expect([for (final u in phone.purchases) u.repeated], [false, true]);
    },
  );

  test('a purchase that the plugin consumed survives a crash', () async {
    final phone = Phone()..network = (_) => never();
    final p = await phone.buy('coins_100');
    await phone.store.finish(p);
    unawaited(phone.start().deliver(p, p));
    await until(() => phone.sent('verifyReceipt') == 1);
    phone.network = direct;
    await phone.launch();
    expect(await phone.ledger(), [100]);
    expect(phone.holds(p.receipt), false);
  });

  test('a purchase waits for sign-in, across a launch', () async {
    final phone = Phone()..user = null;
    final p = await phone.buy('coins_100');
    await phone.store.finish(p);
    await phone.start().deliver(p, p);
    final app = await phone.launch();
    await rejects(app.accountToken(), 'signed_out');
    expect([phone.calls.length, phone.shown], [0, 'pending signed_out']);
    phone.user = phone.alice;
    await app.resume();
    expect(await phone.ledger(), [100]);
  });

  test("an answer for another account isn't taken as this user's", () async {
    final phone = Phone();
    final p = await phone.buy('coins_100');
    phone.network = (send) {
      phone.user = phone.bob;
      return send();
    };
    final app = phone.start();
    expect((await app.deliver(p, p)).reason, 'signed_out');
    phone.user = phone.alice;
    await rejects(app.accountToken(), 'signed_out');
    phone
      ..user = phone.alice
      ..network = direct;
    await app.resume();
    expect(phone.shown, 'credited');
    expect(await phone.ledger(), [100]);
    final token = await app.accountToken();
    phone.user = phone.bob;
    expect(await app.accountToken() == token, false);
  });

  test(
    "a full or damaged disk, or a broken screen, doesn't stop a payment",
    () async {
      final phone =
          Phone(Store.appStore)
            ..disk['coinledger.answers'] = '[{"id":'
            ..diskFull = true
            ..screenBroken = true;
      await phone.buy('coins_100');
      await phone.launch();
      expect(await phone.ledger(), [100]);
      expect(await phone.queued(), 0);
      for (final text in ['damaged', 'disk full', 'broken screen']) {
        expect([text, phone.errors.join().contains(text)], [text, true]);
      }
    },
  );

  test('storage is bounded, and keeps the newest', () async {
    final phone = Phone();
    final p = await phone.buy('coins_100');
    Future<void> deliverMany(int count, Exception error) async {
      final app = phone.start(call: (_, _) => throw error);
      for (var i = 0; i < count; i++) {
        await app.deliver(withReceipt(p, 'r$count-$i'), p);
      }
    }

    await deliverMany(
      510,
      SdkException({
        'reason': 'invalid_receipt',
        'terminal': true,
        'finish': false,
      }),
    );
    await deliverMany(110, Exception('offline'));
    int length(String key) =>
        (jsonDecode(phone.disk[key]!) as List<Object?>).length;
    expect(length('coinledger.answers'), 500);
    expect(length('coinledger.receipts'), 100);
    expect(phone.holds('r110-109'), true);
  });

  for (final (reason, hours) in [
    ('app_not_allowed', 25),
    ('invalid_request', -25),
  ]) {
    test(
      '$reason keeps a consumed purchase, which is sent again a day away',
      () async {
        final phone = Phone();
        final p = await phone.buy('coins_100');
        await phone.store.finish(p);
        final refusal = SdkException({
          'reason': reason,
          'terminal': true,
          'finish': false,
        });
        await phone.start(call: (_, _) => throw refusal).deliver(p, p);
        final answers =
            jsonDecode(phone.disk['coinledger.answers']!) as List<Object?>;
        final answer = answers.single as Map<String, Object?>;
        Future<void> launchAfter(int hours) {
          phone.disk['coinledger.answers'] = jsonEncode([
            {...answer, 'at': (answer['at'] as int) - hours * 3600000},
          ]);
          return phone.launch();
        }

        await launchAfter(23);
        expect(
          [phone.sent('verifyReceipt'), phone.shown],
          [0, 'needsSupport $reason'],
        );
        await launchAfter(hours);
        expect(await phone.ledger(), [100]);
        expect(phone.holds(p.receipt), false);
      },
    );
  }
}
