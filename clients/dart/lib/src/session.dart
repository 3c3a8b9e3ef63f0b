import 'retry.dart';
import 'types.dart';
import 'wire.dart';

/// One user's stretch of being signed in, and the work that is done as them.
final class Session {
  Session(
    this.uid,
    this._call,
    this._currentUser,
    this._report,
    Backoff backoff,
  ) : retrier = Retrier(backoff);

  final String uid;
  final Retrier retrier;
  String? accountToken;

  final Call _call;
  final String? Function() _currentUser;
  final void Function(Object) _report;
  bool _closed = false;

  bool get live => !_closed && _currentUser() == uid;

  void close() {
    _closed = true;
    retrier.cancel();
  }

  /// Calls a function as this user, or throws a [CoinError]. If the account
  /// changes meanwhile, nobody knows whose token went with the call, so its
  /// answer is dropped. Every call is safe to repeat.
  Future<T> ask<T>(
    String name,
    Map<String, Object?> data,
    T Function(Object?) read,
  ) async {
    try {
      if (live) {
        final result = read(await _call(name, data));
        if (live) return result;
      }
    } on Object catch (error) {
      final failure = readError(error);
      if (failure.reason == 'no_answer') _report(failure);
      if (live) throw failure;
    }
    throw const CoinError('signed_out');
  }

  /// Asks for another try, for as long as this user stays.
  Step<T> again<T>(T value, [int retryAfterMs = 0]) =>
      Step(value, retryAfterMs: live ? retryAfterMs : null);
}
