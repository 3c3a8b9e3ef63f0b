import 'deadline.dart';
import 'retry.dart';
import 'types.dart';
import 'wire.dart';

/// What the client needs to reach the server.
typedef Connection =
    ({
      Call call,
      String? Function() currentUser,
      int timeoutMs,
      Backoff backoff,
      void Function(Object) report,
    });

/// The time that one user stays signed in, and the work that is done as them.
final class Session {
  Session(this.uid, this._connection) : retrier = Retrier(_connection.backoff);

  final String uid;
  final Retrier retrier;
  String? accountToken;

  /// The latest result of [keepPrices].
  Map<String, Object?>? prices;

  final Connection _connection;
  bool _closed = false;

  bool get live => !_closed && _connection.currentUser() == uid;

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
        final result = read(
          await within(
            _connection.timeoutMs,
            name,
            () => _connection.call(name, data),
          ),
        );
        if (live) return result;
      }
    } on Object catch (error) {
      final failure = readError(error);
      if (failure.reason == 'no_answer') _connection.report(failure);
      if (live) throw failure;
    }
    throw const CoinError('signed_out');
  }

  /// Runs [work] now, and again later for as long as it throws.
  Future<void> keepTrying(String id, Future<void> Function() work) =>
      retrier.run<void>(id, () async {
        try {
          await work();
          return const Step(null);
        } on Object catch (error) {
          _connection.report(error);
          return again(null);
        }
      });

  /// Asks for another try, for as long as this user stays.
  Step<T> again<T>(T value, [int retryAfterMs = 0]) =>
      Step(value, retryAfterMs: live ? retryAfterMs : null);
}
