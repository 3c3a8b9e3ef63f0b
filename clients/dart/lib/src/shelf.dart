import 'dart:convert';

import 'types.dart';

/// What a [Shelf] holds.
abstract interface class Saved {
  String get id;
  Map<String, Object?> toJson();
}

/// A list of records under one storage key, oldest first. Operations run in
/// turn, and nothing is cached, since a browser's tabs share their storage.
final class Shelf<T extends Saved> {
  Shelf(this._storage, this._key, this._fromJson, this._report);

  final KeyValueStorage _storage;
  final String _key;
  final T Function(Map<String, Object?>) _fromJson;
  final void Function(Object) _report;
  Future<void> _queue = Future.value();

  Future<List<T>> all() => update((records) => records);

  /// Saves a record as the newest, and drops the oldest beyond [limit].
  Future<List<T>> put(T record, int limit) => update((records) {
    final kept = [...records.where((r) => r.id != record.id), record];
    return kept.length > limit ? kept.sublist(kept.length - limit) : kept;
  });

  Future<List<T>> remove(bool Function(T) matches) =>
      update((records) => records..removeWhere(matches));

  /// Replaces the records, and returns them once they are stored.
  Future<List<T>> update(List<T> Function(List<T>) change) {
    final done = _queue.then((_) async {
      final before = await _storage.getItem(_key) ?? '[]';
      final records = change(_parse(before));
      final after = jsonEncode([for (final r in records) r.toJson()]);
      if (after != before) await _storage.setItem(_key, after);
      return records;
    });
    _queue = done.then<void>((_) {}, onError: (Object _) {});
    return done;
  }

  // Damaged text can't be mended, and must not block the shop for ever.
  List<T> _parse(String text) {
    try {
      return [
        for (final record in jsonDecode(text) as List<Object?>)
          _fromJson(record as Map<String, Object?>),
      ];
    } on Object {
      // The parser's message would quote a receipt.
      _report(FormatException('$_key was damaged, and starts again empty'));
      return [];
    }
  }
}
