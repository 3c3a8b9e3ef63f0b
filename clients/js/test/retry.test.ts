import assert from "node:assert/strict";
import { type TestContext, test } from "node:test";
import { setImmediate as settle } from "node:timers/promises";
import { CoinClient, type Purchase } from "@coinledger/client";

const purchase: Purchase = { store: "google_play", productId: "coins_100", receipt: "token" };

/** A client on a hand-wound clock, whose every call fails. */
function failing(t: TestContext, error: object) {
  t.mock.timers.enable({ apis: ["setTimeout"] });
  const call = t.mock.fn((_name: string) => Promise.reject(error));
  const client = new CoinClient<null>({
    call,
    currentUser: () => "alice",
    finish: () => assert.fail("finished"),
    storage: { getItem: () => null, setItem: () => undefined },
  });
  const callsAfter = async (ms: number): Promise<number> => {
    t.mock.timers.tick(ms);
    await settle();
    return call.mock.callCount();
  };
  return { client, callsAfter };
}

test("the wait doubles up to five minutes, less a random share", async (t) => {
  const random = t.mock.method(Math, "random", () => 0);
  const { client, callsAfter } = failing(t, new Error("offline"));
  await client.deliver(purchase, null);
  random.mock.mockImplementation(() => 0.5);
  const waits = [500, 1500, 3000, 6000, 12e3, 24e3, 48e3, 96e3, 192e3, 225e3, 225e3];
  for (const [i, wait] of waits.entries()) {
    assert.deepEqual([await callsAfter(wait - 1), await callsAfter(1)], [i + 1, i + 2]);
  }
});

test("retryAfterMs holds, even against a new delivery", async (t) => {
  const details = { reason: "rate_limited", terminal: false, finish: false, retryAfterMs: 60_000 };
  const { client, callsAfter } = failing(t, { details });
  await client.deliver(purchase, null);
  await callsAfter(59_999);
  assert.equal((await client.deliver(purchase, null)).reason, "rate_limited");
  assert.deepEqual([await callsAfter(1), await callsAfter(1000)], [1, 2]);
});

test("the wallet, purchases and spends are retried until dispose", async (t) => {
  const { client, callsAfter } = failing(t, new Error("offline"));
  await Promise.all([client.resume(), client.deliver(purchase, null), client.spend({ hint: 1 })]);
  assert.equal(await callsAfter(1000), 6);
  client.dispose();
  await client.resume();
  assert.equal(await callsAfter(1e7), 6);
});
