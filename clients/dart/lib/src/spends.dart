import 'dart:async';
import 'dart:convert';
import 'dart:math';

import 'records.dart';
import 'retry.dart';
import 'session.dart';
import 'shelf.dart';
import 'types.dart';
import 'wire.dart';

// An open spend may have been charged, so none is ever dropped to make room.
const _maxOpenSpends = 50;

String _newKey() {
  final random = Random.secure();
  return base64UrlEncode(List.generate(18, (_) => random.nextInt(256)));
}

/// Keeps each spend's idempotency key from before it is sent until the app has
/// its answer.
final class Spends {
  Spends(KeyValueStorage storage, this._handOver, this._report)
    : _saved = Shelf(
        storage,
        'coinledger.spends',
        SavedSpend.fromJson,
        _report,
      );

  final FutureOr<void> Function(SpendUpdate)? _handOver;
  final void Function(Object) _report;
  final Shelf<SavedSpend> _saved;

  Future<SpendUpdate> spend(Session session, Items items, int? expectedTotal) {
    final lines = Items.unmodifiable({
      for (final id in items.keys.toList()..sort()) id: items[id],
    });
    final id = jsonEncode([session.uid, lines]);
    final fresh = SavedSpend(id, session.uid, _newKey(), lines, expectedTotal);
    SavedSpend? spend;
    return session.retrier.run(
      'spend $id',
      () async => _send(session, spend ??= await _open(fresh)),
    );
  }

  Future<void> resume(Session session) async {
    await Future.wait([
      for (final spend in await _saved.all())
        if (spend.uid == session.uid)
          session.retrier.run('spend ${spend.id}', () => _send(session, spend)),
    ]);
  }

  /// Saves a spend, unless the same one is open already.
  Future<SavedSpend> _open(SavedSpend fresh) async {
    final spends = await _saved.update((spends) {
      if (spends.any((spend) => spend.id == fresh.id)) return spends;
      if (spends.where((s) => s.uid == fresh.uid).length >= _maxOpenSpends) {
        throw StateError(
          '$_maxOpenSpends spends are still waiting for the server',
        );
      }
      return [...spends, fresh];
    });
    return spends.firstWhere((spend) => spend.id == fresh.id);
  }

  Future<Step<SpendUpdate>> _send(Session session, SavedSpend spend) async {
    final SavedSpend(:uid, :key, :items, :expectedTotal) = spend;
    final data = {
      // The SDK picks the token later. If the account has changed by then, the
      // server refuses.
      'uid': uid,
      'idempotencyKey': key,
      'items': [
        for (final line in items.entries)
          {'itemId': line.key, 'quantity': line.value},
      ],
      if (expectedTotal != null) 'expectedTotal': expectedTotal,
    };
    SpendUpdate update;
    var retryAfterMs = 0;
    try {
      update = await session.ask(
        'spendCoins',
        data,
        (result) => readCharge(result, key, items),
      );
    } on CoinError catch (error) {
      retryAfterMs = error.retryAfterMs;
      // A spend that is still saved may yet be charged, so it isn't declined
      // until it is gone.
      final declined = error.terminal && await _close(key);
      update = SpendUpdate(
        key: key,
        items: items,
        state: declined ? SpendState.declined : SpendState.pending,
        reason: error.reason,
        details: error.details,
      );
    }
    if (!session.live) return Step(update);
    try {
      await _handOver?.call(update);
      if (update.state == SpendState.charged && await _close(key)) {
        return Step(update);
      }
    } on Object catch (error) {
      _report(error);
    }
    if (update.state == SpendState.declined) return Step(update);
    return session.again(update, retryAfterMs);
  }

  /// Removes a spend, and says whether that worked.
  Future<bool> _close(String key) async {
    try {
      await _saved.remove((saved) => saved.key == key);
      return true;
    } on Object catch (error) {
      _report(error);
      return false;
    }
  }
}
