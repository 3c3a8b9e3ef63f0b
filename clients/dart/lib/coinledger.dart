/// The app's side of coinledger: finish store purchases safely, and spend coins
/// once.
library;

export 'src/amounts.dart';
export 'src/balances.dart';
export 'src/client.dart';
export 'src/types.dart';
export 'src/wire.dart' show CoinError;
