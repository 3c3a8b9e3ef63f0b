#nullable enable

using System;
using System.Collections.Generic;
using System.Linq;

namespace Coinledger
{
    public enum Include { Entitlements, History, Prices }

    /// <summary>The answer of <c>getWallet</c>. What wasn't included is empty.</summary>
    public sealed class Wallet
    {
        internal Wallet(Fields json, Wallet? kept)
        {
            AccountToken = json.Text("accountToken");
            Balances = json.Totals("balances");
            PaidBalances = json.Amount("paidBalances");
            Now = json.Time("now");
            Reserved = json.Amount("reserved") ?? 0;
            Refills = json.Map("refills", (all, id) => new Refill(all.Child(id)));
            Expiring = json.List("expiring").Select(lot => new Expiring(lot)).ToList();
            Pending = json.List("pending").Select(purchase => purchase.Text("productId")).ToList();
            Entitlements = json.Map("entitlements", (all, id) => all.Child(id).Time("expiresAt"));
            PricesVersion = json.OptionalText("pricesVersion");
            var earlier = PricesVersion != null && json["prices"] == null ? kept : null;
            PriceAmounts = earlier?.PriceAmounts ?? json.Map("prices", (all, id) => all.Amount(id) ?? 0);
            Prices = earlier?.Prices ?? PriceAmounts.Where(price => price.Value.IsOnlyCoins).ToDictionary(price => price.Key, price => price.Value.Coins);
            var offers = earlier?.Offers.ToDictionary(offer => offer.Key, offer => offer.Value) ?? new Dictionary<string, Offer>();
            foreach (var offer in json.Map("offers", (all, id) => new Offer(all.Child(id)))) offers[offer.Key] = offer.Value;
            Offers = offers;
            Products = json.Map("products", (all, id) => new ProductOffer(all.Child(id)));
            History = json.List("history").Select(entry => entry.Values).ToList();
        }

        public string AccountToken { get; }
        public Amounts Balances { get; }

        /// <summary>The part of <see cref="Balances"/> that was bought with money. An older server doesn't give it.</summary>
        public Amounts? PaidBalances { get; }

        /// <summary>The server's time, from which to count timers. An older server doesn't give it.</summary>
        public DateTimeOffset? Now { get; }

        /// <summary>What open reservations hold. <see cref="Balances"/> leaves it out.</summary>
        public Amounts Reserved { get; }
        public IReadOnlyDictionary<string, Refill> Refills { get; }

        /// <summary>Soonest first.</summary>
        public IReadOnlyList<Expiring> Expiring { get; }

        /// <summary>The ids of the products that await payment.</summary>
        public IReadOnlyList<string> Pending { get; }

        /// <summary>When each live entitlement ends; null is never.</summary>
        public IReadOnlyDictionary<string, DateTimeOffset?> Entitlements { get; }

        /// <summary>The current price of each item that costs only coins.</summary>
        public IReadOnlyDictionary<string, long> Prices { get; }

        /// <summary>The current price of every item, by currency.</summary>
        public IReadOnlyDictionary<string, Amounts> PriceAmounts { get; }
        public IReadOnlyDictionary<string, Offer> Offers { get; }
        public IReadOnlyDictionary<string, ProductOffer> Products { get; }
        public IReadOnlyList<IReadOnlyDictionary<string, object?>> History { get; }

        internal string? PricesVersion { get; }
    }

    /// <summary>Free coins that will expire.</summary>
    public sealed class Expiring
    {
        internal Expiring(Fields json)
        {
            Currency = json.Text("currency");
            Amount = json.Number("amount") ?? throw Fields.Bad("amount");
            ExpiresAt = json.Time("expiresAt") ?? throw Fields.Bad("expiresAt");
        }

        public string Currency { get; }
        public long Amount { get; }
        public DateTimeOffset ExpiresAt { get; }
    }

    /// <summary>The timer of a currency that refills.</summary>
    public sealed class Refill
    {
        internal Refill(Fields json)
        {
            Amount = json.Number("amount") ?? throw Fields.Bad("amount");
            UpTo = json.Number("upTo") ?? throw Fields.Bad("upTo");
            EverySeconds = json.Number("everySeconds");
            NextAt = json.Time("nextAt");
            FullAt = json.Time("fullAt");
        }

        public long Amount { get; }
        public long UpTo { get; }

        /// <summary>Null if it refills by the day, week or month.</summary>
        public long? EverySeconds { get; }

        /// <summary>Null while the balance is full, as is <see cref="FullAt"/>.</summary>
        public DateTimeOffset? NextAt { get; }
        public DateTimeOffset? FullAt { get; }
    }

    /// <summary>An item that has more than a price. Each property is null where it doesn't apply.</summary>
    public sealed class Offer
    {
        internal Offer(Fields json)
        {
            RegularPrice = json.Amount("regularPrice");
            Gives = json.Amount("gives");
            SaleEndsAt = json.Time("saleEndsAt");
            Remaining = json.Number("remaining");
            ResetsAt = json.Time("resetsAt");
            Name = json.OptionalText("name");
            Entitlement = json.OptionalText("entitlement");
            LastsSeconds = json.Number("lastsSeconds");
            Requires = json.OptionalText("requires");
            Until = json.Time("until");
            Group = json.OptionalText("group");
        }

        public string? Name { get; }

        /// <summary>What it unlocks, if that isn't its own id.</summary>
        public string? Entitlement { get; }

        /// <summary>How long a rental or a pass lasts.</summary>
        public long? LastsSeconds { get; }

        /// <summary>An entitlement that must be live.</summary>
        public string? Requires { get; }

        /// <summary>When it can no longer be bought.</summary>
        public DateTimeOffset? Until { get; }

        /// <summary>Items of one group share <see cref="Remaining"/> and <see cref="ResetsAt"/>.</summary>
        public string? Group { get; }
        public Amounts? RegularPrice { get; }

        /// <summary>The currencies that it gives during the sale, if any.</summary>
        public Amounts? Gives { get; }
        public DateTimeOffset? SaleEndsAt { get; }
        public long? Remaining { get; }
        public DateTimeOffset? ResetsAt { get; }
    }

    /// <summary>A store product that has a name, is a pass, is on sale, or still has its first bonus.</summary>
    public sealed class ProductOffer
    {
        internal ProductOffer(Fields json)
        {
            Paid = json.Amount("paid") ?? 0;
            Bonus = json.Amount("bonus") ?? 0;
            SaleEndsAt = json.Time("saleEndsAt");
            FirstBonus = json.Amount("firstBonus");
            Name = json.OptionalText("name");
            Entitlement = json.OptionalText("entitlement");
            LastsSeconds = json.Number("lastsSeconds");
        }

        public string? Name { get; }

        /// <summary>What a pass unlocks, for <see cref="LastsSeconds"/>.</summary>
        public string? Entitlement { get; }
        public long? LastsSeconds { get; }
        public Amounts Paid { get; }
        public Amounts Bonus { get; }
        public DateTimeOffset? SaleEndsAt { get; }
        public Amounts? FirstBonus { get; }
    }
}
