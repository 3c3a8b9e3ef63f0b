// Reads the functions' answers. Anything of another shape throws, and so counts
// as no answer: a proxy's 200 must not finish a purchase or settle a spend.
// Flutter's channels give untyped maps, and on the web every number is a double.

import 'amounts.dart';
import 'types.dart';

/// A call that didn't succeed. Both flags are false unless the server itself
/// set them.
final class CoinError implements Exception {
  const CoinError(this.reason, [this.details = const {}, this.cause]);

  /// The server's reason, or `signed_out` or `no_answer`.
  final String reason;
  final Map<String, Object?> details;
  final Object? cause;

  bool get terminal => details['terminal'] == true;

  bool get finish => terminal && details['finish'] == true;

  int get retryAfterMs => switch (details['retryAfterMs']) {
    final num wait when wait > 0 && wait.isFinite => wait.ceil(),
    _ => 0,
  };

  @override
  String toString() => 'CoinError: $reason${cause == null ? '' : ': $cause'}';
}

/// An SDK's error code is never read: a wrong region also gives "not found".
CoinError readError(Object error) {
  final details = _detailsOf(error);
  if (details case {
    'reason': final String reason,
    'terminal': bool _,
    'finish': bool _,
  }) {
    return CoinError(reason, _fields(details), error);
  }
  return CoinError('no_answer', const {}, error);
}

// FirebaseFunctionsException can't be named without depending on Flutter.
Object? _detailsOf(Object error) {
  try {
    return (error as dynamic).details;
  } on NoSuchMethodError {
    return null;
  }
}

Map<String, Object?> _fields(Object? value) =>
    Map.from(value as Map<Object?, Object?>? ?? const {});

Map<String, T> _mapValues<T>(Object? map, T Function(Object?) read) =>
    _fields(map).map((id, value) => MapEntry(id, read(value)));

int _int(Object? value) => (value as num).toInt();

/// Reads a number of coins, or totals by currency.
Amounts _amounts(Object? value) =>
    Amounts(value is num ? {'coins': _int(value)} : _mapValues(value, _int));

T? _optional<T>(Object? value, T Function(Object?) read) =>
    value == null ? null : read(value);

DateTime _time(Object? text) => DateTime.parse(text as String);

/// A replay is still news to a device that has [sentBefore]: its first answer
/// was lost, or a notification completed its pending purchase.
PurchaseUpdate readCredit(
  Object? result,
  String productId, {
  required bool sentBefore,
}) {
  if (result case {
    'finish': true,
    'credited': {'coins': num _},
    'balances': {'coins': num _},
    'receiptId': final String receiptId,
  }) {
    final repeated = result['replayed'] == true && !sentBefore;
    return PurchaseUpdate(
      productId: productId,
      state: PurchaseState.credited,
      repeated: repeated,
      credited: repeated ? null : _amounts(result['credited']),
      balances: _amounts(result['balances']),
      receiptId: receiptId,
    );
  }
  throw const FormatException("the result is not verifyReceipt's");
}

SpendUpdate readCharge(Object? result, String key, Items items) =>
    switch (result) {
      {
        'charged': {'coins': num _},
        'balances': {'coins': num _},
        'entryId': final String entryId,
      } =>
        SpendUpdate(
          key: key,
          items: items,
          state: SpendState.charged,
          charged: _amounts(result['charged']),
          balances: _amounts(result['balances']),
          entryId: entryId,
          given: _optional(result['given'], _amounts),
        ),
      _ => throw const FormatException("the result is not spendCoins's"),
    };

Expiring _expiring(Map<String, Object?> json) => Expiring(
  currency: json['currency'] as String,
  amount: _int(json['amount']),
  expiresAt: _time(json['expiresAt']),
);

Refill _refill(Map<String, Object?> json) => Refill(
  amount: _int(json['amount']),
  upTo: _int(json['upTo']),
  everySeconds: _optional(json['everySeconds'], _int),
  nextAt: _optional(json['nextAt'], _time),
  fullAt: _optional(json['fullAt'], _time),
);

Offer _offer(Map<String, Object?> json) => Offer(
  name: json['name'] as String?,
  entitlement: json['entitlement'] as String?,
  lastsSeconds: _optional(json['lastsSeconds'], _int),
  requires: json['requires'] as String?,
  until: _optional(json['until'], _time),
  group: json['group'] as String?,
  gives: _optional(json['gives'], _amounts),
  regularPrice: _optional(json['regularPrice'], _amounts),
  saleEndsAt: _optional(json['saleEndsAt'], _time),
  remaining: _optional(json['remaining'], _int),
  resetsAt: _optional(json['resetsAt'], _time),
);

ProductOffer _product(Map<String, Object?> json) => ProductOffer(
  name: json['name'] as String?,
  entitlement: json['entitlement'] as String?,
  lastsSeconds: _optional(json['lastsSeconds'], _int),
  paid: _amounts(json['paid']),
  bonus: _amounts(json['bonus']),
  saleEndsAt: _optional(json['saleEndsAt'], _time),
  firstBonus: _optional(json['firstBonus'], _amounts),
);

List<Map<String, Object?>> _list(Object? value) => [
  ...?(value as List<Object?>?)?.map(_fields),
];

/// Returns the whole price list that a result of getWallet stands for, if it
/// has a version. The server leaves out what [kept] has, while that still holds.
Map<String, Object?>? keepPrices(Object? result, Map<String, Object?>? kept) {
  if (result case {'pricesVersion': final String version}) {
    final earlier = result['prices'] == null ? kept : null;
    return {
      'pricesVersion': version,
      'prices': result['prices'] ?? earlier?['prices'],
      'offers': {..._fields(earlier?['offers']), ..._fields(result['offers'])},
    };
  }
  return null;
}

Wallet readWallet(Object? result) {
  if (result case {
    'accountToken': final String accountToken,
    'balances': {'coins': num _},
    'pending': final List<Object?> pending,
  }) {
    final prices = _mapValues(result['prices'], _amounts);
    return Wallet(
      accountToken: accountToken,
      balances: _amounts(result['balances']),
      pending: [for (final p in pending) _fields(p)['productId'] as String],
      paidBalances: _optional(result['paidBalances'], _amounts),
      now: _optional(result['now'], _time),
      reserved: _amounts(result['reserved']),
      refills: _mapValues(result['refills'], (r) => _refill(_fields(r))),
      expiring: _list(result['expiring']).map(_expiring).toList(),
      entitlements: _mapValues(
        result['entitlements'],
        (e) => _optional(_fields(e)['expiresAt'], _time),
      ),
      prices: {
        for (final MapEntry(key: id, value: price) in prices.entries)
          if (price.toJson() case final int coins) id: coins,
      },
      priceAmounts: prices,
      offers: _mapValues(result['offers'], (o) => _offer(_fields(o))),
      products: _mapValues(result['products'], (p) => _product(_fields(p))),
      history: _list(result['history']),
    );
  }
  throw const FormatException("the result is not getWallet's");
}

String readCheckout(Object? result) => switch (result) {
  {'url': final String url} when url.startsWith(RegExp('https?://')) => url,
  _ => throw const FormatException("the result is not startCheckout's"),
};
