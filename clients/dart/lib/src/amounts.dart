/// Totals by currency.
final class Amounts {
  Amounts(Map<String, int> totals)
    : byCurrency = Map.unmodifiable({'coins': 0, ...totals});

  const Amounts.none() : byCurrency = const {'coins': 0};

  /// It always has `coins`.
  final Map<String, int> byCurrency;

  int get coins => this['coins'];

  /// The total of one currency, which is 0 if it isn't listed.
  int operator [](String currency) => byCurrency[currency] ?? 0;

  /// The shortest form: a bare number if it is only coins.
  Object toJson() {
    final parts = {...byCurrency}..removeWhere((_, total) => total == 0);
    return parts.keys.every((currency) => currency == 'coins') ? coins : parts;
  }

  @override
  bool operator ==(Object other) =>
      other is Amounts &&
      {
        ...byCurrency.keys,
        ...other.byCurrency.keys,
      }.every((c) => this[c] == other[c]);

  @override
  int get hashCode => coins.hashCode;

  @override
  String toString() =>
      '(${byCurrency.entries.map((e) => '${e.key}: ${e.value}').join(', ')})';
}
