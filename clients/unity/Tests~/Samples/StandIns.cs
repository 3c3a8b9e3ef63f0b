// The signatures that the samples use.

#nullable disable

using System;
using System.Collections.Generic;
using System.Threading.Tasks;

namespace UnityEngine
{
    public enum RuntimePlatform { Android }
    public static class Application { public static RuntimePlatform platform; public static string identifier; }
    public class MonoBehaviour { public object gameObject; public static void DontDestroyOnLoad(object target) { } }

    public static class Debug
    {
        public static void Log(object message) { }
        public static void LogWarning(object message) { }
        public static void LogException(Exception exception) { }
    }

    public static class PlayerPrefs
    {
        public static string GetString(string key) => "";
        public static void SetString(string key, string value) { }
        public static void Save() { }
    }
}

namespace UnityEngine.iOS
{
    public static class Device { public static string systemVersion; }
}

namespace UnityEngine.Purchasing
{
    public enum ProductType { Consumable, Subscription }
    public class ProductDefinition { public ProductDefinition(string id, ProductType type) { } public string storeSpecificId; }
    public class Product { public ProductDefinition definition; }
    public class CartItem { public Product Product; }
    public interface ICart { IReadOnlyList<CartItem> Items(); }
    public interface IAppleOrderInfo { string jwsRepresentation { get; } }
    public interface IOrderInfo { string TransactionID { get; } IAppleOrderInfo Apple { get; } }
    public class Order { public ICart CartOrdered; public IOrderInfo Info; }
    public class PendingOrder : Order { }
    public class DeferredOrder : Order { }
    public class ConfirmedOrder : Order { }
    public class FailedOrder : Order { public object FailureReason; }
    public class ProductFetchFailed { public string FailureReason; }
    public class PurchasesFetchFailureDescription { public string Message; }
    public class StoreConnectionFailureDescription { public string Message; }
    public interface IAppleStoreExtendedService { void SetAppAccountToken(Guid token); }
    public interface IGooglePlayStoreExtendedService { void SetObfuscatedAccountId(string accountId); }
    public static class UnityIAPServices { public static StoreController StoreController() => null; }

    public class Orders
    {
        public IReadOnlyList<PendingOrder> PendingOrders;
        public IReadOnlyList<DeferredOrder> DeferredOrders;
        public IReadOnlyList<ConfirmedOrder> ConfirmedOrders;
    }

    public class StoreController
    {
        public IAppleStoreExtendedService AppleStoreExtendedService;
        public IGooglePlayStoreExtendedService GooglePlayStoreExtendedService;
        public event Action<PendingOrder> OnPurchasePending;
        public event Action<DeferredOrder> OnPurchaseDeferred;
        public event Action<Order> OnPurchaseConfirmed;
        public event Action<FailedOrder> OnPurchaseFailed;
        public event Action<Orders> OnPurchasesFetched;
        public event Action<PurchasesFetchFailureDescription> OnPurchasesFetchFailed;
        public event Action<List<Product>> OnProductsFetched;
        public event Action<ProductFetchFailed> OnProductsFetchFailed;
        public event Action<StoreConnectionFailureDescription> OnStoreDisconnected;
        public Task Connect() => null;
        public void ProcessPendingOrdersOnPurchasesFetched(bool shouldProcess) { }
        public void FetchProducts(List<ProductDefinition> definitions) { }
        public void FetchPurchases() { }
        public void PurchaseProduct(string productId) { }
        public void ConfirmPurchase(PendingOrder order) { }
        public void RestoreTransactions(Action<bool, string> callback) { }
    }
}

namespace Firebase
{
    public enum DependencyStatus { Available }
    public class AppOptions { public string ProjectId; }

    public class FirebaseApp
    {
        public static FirebaseApp DefaultInstance;
        public AppOptions Options;
        public static Task<DependencyStatus> CheckAndFixDependenciesAsync() => null;
    }
}

namespace Firebase.Auth
{
    public class FirebaseUser { public string UserId; public Task<string> TokenAsync(bool forceRefresh) => null; }
    public class FirebaseAuth { public static FirebaseAuth DefaultInstance; public FirebaseUser CurrentUser; public event EventHandler StateChanged; }
}
