// The scenarios' variables and expectations, and the client's values as JSON.

import 'package:coinledger/coinledger.dart';

typedef Fields = Map<String, Object?>;

Object? fill(Object? value, Fields variables) => switch (value) {
  String()
      when value.startsWith(r'$') &&
          variables.containsKey(value.substring(1)) =>
    variables[value.substring(1)],
  String() => value.replaceAllMapped(
    RegExp(r'\$(\w+)'),
    (match) => '${variables[match[1]] ?? match[0]}',
  ),
  List<Object?>() => [for (final item in value) fill(item, variables)],
  Fields() => value.map((k, v) => MapEntry(k, fill(v, variables))),
  _ => value,
};

bool matches(Object? got, Object? want) => switch (want) {
  List<Object?>() =>
    got is List<Object?> &&
        got.length == want.length &&
        want.indexed.every((w) => matches(got[w.$1], w.$2)),
  {'contains': final String text} => got is String && got.contains(text),
  {'lacks': final String text} => got is String && !got.contains(text),
  {'between': [final num low, final num high]} =>
    got is num && got >= low && got <= high,
  Fields() => got is Fields && want.keys.every((k) => matches(got[k], want[k])),
  _ => got == want,
};

/// As Flutter's channels give it: untyped maps, and on the web only doubles.
Object? untyped(Object? value) => switch (value) {
  int() => value.toDouble(),
  List<Object?>() => value.map(untyped).toList(),
  Fields() => <Object?, Object?>{
    for (final e in value.entries) e.key: untyped(e.value),
  },
  _ => value,
};

Object? encodable(Object? v) => switch (v) {
  Enum() => v.name,
  DateTime() => v.toUtc().toIso8601String(),
  Amounts() => v.byCurrency,
  PurchaseUpdate() => {
    'productId': v.productId,
    'state': v.state,
    'reason': v.reason,
    'repeated': v.repeated,
    'credited': v.credited,
    'balances': v.balances,
    'receiptId': v.receiptId,
  },
  SpendUpdate() => {
    'key': v.key,
    'items': v.items,
    'state': v.state,
    'reason': v.reason,
    'details': v.details,
    'charged': v.charged,
    'balances': v.balances,
    'entryId': v.entryId,
    'given': v.given,
  },
  Wallet() => {
    'accountToken': v.accountToken,
    'balances': v.balances,
    'paidBalances': v.paidBalances,
    'now': v.now,
    'reserved': v.reserved,
    'refills': v.refills,
    'expiring': v.expiring,
    'pending': v.pending,
    'entitlements': v.entitlements,
    'prices': v.prices,
    'priceAmounts': v.priceAmounts,
    'offers': v.offers,
    'products': v.products,
    'history': v.history,
  },
  Expiring() => {
    'currency': v.currency,
    'amount': v.amount,
    'expiresAt': v.expiresAt,
  },
  Refill() => {
    'amount': v.amount,
    'upTo': v.upTo,
    'everySeconds': v.everySeconds,
    'nextAt': v.nextAt,
    'fullAt': v.fullAt,
  },
  Offer() => {
    'name': v.name,
    'entitlement': v.entitlement,
    'lastsSeconds': v.lastsSeconds,
    'requires': v.requires,
    'until': v.until,
    'group': v.group,
    'regularPrice': v.regularPrice,
    'gives': v.gives,
    'saleEndsAt': v.saleEndsAt,
    'remaining': v.remaining,
    'resetsAt': v.resetsAt,
  },
  ProductOffer() => {
    'name': v.name,
    'entitlement': v.entitlement,
    'lastsSeconds': v.lastsSeconds,
    'paid': v.paid,
    'bonus': v.bonus,
    'saleEndsAt': v.saleEndsAt,
    'firstBonus': v.firstBonus,
  },
  _ => throw ArgumentError.value(v),
};
