// The little of package:test that these tests need, so that the SDK alone runs them.

import 'dart:async';
import 'dart:io';

final _tests = <String, Future<void> Function()>{};
final _cleanups = <FutureOr<void> Function()>[];

void test(String name, Future<void> Function() body) => _tests[name] = body;

void after(FutureOr<void> Function() cleanup) => _cleanups.add(cleanup);

/// Compares as text, which covers lists, maps and records.
void expect(Object? got, Object? want) {
  if ('$got' != '$want') throw StateError('got $got, want $want');
}

Future<void> rejects(Future<Object?> future, String text) async {
  final outcome = await future.then(
    (_) => 'no error',
    onError: (Object e) => '$e',
  );
  if (!outcome.contains(text)) throw StateError('got $outcome, want $text');
}

Future<void> until(FutureOr<bool> Function() done) async {
  for (var tries = 0; !await done(); tries++) {
    if (tries == 4000) throw StateError('never came true');
    await Future<void>.delayed(const Duration(milliseconds: 5));
  }
}

/// Runs the tests in turn. An error that nobody caught ends the program.
Future<void> runTests() async {
  var failed = 0;
  for (final MapEntry(key: name, value: body) in _tests.entries) {
    try {
      await body().timeout(const Duration(minutes: 1));
      print('ok    $name');
    } on Object catch (error, trace) {
      failed++;
      print('FAIL  $name\n$error\n$trace');
    }
    while (_cleanups.isNotEmpty) {
      await _cleanups.removeLast()();
    }
  }
  print('${_tests.length - failed} passed, $failed failed');
  await stdout.flush();
  exit(failed == 0 ? 0 : 1);
}
