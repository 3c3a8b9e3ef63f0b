// Reads the functions' answers. Anything of another shape throws, and so counts
// as no answer: a proxy's 200 must not finish a purchase or settle a spend.
// Flutter's channels give untyped maps, and on the web every number is a double.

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

Amounts _amounts(Object? value) => (
  coins: (_fields(value)['coins'] as num).toInt(),
);

PurchaseUpdate readCredit(Object? result, String productId) => switch (result) {
  {
    'finish': true,
    'credited': final Object credited,
    'balances': final Object balances,
    'receiptId': final String receiptId,
  } =>
    PurchaseUpdate(
      productId: productId,
      state: PurchaseState.credited,
      credited: _amounts(credited),
      balances: _amounts(balances),
      receiptId: receiptId,
    ),
  _ => throw const FormatException("the result is not verifyReceipt's"),
};

SpendUpdate readCharge(Object? result, String key, Items items) =>
    switch (result) {
      {
        'charged': final Object charged,
        'balances': final Object balances,
        'entryId': final String entryId,
      } =>
        SpendUpdate(
          key: key,
          items: items,
          state: SpendState.charged,
          charged: _amounts(charged),
          balances: _amounts(balances),
          entryId: entryId,
        ),
      _ => throw const FormatException("the result is not spendCoins's"),
    };

Wallet readWallet(Object? result) {
  if (result case {
    'accountToken': final String accountToken,
    'balances': final Object balances,
    'pending': final List<Object?> pending,
  }) {
    return Wallet(
      accountToken: accountToken,
      balances: _amounts(balances),
      pending: [for (final p in pending) _fields(p)['productId'] as String],
      entitlements: _fields(result['entitlements']).map((id, entitlement) {
        final end = _fields(entitlement)['expiresAt'] as String?;
        return MapEntry(id, end == null ? null : DateTime.parse(end));
      }),
      prices: _fields(
        result['prices'],
      ).map((id, price) => MapEntry(id, (price as num).toInt())),
      history: [...?(result['history'] as List<Object?>?)?.map(_fields)],
    );
  }
  throw const FormatException("the result is not getWallet's");
}
