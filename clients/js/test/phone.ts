import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import type { TestContext } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import {
  type Call,
  CoinClient,
  type CoinClientOptions,
  type PurchaseUpdate,
  type SpendUpdate,
  type Store,
  type Wallet,
} from "@coinledger/client";
import {
  type BuyOptions,
  type FakePurchase,
  FakeStore,
  httpCall,
} from "@coinledger/client/sandbox";

export const url = process.env.COINLEDGER_SANDBOX ?? assert.fail("run the tests with check.sh");
export const quickly = { backoff: { firstMs: 4, maxMs: 20 } };
export const never = new Promise<never>(() => undefined);

type Client = CoinClient<FakePurchase>;

/** What outlives a launch: the disk, the store's queue, and a record of what the app did. */
export class Phone {
  readonly alice = `alice-${randomUUID()}`;
  readonly bob = `bob-${randomUUID()}`;
  user: string | null = this.alice;
  readonly store: FakeStore;
  readonly disk = new Map<string, string>();
  diskFull = false;
  /** Stands between the client and the server. */
  network: (name: string, send: () => Promise<unknown>) => Promise<unknown> = (_, send) => send();

  readonly calls: string[] = [];
  readonly purchases: PurchaseUpdate[] = [];
  readonly spends: SpendUpdate[] = [];
  readonly wallets: Wallet[] = [];
  readonly errors: unknown[] = [];
  finishes = 0;
  private app: Client | undefined;

  constructor(t: TestContext, store: Store = "google_play") {
    this.store = new FakeStore(url, store, this.alice);
    t.after(() => this.app?.dispose());
  }

  /** Kills the running app and starts another, which retries only when told to. */
  start(options: Partial<CoinClientOptions<FakePurchase>> = {}): Client {
    this.app?.dispose();
    this.app = new CoinClient<FakePurchase>({
      call: (name, data) => {
        this.calls.push(name);
        return this.network(name, () => this.as(this.user)(name, data));
      },
      currentUser: () => this.user,
      finish: (purchase) => {
        this.finishes++;
        return this.store.finish(purchase);
      },
      storage: {
        getItem: (key) => this.disk.get(key) ?? null,
        setItem: async (key, value) => {
          await sleep(1);
          if (this.diskFull) throw new Error("disk full");
          this.disk.set(key, value);
        },
      },
      onPurchase: (update) => this.purchases.push(update),
      onSpend: (update) => void this.spends.push(update),
      onWallet: (wallet) => this.wallets.push(wallet),
      onError: (error) => this.errors.push(error),
      backoff: { firstMs: 600_000, maxMs: 600_000 },
      ...options,
    });
    return this.app;
  }

  /** Starts the app, which resumes and gets the store's queue. */
  async launch(options: Partial<CoinClientOptions<FakePurchase>> = {}): Promise<Client> {
    const app = this.start(options);
    const queue = await this.store.unfinished();
    await Promise.all([app.resume(), ...queue.map((p) => app.deliver(p, p))]);
    return app;
  }

  as(uid: string | null): Call {
    return httpCall(url, async () => uid && this.store.idToken(uid));
  }

  /** Buys for Alice, with no notification: only the client can bring the coins. */
  async buy(productId: string, options: BuyOptions = {}): Promise<FakePurchase> {
    await this.store.control("notifications", { mode: "drop" });
    const wallet = (await this.as(this.alice)("getWallet", {})) as Wallet;
    return this.store.buy(productId, { accountToken: wallet.accountToken, ...options });
  }

  async grant(amount: number, uid = this.alice): Promise<void> {
    await this.as(null)("grantCoins", {
      uid,
      amount,
      idempotencyKey: randomUUID(),
      reason: "test",
    });
  }

  /** The server's ledger, as each entry's change, oldest first. */
  async ledger(uid = this.alice): Promise<number[]> {
    const { history } = (await this.as(uid)("getWallet", { include: ["history"] })) as {
      history?: { seq: number; paid: number; free: number }[];
    };
    return (history ?? []).sort((a, b) => a.seq - b.seq).map(({ paid, free }) => paid + free);
  }

  async storeCalls(): Promise<number> {
    return ((await this.store.control("stats")) as { storeCalls: { total: number } }).storeCalls
      .total;
  }

  async queued(): Promise<number> {
    return (await this.store.unfinished()).length;
  }

  sent(name: string): number {
    return this.calls.filter((call) => call === name).length;
  }

  /** The latest purchase update, as "state reason". */
  get shown(): string {
    const update = this.purchases.at(-1);
    return `${update?.state} ${update?.reason ?? ""}`.trim();
  }

  holds(text: string): boolean {
    return [...this.disk.values()].some((value) => value.includes(text));
  }
}

export async function until(done: () => boolean | Promise<boolean>): Promise<void> {
  for (let tries = 0; !(await done()); tries++) {
    assert.ok(tries < 4000, `never came true: ${done}`);
    await sleep(5);
  }
}

/** The URL of a loopback server that gives every request the same answer. */
export async function serve(t: TestContext, status: number, body: string): Promise<string> {
  const server = createServer((_, response) => response.writeHead(status).end(body));
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  t.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** Answers that didn't come from coinledger, or lack its flags. */
export const strangers: [number, string][] = [
  [403, "<h1>Forbidden</h1>"],
  [404, "Page not found"],
  [403, '{"error":{"status":"PERMISSION_DENIED","message":"no invoker"}}'],
  [400, '{"error":{"details":{"reason":"cancelled","terminal":"true","finish":"true"}}}'],
  [400, '{"error":{"details":{"reason":"cancelled","terminal":true}}}'],
  [503, '{"error":{"details":{"reason":"busy","terminal":false,"finish":true}}}'],
  [200, "<h1>Hotel Wi-Fi</h1>"],
  [200, '{"result":{}}'],
  [200, '{"result":{"credited":{"coins":1},"balances":{"coins":1},"receiptId":"r"}}'],
];
