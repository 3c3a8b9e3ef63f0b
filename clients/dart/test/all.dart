import 'harness.dart';
import 'purchases.dart';
import 'retry.dart';
import 'spends.dart';

Future<void> main() {
  purchaseTests();
  spendTests();
  retryTests();
  return runTests();
}
