#nullable enable

using System;
using System.Collections.Generic;
using System.Linq;
using System.Threading.Tasks;

namespace Coinledger
{
    /// <summary>
    /// The app's side of coinledger. Make one at launch on the main thread, and keep it. Its methods may be called
    /// from any thread. It calls the app's functions on the synchronization context that it was made on.
    /// </summary>
    /// <typeparam name="THandle">The store plugin's own purchase object.</typeparam>
    public sealed class CoinClient<THandle> : IDisposable
    {
        private readonly Dispatcher dispatcher = new();
        private readonly App app;
        private readonly Purchases purchases;
        private readonly Spends spends;
        private readonly Func<THandle, Task> finish;
        private readonly Action<Wallet>? onWallet;
        private readonly Action<Exception>? onError;
        private readonly Dictionary<string, object?> walletData;
        private Session? session;
        private volatile bool disposed;

        /// <param name="call">Reaches the server: see <see cref="HttpCall"/>.</param>
        /// <param name="currentUser">Gives the uid that <paramref name="call"/> would send as at this moment, or null.</param>
        /// <param name="finish">Consumes or finishes a purchase. It may be called again for one that is finished.</param>
        /// <param name="storage">Keeps open work between launches.</param>
        /// <param name="onWallet">Hears the wallet that <see cref="Resume"/> loads.</param>
        /// <param name="onPurchase">Hears what to show for a purchase.</param>
        /// <param name="onSpend">
        /// Hand over repeatable items here, when the state is <c>Charged</c>. A charge is kept until this completes,
        /// so a crash, a throw or a timeout brings it again, with the same key.
        /// </param>
        /// <param name="onError">Hears of failures that the client works around, for the app's log.</param>
        /// <param name="include">What <see cref="Resume"/> asks <c>getWallet</c> to include.</param>
        /// <param name="ids">Limits that to these entitlements, items and products.</param>
        /// <param name="backoff">By default from one second up to five minutes.</param>
        /// <param name="timeouts">By default 75 seconds for a call, and 15 for the rest.</param>
        public CoinClient(
            Call call,
            Func<string?> currentUser,
            Func<THandle, Task> finish,
            KeyValueStorage storage,
            Action<Wallet>? onWallet = null,
            Action<PurchaseUpdate>? onPurchase = null,
            Func<SpendUpdate, Task>? onSpend = null,
            Action<Exception>? onError = null,
            IEnumerable<Include>? include = null,
            IEnumerable<string>? ids = null,
            Backoff? backoff = null,
            Timeouts? timeouts = null)
        {
            if (currentUser == null) throw new ArgumentNullException(nameof(currentUser));
            this.finish = finish ?? throw new ArgumentNullException(nameof(finish));
            this.onWallet = onWallet;
            this.onError = onError;
            walletData = WalletData(include, ids);
            app = new App(call, () => disposed ? null : currentUser(), storage, timeouts ?? new Timeouts(), backoff ?? new Backoff(), Report);
            purchases = new Purchases(app, update => Notify(onPurchase, update));
            spends = new Spends(app, onSpend);
        }

        internal Clock Clock => app.Clock;

        /// <summary>
        /// Call at launch and whenever the user changes. It loads the wallet and takes up every open purchase and spend,
        /// and returns after one try of each.
        /// </summary>
        public Task Resume() => dispatcher.Run(async () =>
        {
            if (CurrentSession() is not Session current) return;
            await Task.WhenAll(
                current.Retrier.Run<object?>("wallet", () => ShowWallet(current)),
                purchases.Resume(current),
                spends.Resume(current));
        });

        /// <summary>
        /// Hands over a purchase from the store, pending ones too, signed in or not.
        /// It returns after one try; <c>onPurchase</c> hears of that one and the later ones.
        /// </summary>
        public Task<PurchaseUpdate> Deliver(Purchase purchase, THandle handle) =>
            dispatcher.Run(async () => await purchases.Deliver(CurrentSession(), purchase, () => finish(handle)));

        /// <summary>
        /// Buys items with coins, and returns after one try; <c>onSpend</c> hears of that one and the later ones.
        /// While a spend of the same items is open, this is that spend again. If it throws, nothing was sent.
        /// </summary>
        /// <param name="items">Quantities by item id.</param>
        /// <param name="expectedTotal">The price that the player saw. Any other is declined as <c>price_changed</c>.</param>
        /// <param name="expiresAt">After this, by the server's clock, a spend that wasn't charged is declined as <c>expired</c>.</param>
        /// <param name="expectedGives">The currencies that the player expects to get. Anything else is declined as <c>price_changed</c>.</param>
        public Task<SpendUpdate> Spend(
            IReadOnlyDictionary<string, int> items, Amounts? expectedTotal = null, DateTimeOffset? expiresAt = null, Amounts? expectedGives = null)
        {
            var lines = items.ToDictionary(line => line.Key, line => line.Value);
            return dispatcher.Run(async () => await spends.Spend(SignedIn(), lines, expectedTotal, expectedGives, expiresAt));
        }

        /// <summary>
        /// Asks the server once, and throws a <see cref="CoinError"/> if that fails. <paramref name="ids"/> limits the
        /// answer to those entitlements, items and products; alone, it includes entitlements and prices.
        /// </summary>
        public Task<Wallet> GetWallet(IEnumerable<Include>? include = null, IEnumerable<string>? ids = null)
        {
            var data = WalletData(include, ids);
            return dispatcher.Run(async () => await LoadWallet(SignedIn(), data));
        }

        /// <summary>The current user's token, to pass to the store. If it throws, don't start the purchase.</summary>
        public Task<string> AccountToken() => dispatcher.Run(async () => SignedIn().AccountToken ?? (await GetWallet()).AccountToken);

        /// <summary>
        /// Gives the address of Stripe's checkout page, for <c>Application.OpenURL</c>. The coins then come with no
        /// further call. It asks once, and throws a <see cref="CoinError"/> if that fails.
        /// </summary>
        public Task<string> StartCheckout(string productId, int quantity = 1)
        {
            var data = new Dictionary<string, object?> { ["productId"] = productId, ["quantity"] = quantity };
            return dispatcher.Run(async () => await SignedIn().Ask("startCheckout", data, ReadCheckout));
        }

        /// <summary>Lets answered purchases be sent once more. It is for a Restore button.</summary>
        public Task ForgetAnswers() => dispatcher.Run(purchases.ForgetAnswers);

        /// <summary>Stops every retry and callback. Open work stays saved for the next client.</summary>
        public void Dispose()
        {
            disposed = true;
            _ = dispatcher.Run(() => Task.FromResult(CurrentSession()));
        }

        private static Dictionary<string, object?> WalletData(IEnumerable<Include>? include, IEnumerable<string>? ids)
        {
            var data = new Dictionary<string, object?>();
            var parts = include?.Select(Names.Of).ToList();
            if (parts?.Count > 0) data["include"] = parts;
            if (ids != null) data["ids"] = ids.ToList();
            return data;
        }

        private static string ReadCheckout(Fields result)
        {
            var url = result.Text("url");
            return url.StartsWith("https://", StringComparison.Ordinal) || url.StartsWith("http://", StringComparison.Ordinal) ? url : throw Fields.Bad("url");
        }

        private static async Task<Wallet> LoadWallet(Session current, Dictionary<string, object?> data)
        {
            var wantsAll = !data.ContainsKey("ids") && data.TryGetValue("include", out var parts) && ((List<string>)parts!).Contains("prices");
            var kept = wantsAll ? current.Priced : null;
            if (kept != null) data = new Dictionary<string, object?>(data) { ["pricesVersion"] = kept.PricesVersion };
            var wallet = await current.Ask("getWallet", data, result => new Wallet(result, kept));
            if (wallet.PricesVersion != null) current.Priced = wallet;
            current.AccountToken = wallet.AccountToken;
            return wallet;
        }

        private async Task<Step> ShowWallet(Session current)
        {
            try
            {
                Notify(onWallet, await LoadWallet(current, walletData));
            }
            catch (CoinError error)
            {
                if (!error.Terminal) return current.Again(null, error.RetryAfterMs);
                Report(error);
            }
            return new Step(null);
        }

        private Session? CurrentSession()
        {
            var uid = app.CurrentUser();
            if (uid != session?.Uid)
            {
                session?.Close();
                session = string.IsNullOrEmpty(uid) ? null : new Session(uid, app);
            }
            return session;
        }

        private Session SignedIn() => CurrentSession() ?? throw new CoinError("signed_out");

        // A fault in the app's screen must not leave a purchase unfinished.
        private void Notify<T>(Action<T>? listener, T value)
        {
            try
            {
                if (!disposed) listener?.Invoke(value);
            }
            catch (Exception error)
            {
                Report(error);
            }
        }

        private void Report(Exception error)
        {
            try
            {
                if (!disposed) onError?.Invoke(error);
            }
            catch (Exception)
            {
                // There is nowhere left to report to.
            }
        }
    }
}
