// What the client keeps between launches.

import 'saved_list.dart';
import 'types.dart';

/// A receipt that may have to be sent again. If the plugin consumed it, this is
/// the only copy.
final class SavedReceipt implements Saved {
  SavedReceipt(this.id, this.purchase, {required this.unsent});

  SavedReceipt.fromJson(Map<String, Object?> json)
    : id = json['id'] as String,
      unsent = json['unsent'] == true,
      purchase = Purchase(
        store: Store.byId(json['store'] as String),
        productId: json['productId'] as String,
        receipt: json['receipt'] as String,
        packageName: json['packageName'] as String?,
      );

  @override
  final String id;
  final Purchase purchase;

  /// It came while nobody was signed in, and has not been sent since.
  final bool unsent;

  @override
  Map<String, Object?> toJson() => {
    'id': id,
    ...receiptData(purchase),
    if (unsent) 'unsent': true,
  };
}

/// The `data` of `verifyReceipt`.
Map<String, Object?> receiptData(Purchase purchase) => {
  'store': purchase.store.id,
  'productId': purchase.productId,
  'receipt': purchase.receipt,
  if (purchase.packageName != null) 'packageName': purchase.packageName,
};

/// The final answer that one user got for one purchase.
final class Answer implements Saved {
  Answer(this.id, this.state, this.reason, this.at, {required this.finish});

  Answer.fromJson(Map<String, Object?> json)
    : id = json['id'] as String,
      state = PurchaseState.values.byName(json['state'] as String),
      reason = json['reason'] as String?,
      at = DateTime.fromMillisecondsSinceEpoch(json['at'] as int),
      finish = json['finish'] as bool;

  @override
  final String id;
  final PurchaseState state;
  final String? reason;
  final DateTime at;
  final bool finish;

  @override
  Map<String, Object?> toJson() => {
    'id': id,
    'state': state.name,
    'reason': reason,
    'at': at.millisecondsSinceEpoch,
    'finish': finish,
  };
}

/// A spend with no final answer yet. One user has at most one for the same
/// items.
final class SavedSpend implements Saved {
  SavedSpend(
    this.id,
    this.uid,
    this.key,
    this.items,
    this.expectedTotal,
    this.expectedGives,
    this.expiresAt,
  );

  SavedSpend.fromJson(Map<String, Object?> json)
    : id = json['id'] as String,
      uid = json['uid'] as String,
      key = json['key'] as String,
      items = Map.unmodifiable(json['items'] as Map<String, Object?>),
      expectedTotal = json['expectedTotal'],
      expectedGives = json['expectedGives'],
      expiresAt = json['expiresAt'] as String?;

  @override
  final String id;
  final String uid;
  final String key;
  final Items items;

  /// These three are kept as they are sent.
  final Object? expectedTotal;
  final Object? expectedGives;
  final String? expiresAt;

  SavedSpend withId(String id) =>
      SavedSpend(id, uid, key, items, expectedTotal, expectedGives, expiresAt);

  @override
  Map<String, Object?> toJson() => {
    'id': id,
    'uid': uid,
    'key': key,
    'items': items,
    'expectedTotal': expectedTotal,
    if (expectedGives != null) 'expectedGives': expectedGives,
    if (expiresAt != null) 'expiresAt': expiresAt,
  };
}
