#nullable enable

using System;
using System.Collections;
using System.Collections.Generic;
using System.Linq;

namespace Coinledger
{
    /// <summary>What a wallet's document means at one time.</summary>
    public sealed class BalancesAt
    {
        public BalancesAt(Amounts balances, DateTimeOffset? changesAt)
        {
            Balances = balances;
            ChangesAt = changesAt;
        }

        public Amounts Balances { get; }

        /// <summary>When they next change without a write to the document, if ever.</summary>
        public DateTimeOffset? ChangesAt { get; }
    }

    /// <summary>Reads <c>coinWallets/{uid}</c>, as a Firestore listener gets it.</summary>
    public static class WalletDocument
    {
        /// <summary>Works out the balances at a time. Coins expire without a write to the document.</summary>
        /// <param name="document">The snapshot's <c>ToDictionary()</c>, which is null if there is no wallet yet.</param>
        /// <param name="time">Usually the present.</param>
        /// <param name="readTime">
        /// This package doesn't know Firestore's types, so pass <c>value => ((Timestamp)value).ToDateTimeOffset()</c>.
        /// </param>
        public static BalancesAt BalancesAt(IDictionary? document, DateTimeOffset time, Func<object, DateTimeOffset> readTime)
        {
            var wallet = new Fields(document);
            var (balances, expiring, ends) = (wallet.Child("balances"), wallet.List("expiring"), wallet.Child("ends"));
            var totals = new Dictionary<string, long>();
            var changes = new List<DateTimeOffset?>();
            foreach (var currency in balances.Values.Keys)
            {
                var parts = balances.Child(currency);
                DateTimeOffset? end = ends[currency] is object value ? readTime(value) : null;
                long free = 0;
                if (end == null || end > time)
                {
                    free = parts.Number("free") ?? 0;
                    foreach (var coins in expiring.Where(coins => coins.Text("currency") == currency))
                    {
                        var expiresAt = readTime(coins["expiresAt"] ?? throw Fields.Bad("expiresAt"));
                        if (expiresAt > time) changes.Add(expiresAt);
                        else free -= coins.Number("amount") ?? 0;
                    }
                }
                if (free != 0) changes.Add(end);
                totals[currency] = (parts.Number("paid") ?? 0) + free;
            }
            return new BalancesAt(new Amounts(totals), changes.Min());
        }
    }
}
