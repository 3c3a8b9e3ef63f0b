import 'amounts.dart';

/// What a wallet's document means at one time. `changesAt` is when the balances
/// next change without a write to the document, if ever.
typedef BalancesAt = ({Amounts balances, DateTime? changesAt});

/// Works out the balances at a time from the data of `coinWallets/{uid}`, which
/// is null if there is no wallet yet. Coins expire without a write to that
/// document.
BalancesAt balancesAt(Map<Object?, Object?>? document, DateTime time) {
  final expiring = [...?(document?['expiring'] as List<Object?>?)?.map(_map)];
  final ends = _map(document?['ends']);
  final totals = <String, int>{};
  final changes = <DateTime>[];
  for (final MapEntry(key: currency, value: parts)
      in _map(document?['balances']).entries) {
    final end = ends[currency] == null ? null : _time(ends[currency]);
    var free = 0;
    if (end == null || end.isAfter(time)) {
      free = _int(_map(parts)['free']);
      for (final coins in expiring.where((e) => e['currency'] == currency)) {
        final expiresAt = _time(coins['expiresAt']);
        if (expiresAt.isAfter(time)) {
          changes.add(expiresAt);
        } else {
          free -= _int(coins['amount']);
        }
      }
    }
    if (end != null && free != 0) changes.add(end);
    totals[currency as String] = _int(_map(parts)['paid']) + free;
  }
  return (balances: Amounts(totals), changesAt: (changes..sort()).firstOrNull);
}

Map<Object?, Object?> _map(Object? value) =>
    value as Map<Object?, Object?>? ?? const {};

// On the web, every number is a double.
int _int(Object? value) => (value as num).toInt();

// Firestore's Timestamp can't be named without depending on Flutter.
DateTime _time(Object? value) => switch (value) {
  DateTime() => value,
  String() => DateTime.parse(value),
  _ => (value as dynamic).toDate() as DateTime,
};
