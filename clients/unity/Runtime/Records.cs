#nullable enable

using System;
using System.Collections.Generic;
using System.Collections.ObjectModel;
using System.Linq;

namespace Coinledger
{
    /// <summary>A receipt that may have to be sent again. If the plugin consumed it, this is the only copy.</summary>
    internal sealed class SavedReceipt : ISaved
    {
        public SavedReceipt(string id, Purchase purchase, bool unsent)
        {
            Id = id;
            Purchase = purchase;
            Unsent = unsent;
        }

        public string Id { get; }
        public Purchase Purchase { get; }

        /// <summary>It came while nobody was signed in, and has not been sent since.</summary>
        public bool Unsent { get; }

        public static SavedReceipt FromJson(Fields json) => new(
            json.Text("id"),
            new Purchase(Names.ToStore(json.Text("store")), json.Text("productId"), json.Text("receipt"), null, json["packageName"] as string),
            json["unsent"] is true);

        /// <summary>The <c>data</c> of <c>verifyReceipt</c>.</summary>
        public static Dictionary<string, object?> Data(Purchase purchase)
        {
            var data = new Dictionary<string, object?>
            {
                ["store"] = Names.Of(purchase.Store),
                ["productId"] = purchase.ProductId,
                ["receipt"] = purchase.Receipt,
            };
            if (!string.IsNullOrEmpty(purchase.PackageName)) data["packageName"] = purchase.PackageName;
            return data;
        }

        public Dictionary<string, object?> ToJson() => new(Data(Purchase)) { ["id"] = Id, ["unsent"] = Unsent };
    }

    /// <summary>The final answer that one user got for one purchase.</summary>
    internal sealed class Answer : ISaved
    {
        public Answer(string id, PurchaseState state, string? reason, bool finish, DateTimeOffset at)
        {
            Id = id;
            State = state;
            Reason = reason;
            Finish = finish;
            At = at;
        }

        public string Id { get; }
        public PurchaseState State { get; }
        public string? Reason { get; }
        public bool Finish { get; }
        public DateTimeOffset At { get; }

        public static Answer FromJson(Fields json) => new(
            json.Text("id"),
            Names.ToState(json.Text("state")),
            json["reason"] as string,
            json["finish"] is true,
            DateTimeOffset.FromUnixTimeMilliseconds(json.Number("at") ?? 0));

        public Dictionary<string, object?> ToJson() => new()
        {
            ["id"] = Id,
            ["state"] = Names.Of(State),
            ["reason"] = Reason,
            ["at"] = At.ToUnixTimeMilliseconds(),
            ["finish"] = Finish,
        };
    }

    /// <summary>A spend with no final answer yet. One user has at most one for the same items.</summary>
    internal sealed class SavedSpend : ISaved
    {
        private readonly Dictionary<string, int> items;
        private readonly Amounts? expectedTotal;
        private readonly Amounts? expectedGives;
        private readonly string? expiresAt;

        /// <summary><paramref name="expiresAt"/> is RFC 3339 text.</summary>
        public SavedSpend(
            string id, string uid, string key, Dictionary<string, int> items, Amounts? expectedTotal, Amounts? expectedGives, string? expiresAt)
        {
            Id = id;
            Uid = uid;
            Key = key;
            this.items = items;
            this.expectedTotal = expectedTotal;
            this.expectedGives = expectedGives;
            this.expiresAt = expiresAt;
        }

        public string Id { get; }
        public string Uid { get; }
        public string Key { get; }
        public IReadOnlyDictionary<string, int> Items => new ReadOnlyDictionary<string, int>(items);

        public static SavedSpend FromJson(Fields json) => new(
            json.Text("id"),
            json.Text("uid"),
            json.Text("key"),
            json.Map("items", (items, id) => (int)(items.Number(id) ?? 0)),
            json.Amount("expectedTotal"),
            json.Amount("expectedGives"),
            json["expiresAt"] as string);

        public SavedSpend WithId(string id) => new(id, Uid, Key, items, expectedTotal, expectedGives, expiresAt);

        public Dictionary<string, object?> ToJson() => WithOptions(new() { ["id"] = Id, ["uid"] = Uid, ["key"] = Key, ["items"] = items });

        /// <summary>The <c>data</c> of <c>spendCoins</c>.</summary>
        public Dictionary<string, object?> Data() => WithOptions(new()
        {
            // The token is picked later. If the account has changed by then, the server refuses.
            ["uid"] = Uid,
            ["idempotencyKey"] = Key,
            ["items"] = items.Select(line => new Dictionary<string, object?> { ["itemId"] = line.Key, ["quantity"] = line.Value }).ToList(),
        });

        private Dictionary<string, object?> WithOptions(Dictionary<string, object?> json)
        {
            if (expectedTotal != null) json["expectedTotal"] = expectedTotal.ToJson();
            if (expectedGives != null) json["expectedGives"] = expectedGives.ToJson();
            if (expiresAt != null) json["expiresAt"] = expiresAt;
            return json;
        }
    }
}
