import { keepPrices } from "./prices.js";
import { Purchases } from "./purchases.js";
import { Session } from "./session.js";
import { Spends } from "./spends.js";
import type {
  CoinClientOptions,
  Include,
  Items,
  Purchase,
  PurchaseUpdate,
  SpendOptions,
  SpendUpdate,
  Wallet,
} from "./types.js";
import { CoinError, readCheckout, readWallet } from "./wire.js";

/** The app's side of coinledger. Make one at launch, and keep it. */
export class CoinClient<Handle> {
  private readonly purchases: Purchases<Handle>;
  private readonly spends: Spends;
  private session: Session | undefined;
  private disposed = false;

  constructor(private readonly options: CoinClientOptions<Handle>) {
    const show = (update: PurchaseUpdate): void => this.notify(options.onPurchase, update);
    const timeoutMs = options.timeouts?.deviceMs ?? 15_000;
    const device = { storage: options.storage, timeoutMs, report: this.report };
    this.purchases = new Purchases(device, (handle) => options.finish(handle), show);
    this.spends = new Spends(device, (update) => options.onSpend?.(update));
  }

  /**
   * Call at launch and whenever the user changes. It loads the wallet and takes
   * up every open purchase and spend, and returns after one try of each.
   */
  async resume(): Promise<void> {
    const session = this.currentSession();
    if (!session) return;
    await Promise.all([
      session.retrier.run("wallet", async () => {
        const wallet = await this.loadWallet(session, this.options.include ?? [], this.options.ids);
        if (!(wallet instanceof CoinError)) this.notify(this.options.onWallet, wallet);
        else if (wallet.terminal) this.report(wallet);
        else return session.again(null, wallet.retryAfterMs);
        return { value: null };
      }),
      this.purchases.resume(session),
      this.spends.resume(session),
    ]);
  }

  /**
   * Hands over a purchase from the store, pending ones too, signed in or not.
   * It returns after one try; `onPurchase` hears of that one and the later ones.
   */
  deliver(purchase: Purchase, handle: Handle): Promise<PurchaseUpdate> {
    return this.purchases.deliver(this.currentSession(), purchase, handle);
  }

  /**
   * Buys items with coins, and returns after one try; `onSpend` hears of that
   * one and the later ones. While a spend of the same items is open, this is
   * that spend again. If it throws, nothing was sent.
   */
  async spend(items: Items, options: SpendOptions = {}): Promise<SpendUpdate> {
    return this.spends.spend(this.signedIn(), items, options);
  }

  /**
   * Asks the server once, and throws a CoinError if that fails. `ids` limits the answer to
   * those entitlements, items and products; alone, it includes entitlements and prices.
   */
  async getWallet(include: readonly Include[] = [], ids?: readonly string[]): Promise<Wallet> {
    const wallet = await this.loadWallet(this.signedIn(), include, ids);
    if (wallet instanceof CoinError) throw wallet;
    return wallet;
  }

  /** The current user's token, to pass to the store. If it throws, don't start the purchase. */
  async accountToken(): Promise<string> {
    return this.signedIn().accountToken ?? (await this.getWallet()).accountToken;
  }

  /**
   * Gives the address of Stripe's checkout page, to open in a browser. The coins then come
   * with no further call. It asks once, and throws a CoinError if that fails.
   */
  async startCheckout(productId: string, quantity = 1): Promise<string> {
    // JSON would turn NaN into null, which the server reads as 1.
    const data = { productId, quantity: Number.isFinite(quantity) ? quantity : 0 };
    const url = await this.signedIn().ask("startCheckout", data, readCheckout);
    if (url instanceof CoinError) throw url;
    return url;
  }

  /** Lets answered purchases be sent once more. It is for a Restore button. */
  forgetAnswers(): Promise<void> {
    return this.purchases.forgetAnswers();
  }

  /** Stops every retry and callback. Open work stays saved for the next client. */
  dispose(): void {
    this.disposed = true;
    this.currentSession();
  }

  private currentSession(): Session | undefined {
    const { call, currentUser, backoff = { firstMs: 1000, maxMs: 300_000 } } = this.options;
    const uid = this.disposed ? null : currentUser();
    if (uid !== this.session?.uid) {
      this.session?.close();
      const timeoutMs = this.options.timeouts?.callMs ?? 75_000;
      const connection = { call, currentUser, timeoutMs, backoff, report: this.report };
      this.session = uid ? new Session(uid, connection) : undefined;
    }
    return this.session;
  }

  private signedIn(): Session {
    const session = this.currentSession();
    if (!session) throw new CoinError("signed_out");
    return session;
  }

  private async loadWallet(
    session: Session,
    include: readonly Include[],
    ids: readonly string[] | undefined,
  ): Promise<Wallet | CoinError> {
    const data = { ...(include.length > 0 ? { include } : {}), ...(ids ? { ids } : {}) };
    const kept = !ids && include.includes("prices") ? session.prices : undefined;
    const version = kept && { pricesVersion: kept.pricesVersion };
    const wallet = await session.ask("getWallet", { ...data, ...version }, (result) => {
      const prices = keepPrices(result, kept);
      const whole = readWallet({ ...(result as object), ...prices });
      session.prices = prices ?? session.prices;
      return whole;
    });
    if (!(wallet instanceof CoinError)) session.accountToken = wallet.accountToken;
    return wallet;
  }

  // A fault in the app's screen must not leave a purchase unfinished.
  private notify<T>(listener: ((value: T) => void) | undefined, value: T): void {
    try {
      if (!this.disposed) listener?.(value);
    } catch (error) {
      this.report(error);
    }
  }

  private readonly report = (error: unknown): void => {
    try {
      if (!this.disposed) this.options.onError?.(error);
    } catch {
      // There is nowhere left to report to.
    }
  };
}
