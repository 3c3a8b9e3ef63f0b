// For development against `coinledger sandbox`. Keep it out of release builds.

import type { Call, Purchase, Store } from "./types.js";
import { isFields } from "./wire.js";

/** An answer other than 2xx. Like an SDK's error, it carries the server's `details`. */
export class HttpError extends Error {
  override readonly name = "HttpError";

  constructor(
    readonly status: number,
    message: string,
    readonly details?: unknown,
  ) {
    super(`HTTP ${status}: ${message}`);
  }
}

// As long as Firebase's SDK waits.
const timeoutMs = 70_000;

async function request(url: string, body?: object, idToken?: string | null): Promise<unknown> {
  const abort = new AbortController();
  const timer = setTimeout(() => abort.abort(), timeoutMs);
  try {
    const response = await fetch(url, {
      signal: abort.signal,
      headers: {
        "Content-Type": "application/json",
        ...(idToken ? { Authorization: `Bearer ${idToken}` } : {}),
      },
      ...(body ? { method: "POST", body: JSON.stringify(body) } : {}),
    });
    if (response.ok) return await response.json();
    const answer: unknown = await response.json().catch(() => null);
    const error = isFields(answer) && isFields(answer.error) ? answer.error : {};
    throw new HttpError(response.status, String(error.message ?? url), error.details);
  } finally {
    clearTimeout(timer);
  }
}

function join(baseUrl: string, path: string): string {
  return `${baseUrl.replace(/\/$/, "")}/${path}`;
}

/** Calls functions over plain HTTP, where Firebase's iOS SDK would send no token. */
export function httpCall(baseUrl: string, idToken: () => Promise<string | null>): Call {
  return async (name, data) => {
    const answer = await request(join(baseUrl, name), { data }, await idToken());
    return isFields(answer) ? answer.result : undefined;
  };
}

/** A purchase in the sandbox. It is its own handle. */
export interface FakePurchase extends Purchase {
  readonly id: string;
  readonly state: string;
  readonly finished: boolean;
}

export interface BuyOptions {
  readonly accountToken?: string;
  readonly quantity?: number;
  readonly promo?: boolean;
  readonly pending?: boolean;
  readonly test?: boolean;
  readonly trial?: boolean;
}

/** Stands in for the store plugin on one device. */
export class FakeStore {
  constructor(
    private readonly baseUrl: string,
    private readonly store: Store,
    private readonly device: string,
  ) {}

  /** An ID token that a sandbox without the Auth emulator accepts. */
  async idToken(uid: string): Promise<string> {
    return ((await this.control("token", { uid })) as { idToken: string }).idToken;
  }

  async buy(productId: string, options: BuyOptions = {}): Promise<FakePurchase> {
    const { store, device } = this;
    return readPurchase(await this.control("buy", { ...options, store, device, productId }));
  }

  /** What a store hands the app at launch. */
  async unfinished(): Promise<FakePurchase[]> {
    const queue = await this.control(`queue?device=${encodeURIComponent(this.device)}`);
    const purchases = (queue as { purchases: unknown[] }).purchases.map(readPurchase);
    return purchases.filter(({ store }) => store === this.store);
  }

  readonly finish = async ({ id }: FakePurchase): Promise<void> => {
    await this.control("finish", { id });
  };

  /** Any of the sandbox's controls, such as `settle` or `refund`. With no body it is a GET. */
  control(name: string, body?: object): Promise<unknown> {
    return request(join(this.baseUrl, `sandbox/${name}`), body);
  }
}

function readPurchase(json: unknown): FakePurchase {
  const purchase = json as FakePurchase & { app: string };
  return { ...purchase, packageName: purchase.store === "google_play" ? purchase.app : undefined };
}
