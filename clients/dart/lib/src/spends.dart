import 'dart:async';
import 'dart:convert';
import 'dart:math';

import 'amounts.dart';
import 'deadline.dart';
import 'records.dart';
import 'retry.dart';
import 'saved_list.dart';
import 'session.dart';
import 'types.dart';
import 'wire.dart';

// An open spend may have been charged, so none is ever dropped to make room.
const _maxOpenSpends = 50;

String _newKey() {
  final random = Random.secure();
  return base64UrlEncode(List.generate(18, (_) => random.nextInt(256)));
}

Object? _amountJson(Object? amount, String name) => switch (amount) {
  null || int() => amount,
  Amounts() => amount.toJson(),
  Map<String, int>() => Amounts(amount).toJson(),
  _ =>
    throw ArgumentError.value(
      amount,
      name,
      'must be an int, Amounts or a Map<String, int>',
    ),
};

SavedSpend _newSpend(
  String uid,
  Items items,
  Object? expectedTotal,
  Object? expectedGives,
  DateTime? expiresAt,
) {
  final lines = Items.unmodifiable({
    for (final id in items.keys.toList()..sort()) id: items[id],
  });
  return SavedSpend(
    jsonEncode([uid, lines]),
    uid,
    _newKey(),
    lines,
    _amountJson(expectedTotal, 'expectedTotal'),
    _amountJson(expectedGives, 'expectedGives'),
    expiresAt?.toUtc().toIso8601String(),
  );
}

Map<String, Object?> _spendData(SavedSpend spend) => {
  // The SDK picks the token later. If the account has changed by then, the
  // server refuses.
  'uid': spend.uid,
  'idempotencyKey': spend.key,
  'items': [
    for (final line in spend.items.entries)
      {'itemId': line.key, 'quantity': line.value},
  ],
  if (spend.expectedTotal != null) 'expectedTotal': spend.expectedTotal,
  if (spend.expectedGives != null) 'expectedGives': spend.expectedGives,
  if (spend.expiresAt != null) 'expiresAt': spend.expiresAt,
};

/// What this launch knows of a spend, from one try to the next.
final class _Progress {
  _Progress(this.spend, {required this.saved});

  SavedSpend spend;
  bool saved;

  /// A write of it timed out, so it may be in the storage all the same.
  bool maybeSaved = false;
  CoinError? refusal;

  /// `onSpend` has returned from the charge, perhaps after its deadline.
  bool handedOver = false;

  /// Calls that timed out, and may still reach the server.
  final lateCalls = <Future<bool>>[];
}

/// Keeps each spend's idempotency key from before it is sent until the app has
/// its answer.
final class Spends {
  Spends(this._device, this._onSpend)
    : _saved = SavedList(_device, 'coinledger.spends', SavedSpend.fromJson);

  final Device _device;
  final FutureOr<void> Function(SpendUpdate)? _onSpend;
  final SavedList<SavedSpend> _saved;

  Future<SpendUpdate> spend(
    Session session,
    Items items,
    Object? expectedTotal,
    Object? expectedGives,
    DateTime? expiresAt,
  ) async {
    final spend = _newSpend(
      session.uid,
      items,
      expectedTotal,
      expectedGives,
      expiresAt,
    );
    final update = await _start(session, spend, saved: false);
    // An older spend of the same items has just expired, which doesn't answer
    // this one.
    final older =
        update.key != spend.key &&
        update.state == SpendState.declined &&
        update.reason == 'expired';
    final inTime = expiresAt?.isAfter(DateTime.now()) ?? true;
    return older && inTime
        ? await _start(session, spend, saved: false)
        : update;
  }

  Future<void> resume(Session session) => session.keepTrying(
    'saved spends',
    () async => Future.wait([
      for (final spend in await _saved.all())
        if (spend.uid == session.uid) _start(session, spend, saved: true),
    ]),
  );

  Future<SpendUpdate> _start(
    Session session,
    SavedSpend spend, {
    required bool saved,
  }) {
    final progress = _Progress(spend, saved: saved);
    return session.retrier.run(
      'spend ${spend.id}',
      () => _attempt(session, progress),
    );
  }

  Future<Step<SpendUpdate>> _attempt(
    Session session,
    _Progress progress,
  ) async {
    final SpendUpdate charge;
    try {
      charge = await _answer(session, progress);
    } on CoinError catch (error) {
      return _notCharged(session, progress, error);
    }
    if (!progress.handedOver) await _tell(session, progress, charge);
    final done = progress.handedOver && await _close(charge.key);
    return done ? Step(charge) : session.again(charge);
  }

  Future<Step<SpendUpdate>> _notCharged(
    Session session,
    _Progress progress,
    CoinError error,
  ) async {
    final SavedSpend(:key, :items) = progress.spend;
    if (error.terminal) progress.refusal = error;
    if (error.cause case TimeoutError(:final late)) {
      progress.lateCalls.add(late);
    }
    // A spend that is still saved may yet be charged, so it isn't declined
    // until it is gone.
    final declined = error.terminal && await _close(key);
    final update = SpendUpdate(
      key: key,
      items: items,
      state: declined ? SpendState.declined : SpendState.pending,
      reason: error.reason,
      details: error.details,
    );
    await _tell(session, progress, update);
    if (!declined) return session.again(update, error.retryAfterMs);
    _reopenIfCharged(session, progress);
    return Step(update);
  }

  /// Returns the charge, or throws a [CoinError].
  Future<SpendUpdate> _answer(Session session, _Progress progress) async {
    if (progress.refusal case final refusal?) throw refusal;
    if (!progress.saved && !await _save(progress)) {
      throw const CoinError('not_saved');
    }
    final spend = progress.spend;
    return session.ask(
      'spendCoins',
      _spendData(spend),
      (result) => readCharge(result, spend.key, spend.items),
    );
  }

  /// Saves a spend, or takes over the open one for the same items. It throws
  /// only if the spend is certainly not saved, since a later launch sends
  /// whatever is.
  Future<bool> _save(_Progress progress) async {
    var writing = false;
    try {
      await _saved.update((spends) {
        final SavedSpend(:id, :uid) = progress.spend;
        final open = spends.where((spend) => spend.id == id).firstOrNull;
        if (open == null &&
            spends.where((s) => s.uid == uid).length >= _maxOpenSpends) {
          throw StateError(
            '$_maxOpenSpends spends are still waiting for the server',
          );
        }
        writing = true;
        progress.spend = open ?? progress.spend;
        return [...spends, if (open == null) progress.spend];
      });
      progress.saved = true;
    } on Object catch (error) {
      progress.maybeSaved |= writing && error is TimeoutError;
      if (!progress.maybeSaved) rethrow;
      _device.report(error);
    }
    return progress.saved;
  }

  // A call that timed out can arrive after the refusal, and be charged. The
  // player must then get the items. Its own id keeps it apart from a new spend
  // of them.
  void _reopenIfCharged(Session session, _Progress progress) {
    final spend = progress.spend.withId(progress.spend.key);
    for (final late in progress.lateCalls) {
      unawaited(
        late
            .then<void>((charged) async {
              if (charged) await _start(session, spend, saved: false);
            })
            .catchError(_device.report),
      );
    }
  }

  Future<void> _tell(
    Session session,
    _Progress progress,
    SpendUpdate update,
  ) async {
    if (!session.live) return;
    await within<void>(_device.timeoutMs, 'onSpend', () async {
      await _onSpend?.call(update);
      if (update.state == SpendState.charged) progress.handedOver = true;
    }).catchError(_device.report);
  }

  /// Removes a spend, and says whether that worked.
  Future<bool> _close(String key) async {
    try {
      await _saved.remove((saved) => saved.key == key);
      return true;
    } on Object catch (error) {
      _device.report(error);
      return false;
    }
  }
}
