import 'dart:math';

import 'amounts.dart';

/// What a wallet's document means at one time. `changesAt` is when the balances
/// next change without a write to the document, if ever.
typedef BalancesAt = ({Amounts balances, DateTime? changesAt});

typedef _Fields = Map<Object?, Object?>;

/// Later than any DateTime, in milliseconds.
const _never = 8640000000000001;

/// Works out the balances at a time from the data of `coinWallets/{uid}`, which
/// is null if there is no wallet yet. Coins expire, refill and return from
/// reservations without a write to that document.
BalancesAt balancesAt(Map<Object?, Object?>? document, DateTime time) {
  final wallet = _map(document);
  final currencies = {
    ..._map(wallet['balances']).keys,
    ..._map(wallet['refills']).keys,
    for (final r in _maps(wallet['reservations'])) ...[
      ..._map(r['amounts']).keys,
      ..._map(r['given']).keys,
    ],
  };
  final totals = <String, int>{};
  var changesAt = _never;
  for (final currency in currencies.cast<String>()) {
    var (total, at) = _totalAt(wallet, currency, time.millisecondsSinceEpoch);
    totals[currency] = total;
    while (at < changesAt) {
      final (then, next) = _totalAt(wallet, currency, at);
      if (then != total) changesAt = at;
      at = next;
    }
  }
  return (
    balances: Amounts(totals),
    changesAt:
        changesAt < _never
            ? DateTime.fromMillisecondsSinceEpoch(changesAt)
            : null,
  );
}

/// Returns a currency's balance at a time, and the next time at which it might
/// change.
(int, int) _totalAt(_Fields wallet, String currency, int now) {
  Object? of(Object? byCurrency) => _map(byCurrency)[currency];
  final parts = _map(of(wallet['balances']));
  final end = _millis(of(wallet['ends']));
  if (end <= now) return (_int(parts['paid']), _never);

  List<_Dated> dated(Object? list) => [
    for (final coins in _maps(list))
      if (coins['currency'] == currency)
        (amount: _int(coins['amount']), at: _millis(coins['expiresAt'])),
  ];
  final expiring = dated(wallet['expiring']);
  final open = [
    for (final r in _maps(wallet['reservations']))
      _Reservation(
        at: _millis(r['settleBy']),
        net: _int(of(r['amounts'])) - _int(of(r['given'])),
        withheld: _int(of(r['withheld'])),
        drawn: dated(r['drawn']),
      ),
  ]..sort((a, b) => a.at.compareTo(b.at));
  final rule = _map(of(wallet['refills']));
  final clock = _int(rule['amount']) > 0 ? _RefillClock(rule) : null;
  var total = _int(parts['paid']) + _int(parts['free']);

  // Reserved coins take up room. A refill that finds none is withheld until
  // they are settled.
  int reserved() => open.fold(0, (sum, r) => sum + max(r.net, 0));
  int room() => clock == null ? 0 : max(clock.upTo - total - reserved(), 0);
  void refill(int until) {
    final withheld = open.fold<int>(0, (most, r) => max(most, r.withheld));
    final due = clock?.run(until, total + min(withheld, reserved())) ?? 0;
    final gain = min(due, room());
    total += gain;
    for (final r in open.where((r) => r.net > 0)) {
      r.withheld += due - gain;
    }
  }

  // Coins that have paid a debt no longer expire.
  void expire(int amount) => total -= min(amount, max(total, 0));
  void advance(int until) {
    expiring.sort((a, b) => a.at.compareTo(b.at));
    while (expiring.isNotEmpty && expiring.first.at <= until) {
      refill(expiring.first.at);
      expire(expiring.removeAt(0).amount);
    }
    refill(until);
  }

  while (open.isNotEmpty && open.first.at <= now) {
    advance(open.first.at);
    final r = open.removeAt(0);
    final ifAllReturned = total += r.net;
    for (final coins in r.drawn) {
      coins.at <= r.at ? expire(coins.amount) : expiring.add(coins);
    }
    refill(r.at); // the clock stops if that has filled the balance
    final due = min(r.withheld, ifAllReturned - total);
    for (final other in open) {
      final left = max<int>(other.withheld, r.withheld) - due;
      other.withheld = [other.withheld, left, reserved()].reduce(min);
    }
    total += min(due, room());
  }
  advance(now);
  final changes = [
    end,
    if (clock != null && room() > 0) clock.next,
    if (expiring.isNotEmpty) expiring.first.at,
    if (open.isNotEmpty) open.first.at,
  ];
  return (total, changes.reduce(min));
}

typedef _Dated = ({int amount, int at});

/// A reservation's part in one currency.
final class _Reservation {
  _Reservation({
    required this.at,
    required this.net,
    required this.withheld,
    required this.drawn,
  });

  final int at;
  final int net;
  int withheld;
  final List<_Dated> drawn;
}

/// The clock of a currency that refills. It follows the server's
/// wallet/refill.go.
final class _RefillClock {
  _RefillClock(_Fields rule)
    : next = _millis(rule['nextAt']),
      _at = _millis(rule['at']),
      _amount = _int(rule['amount']),
      upTo = _int(rule['upTo']),
      _step = _int(rule['seconds']) * 1000,
      _listed = [
        _millis(rule['nextAt']),
        ...?(rule['later'] as List<Object?>?)?.map(_millis),
      ];

  int next;
  int _at;
  final int _amount;
  final int upTo;
  final int _step;

  /// The only ticks that are known of a refill by the calendar.
  final List<int> _listed;

  /// Moves on to a time, and returns how much that adds to a balance.
  int run(int time, int balance) {
    _wind(balance);
    _at = max(_at, time);
    final due = _due();
    final gain = min<int>(max(upTo - balance, 0), due * _amount);
    next = _after(next, due);
    _wind(balance + gain);
    return gain;
  }

  void _wind(int balance) =>
      next = balance >= upTo ? _never : min(next, _after(_at, 1));

  int _due() {
    if (next > _at) return 0;
    if (_step > 0) return (_at - next) ~/ _step + 1;
    return _listed.where((tick) => tick >= next && tick <= _at).length;
  }

  int _after(int start, int ticks) {
    if (_step > 0 || ticks == 0) return start + ticks * _step;
    final later = _listed.where((tick) => tick > start);
    return later.elementAtOrNull(ticks - 1) ?? _never;
  }
}

_Fields _map(Object? value) => value as _Fields? ?? const {};

List<_Fields> _maps(Object? value) => [
  ...?(value as List<Object?>?)?.map(_map),
];

// On the web, every number is a double.
int _int(Object? value) => (value as num? ?? 0).toInt();

// Rounding up keeps a timer from firing before the change.
int _millis(Object? value) => switch (value) {
  null => _never,
  DateTime() => value.millisecondsSinceEpoch + value.microsecond.sign,
  String() => _millis(DateTime.parse(value)),
  // Firestore's Timestamp can't be named without depending on Flutter.
  _ => _millis((value as dynamic).toDate() as DateTime),
};
