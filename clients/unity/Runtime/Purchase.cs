#nullable enable

// Coinledger.asmdef defines this for the versions that report a Play consumable as confirmed before it is consumed.
#if COINLEDGER_IAP_SKIPS_CONSUMABLES
#error Unity IAP 5.0.0 and 5.0.1 can skip a consumable that the player has paid for. Update In-App Purchasing to 5.0.2 or later.
#endif

namespace Coinledger
{
    public enum Store { GooglePlay, AppStore }

    /// <summary>The store's proof of a purchase.</summary>
    public class Purchase
    {
        public Purchase(Store store, string productId, string? receipt, string? transactionId = null, string? packageName = null)
        {
            Store = store;
            ProductId = productId;
            Receipt = receipt ?? "";
            TransactionId = transactionId;
            PackageName = packageName;
        }

        public Store Store { get; }
        public string ProductId { get; }

        /// <summary>Play's purchase token, or Apple's JWS.</summary>
        public string Receipt { get; }

        /// <summary>Apple's transaction id. Play's purchases need none.</summary>
        public string? TransactionId { get; }

        /// <summary>Give it on Play: a server with several packages refuses a receipt without it.</summary>
        public string? PackageName { get; }
    }
}
