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
        // Times are counted in ticks of 100 ns since the year 1, in UTC.
        private const long Never = long.MaxValue;

        /// <summary>Works out the balances at a time. Coins expire, refill and return from reservations without a write to the document.</summary>
        /// <param name="document">The snapshot's <c>ToDictionary()</c>, which is null if there is no wallet yet.</param>
        /// <param name="time">Usually the present.</param>
        /// <param name="readTime">
        /// This package doesn't know Firestore's types, so pass <c>value => ((Timestamp)value).ToDateTimeOffset()</c>.
        /// </param>
        public static BalancesAt BalancesAt(IDictionary? document, DateTimeOffset time, Func<object, DateTimeOffset> readTime)
        {
            long ReadTime(object? value) => value == null ? Never : readTime(value).UtcTicks;
            var wallet = new Fields(document);
            var currencies = wallet.List("reservations").SelectMany(r => new[] { r.Child("amounts"), r.Child("given") })
                .Append(wallet.Child("balances")).Append(wallet.Child("refills")).SelectMany(map => map.Values.Keys);
            var totals = new Dictionary<string, long>();
            var changesAt = Never;
            foreach (var currency in currencies.Distinct())
            {
                var (total, at) = TotalAt(wallet, currency, time.UtcTicks, ReadTime);
                totals[currency] = total;
                while (at < changesAt)
                {
                    var (then, next) = TotalAt(wallet, currency, at, ReadTime);
                    if (then != total) changesAt = at;
                    at = next;
                }
            }
            return new BalancesAt(new Amounts(totals), changesAt < Never ? new DateTimeOffset(changesAt, TimeSpan.Zero) : null);
        }

        /// <summary>Returns a currency's balance at a time, and the next time at which it might change.</summary>
        private static (long Total, long Next) TotalAt(Fields wallet, string currency, long now, Func<object?, long> readTime)
        {
            var parts = wallet.Child("balances").Child(currency);
            var (total, end) = (parts.Number("paid") ?? 0, readTime(wallet.Child("ends")[currency]));
            if (end <= now) return (total, Never);

            List<(long At, long Amount)> Dated(List<Fields> list) => list.Where(coins => coins.Text("currency") == currency)
                .Select(coins => (readTime(coins["expiresAt"]), coins.Number("amount") ?? 0)).ToList();
            long Part(Fields r, string name) => r.Child(name).Number(currency) ?? 0;
            var expiring = Dated(wallet.List("expiring"));
            var open = wallet.List("reservations")
                .Select(r => new Reservation(readTime(r["settleBy"]), Part(r, "amounts") - Part(r, "given"), Part(r, "withheld"), Dated(r.List("drawn"))))
                .OrderBy(r => r.At).ToList();
            var rule = wallet.Child("refills").Child(currency);
            var clock = rule.Number("amount") > 0 ? new RefillClock(rule, readTime) : null;
            total += parts.Number("free") ?? 0;

            // Reserved coins take up room. A refill that finds none is withheld until they are settled.
            long Reserved() => open.Sum(r => Math.Max(r.Net, 0));
            long Room() => clock == null ? 0 : Math.Max(clock.UpTo - total - Reserved(), 0);
            void Refill(long until)
            {
                var withheld = Math.Min(open.Select(r => r.Withheld).Append(0).Max(), Reserved());
                var due = clock?.Run(until, total + withheld) ?? 0;
                var gain = Math.Min(due, Room());
                total += gain;
                foreach (var r in open.Where(r => r.Net > 0)) r.Withheld += due - gain;
            }
            // Coins that have paid a debt no longer expire.
            void Expire(long amount) => total -= Math.Min(amount, Math.Max(total, 0));
            void Advance(long until)
            {
                for (expiring.Sort(); expiring.Count > 0 && expiring[0].At <= until; expiring.RemoveAt(0))
                {
                    Refill(expiring[0].At);
                    Expire(expiring[0].Amount);
                }
                Refill(until);
            }

            foreach (var r in open.Where(r => r.At <= now).ToList())
            {
                Advance(r.At);
                open.Remove(r);
                var ifAllReturned = total += r.Net;
                Expire(r.Drawn.Where(coins => coins.At <= r.At).Sum(coins => coins.Amount));
                expiring.AddRange(r.Drawn.Where(coins => coins.At > r.At));
                Refill(r.At); // the clock stops if that has filled the balance
                var due = Math.Min(r.Withheld, ifAllReturned - total);
                foreach (var other in open)
                {
                    other.Withheld = new[] { other.Withheld, Math.Max(other.Withheld, r.Withheld) - due, Reserved() }.Min();
                }
                total += Math.Min(due, Room());
            }
            Advance(now);
            var tick = clock != null && Room() > 0 ? clock.Next : Never;
            return (total, expiring.Select(coins => coins.At).Concat(open.Select(r => r.At)).Append(end).Append(tick).Min());
        }

        /// <summary>A reservation's part in one currency.</summary>
        private sealed class Reservation
        {
            public Reservation(long at, long net, long withheld, List<(long At, long Amount)> drawn) =>
                (At, Net, Withheld, Drawn) = (at, net, withheld, drawn);

            public long At { get; }
            public long Net { get; }
            public long Withheld { get; set; }
            public List<(long At, long Amount)> Drawn { get; }
        }

        /// <summary>The clock of a currency that refills. It follows the server's wallet/refill.go.</summary>
        private sealed class RefillClock
        {
            private readonly long amount, step;
            private readonly List<long> listed; // the only times that are known of a refill by the calendar
            private long at;

            public RefillClock(Fields rule, Func<object?, long> readTime)
            {
                amount = rule.Number("amount") ?? throw Fields.Bad("amount");
                UpTo = rule.Number("upTo") ?? throw Fields.Bad("upTo");
                step = (rule.Number("seconds") ?? 0) * TimeSpan.TicksPerSecond;
                at = readTime(rule["at"]);
                Next = readTime(rule["nextAt"]);
                listed = (rule["later"] as IList ?? Array.Empty<object>()).Cast<object?>().Select(readTime).Prepend(Next).ToList();
            }

            public long Next { get; private set; }
            public long UpTo { get; }

            /// <summary>Moves on to a time, and returns how much that adds to a balance.</summary>
            public long Run(long time, long balance)
            {
                Wind(balance);
                at = Math.Max(at, time);
                var due = Due();
                var gain = Math.Min(Math.Max(UpTo - balance, 0), due * amount);
                Next = After(Next, due);
                Wind(balance + gain);
                return gain;
            }

            private void Wind(long balance) => Next = balance >= UpTo ? Never : Math.Min(Next, After(at, 1));

            private long Due()
            {
                if (Next > at) return 0;
                return step > 0 ? ((at - Next) / step) + 1 : listed.Count(time => time >= Next && time <= at);
            }

            private long After(long start, long steps)
            {
                if (step > 0 || steps == 0) return start + (steps * step);
                return listed.Where(time => time > start).Skip((int)steps - 1).DefaultIfEmpty(Never).First();
            }
        }
    }
}
