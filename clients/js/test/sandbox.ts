import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import type { Call } from "@coinledger/client";
import { FakeStore, httpCall } from "@coinledger/client/sandbox";

export const url = process.env.COINLEDGER_SANDBOX ?? assert.fail("run the tests with check.sh");
export const sandbox = new FakeStore(url, "google_play", "controls");

export function newUid(): string {
  return `player-${randomUUID()}`;
}

export function callAs(uid: string | null): Call {
  return httpCall(url, async () => uid && sandbox.idToken(uid));
}

interface StoredWallet {
  balances: Record<string, { paid: number; free: number }>;
  entries: { id: string; paid: number; free: number }[] | null;
}

export async function storedWallet(uid: string): Promise<StoredWallet> {
  return (await sandbox.control(`wallet?uid=${uid}`)) as StoredWallet;
}

/** The change in each stored entry, oldest first. */
export async function ledger(uid: string): Promise<number[]> {
  const { entries } = await storedWallet(uid);
  return (entries ?? []).map(({ paid, free }) => paid + free).reverse();
}

/** Runs `use` with the URL of a loopback server. */
export async function withServer<T>(
  listener: RequestListener,
  use: (url: string) => Promise<T>,
): Promise<T> {
  const server = createServer(listener);
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  try {
    return await use(`http://127.0.0.1:${(server.address() as AddressInfo).port}`);
  } finally {
    server.close().closeAllConnections();
  }
}

export function always(status: number, body: string): RequestListener {
  return (_, response) => response.writeHead(status).end(body);
}
