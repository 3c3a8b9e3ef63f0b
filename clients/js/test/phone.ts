import {
  CoinClient,
  type CoinClientOptions,
  type PurchaseUpdate,
  type SpendUpdate,
  type Store,
  type Wallet,
} from "@coinledger/client";
import { type FakePurchase, FakeStore, httpCall } from "@coinledger/client/sandbox";
import { Clock } from "./clock.js";
import { always, callAs, newUid, url, withServer } from "./sandbox.js";

export interface Fault {
  readonly to: string;
  readonly mode: string;
  skip?: number;
  times?: number;
  readonly details?: object;
  readonly status?: number;
  readonly body?: string;
}

/** What outlives a launch: the disk, the store's queue, and a record of what the app did. */
export class Phone {
  readonly alice = newUid();
  readonly bob = newUid();
  user: string | null = this.alice;
  readonly store: FakeStore;
  readonly clock = new Clock();
  disk: Record<string, string> = {};
  faults: Fault[] = [];
  readonly stalled: (() => void)[] = [];

  readonly calls: Record<string, number> = {};
  sent: unknown;
  readonly purchases: PurchaseUpdate[] = [];
  readonly spends: SpendUpdate[] = [];
  readonly errors: unknown[] = [];
  wallet: Wallet | undefined;
  savedAtOnSpend: number | undefined;

  constructor(store: Store) {
    this.store = new FakeStore(url, store, this.alice);
  }

  newClient(options: Partial<CoinClientOptions<FakePurchase>>): CoinClient<FakePurchase> {
    return new CoinClient<FakePurchase>({
      call: (name, data) => {
        this.sent = data;
        return this.supply(name, (fault) =>
          this.clock.request(() =>
            fault?.mode === "answer"
              ? withServer(always(fault.status ?? 200, fault.body ?? ""), (at) =>
                  httpCall(at, async () => null)(name, data),
                )
              : callAs(this.user)(name, data),
          ),
        );
      },
      currentUser: () => this.user,
      finish: (purchase) =>
        this.supply("finish", () => this.clock.request(() => this.store.finish(purchase))),
      storage: {
        getItem: (key) => this.supply("getItem", async () => this.disk[key] ?? null),
        setItem: (key, value) =>
          this.supply("setItem", async () => {
            this.disk[key] = value;
          }),
      },
      onPurchase: (update) => {
        if (this.faultOf("onPurchase")) throw new Error("onPurchase failed");
        this.purchases.push(update);
      },
      onSpend: (update) =>
        this.supply("onSpend", async () => {
          this.savedAtOnSpend = this.saved("spends").length;
          this.spends.push(update);
        }),
      onWallet: (wallet) => {
        this.faultOf("onWallet");
        this.wallet = wallet;
      },
      onError: (error) => this.errors.push(error),
      ...options,
    });
  }

  saved(name: string): { at: number; expiresAt?: string }[] {
    return JSON.parse(this.disk[`coinledger.${name}`] ?? "[]");
  }

  /** Counts a call, and returns the fault that applies to it. */
  private faultOf(name: string): Fault | undefined {
    this.calls[name] = (this.calls[name] ?? 0) + 1;
    const fault = this.faults.find(({ to, times }) => to === name && times !== 0);
    if (fault?.skip) {
      fault.skip--;
      return undefined;
    }
    if (fault?.times) fault.times--;
    return fault;
  }

  private async supply<T>(name: string, work: (fault?: Fault) => Promise<T>): Promise<T> {
    const fault = this.faultOf(name);
    const failure = () => Object.assign(new Error(`${name} failed`), { details: fault?.details });
    const stall = () => new Promise<void>((resolve) => this.stalled.push(resolve));
    if (fault?.mode === "fail") throw failure();
    if (fault?.mode === "switchUser") this.user = this.bob;
    if (fault?.mode === "stall") await stall();
    const result = await work(fault);
    if (fault?.mode === "stallAnswer") await stall();
    if (fault?.mode === "loseAnswer") throw failure();
    return result;
  }
}
