// Not run in Unity. The names were checked against the source of Unity IAP 5.0.0.

#nullable enable

using System;
using System.Collections.Generic;
using System.Linq;
using System.Threading.Tasks;
using Firebase;
using Firebase.Auth;
using UnityEngine;
using UnityEngine.Purchasing;

namespace Coinledger.Samples
{
    /// <summary>Put this on an object in the first scene, and change the products, the region and the last two methods.</summary>
    public sealed class CoinShop : MonoBehaviour
    {
        private const string Region = "us-central1";

        private readonly List<ProductDefinition> products = new()
        {
            new ProductDefinition("coins_100", ProductType.Consumable),
            new ProductDefinition("monthly_pass", ProductType.Subscription),
        };

        private CoinClient<Order>? coins;
        private StoreController? iap;
        private bool productsFetched;
        private bool restoring;

        public CoinClient<Order> Coins => coins ?? throw new InvalidOperationException("the shop has not started yet");

        private StoreController Iap => iap ?? throw new InvalidOperationException("the shop has not started yet");

        public async Task Buy(string productId)
        {
#if UNITY_IOS && !UNITY_EDITOR
            // Below iOS 15 Unity IAP uses StoreKit 1, which would take the money and give no receipt that can be checked.
            if (int.Parse(UnityEngine.iOS.Device.systemVersion.Split('.')[0]) < 15) throw new NotSupportedException("Purchases need iOS 15 or later.");
#endif
            var token = await Coins.AccountToken();
            Iap.AppleStoreExtendedService?.SetAppAccountToken(Guid.Parse(token));
            Iap.GooglePlayStoreExtendedService?.SetObfuscatedAccountId(token);
            Iap.PurchaseProduct(productId);
        }

        /// <summary>For a Restore Purchases button.</summary>
        public async Task Restore()
        {
            await Coins.ForgetAnswers();
            Iap.RestoreTransactions((succeeded, error) =>
            {
                if (!succeeded) Debug.LogWarning(error);
                restoring = true;
                Iap.FetchPurchases();
            });
        }

        private async void Start()
        {
            DontDestroyOnLoad(gameObject);
            var firebase = await FirebaseApp.CheckAndFixDependenciesAsync();
            if (firebase != DependencyStatus.Available) throw new InvalidOperationException($"Firebase is not available: {firebase}");

            coins = new CoinClient<Order>(
                call: FirebaseCoins.CreateCall(Region),
                currentUser: FirebaseCoins.CurrentUser,
                finish: Finish,
                storage: FirebaseCoins.CreateStorage(),
                onPurchase: ShowPurchase,
                onSpend: HandOverItems,
                onError: Debug.LogException);
            FirebaseAuth.DefaultInstance.StateChanged += OnUserChanged;
            _ = coins.Resume();

            iap = UnityIAPServices.StoreController();
            iap.OnPurchasePending += Deliver;
            iap.OnPurchaseDeferred += Deliver;
            // Unity IAP would raise a fetched order only once in each launch, even if confirming it failed.
            iap.ProcessPendingOrdersOnPurchasesFetched(false);
            iap.OnPurchasesFetched += DeliverAll;
            iap.OnProductsFetched += fetched =>
            {
                productsFetched = true;
                Iap.FetchPurchases();
            };
            iap.OnPurchaseConfirmed += order => { }; // see Finish
            iap.OnPurchaseFailed += order => Debug.Log(order.FailureReason);
            iap.OnProductsFetchFailed += failure => Debug.LogWarning(failure.FailureReason);
            iap.OnPurchasesFetchFailed += failure => Debug.LogWarning(failure.Message);
            iap.OnStoreDisconnected += failure => Debug.LogWarning(failure.Message);
            await iap.Connect();
            iap.FetchProducts(products);
        }

        private void OnApplicationPause(bool paused)
        {
            if (!paused && productsFetched) Iap.FetchPurchases();
        }

        private void OnDestroy()
        {
            if (coins == null) return;
            FirebaseAuth.DefaultInstance.StateChanged -= OnUserChanged;
            coins.Dispose();
        }

        private void OnUserChanged(object? sender, EventArgs change) => _ = Coins.Resume();

        private void DeliverAll(Orders orders)
        {
            foreach (var order in orders.PendingOrders) Deliver(order);
            foreach (var order in orders.DeferredOrders) Deliver(order);
            if (!restoring) return;
            restoring = false;
            foreach (var order in orders.ConfirmedOrders) Deliver(order);
        }

        private void Deliver(Order order)
        {
            var productId = order.CartOrdered.Items().First().Product.definition.storeSpecificId;
            // On Play, the transaction id is the purchase token. With Ask to Buy, there is no JWS yet.
            var purchase = Application.platform == RuntimePlatform.Android
                ? new Purchase(Store.GooglePlay, productId, order.Info.TransactionID, packageName: Application.identifier)
                : new Purchase(Store.AppStore, productId, order.Info.Apple?.jwsRepresentation, order.Info.TransactionID);
            if (order is PendingOrder && purchase.Receipt == "")
            {
                // The order stays unfinished, so the store still holds it.
                Debug.LogException(new NotSupportedException($"{productId} was paid for, but has no StoreKit 2 receipt. Purchases need iOS 15 or later."));
                return;
            }
            _ = Coins.Deliver(purchase, order);
        }

        // This doesn't wait for the outcome. On Play it usually fails, since the server has consumed the purchase
        // first. An order that really is unfinished comes again with the next FetchPurchases.
        private Task Finish(Order order)
        {
            if (order is PendingOrder pending) Iap.ConfirmPurchase(pending);
            return Task.CompletedTask;
        }

        private static void ShowPurchase(PurchaseUpdate purchase)
        {
            if (!purchase.Repeated) Debug.Log($"{purchase.ProductId}: {purchase.State} {purchase.Reason} {purchase.Credited}");
        }

        private static Task HandOverItems(SpendUpdate spend)
        {
            // Save spend.Items and spend.Key in one write here, and skip a key that you have saved before.
            if (spend.State == SpendState.Charged) Debug.Log($"Bought {string.Join(", ", spend.Items.Keys)}");
            return Task.CompletedTask;
        }
    }
}
