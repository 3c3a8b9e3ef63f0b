import assert from "node:assert/strict";
import { type TestContext, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { CoinServer, UnpaidError } from "@coinledger/client/server";
import { ledger, newUid, url } from "./sandbox.js";

const coins = new CoinServer({ url });
const never = () => assert.fail("the work ran");

/** A reservation of 30, for a new player who has 100. */
async function reservation() {
  const uid = newUid();
  await coins.grant({ uid, idempotencyKey: "start", reason: "Welcome", amount: 100 });
  return { uid, idempotencyKey: "message", reason: "Chat", amount: 30, reserveSeconds: 60 };
}

/** Breaks the first requests to a function, before they arrive or after they have taken effect. */
function lose(t: TestContext, name: string, count: number, what: "request" | "answer"): void {
  const send = fetch;
  let lost = 0;
  t.mock.method(globalThis, "fetch", async (to: string, init: RequestInit) => {
    if (!String(to).endsWith(name) || lost++ >= count) return send(to, init);
    if (what === "answer") await send(to, init);
    throw new Error("connection reset");
  });
}

test("reserve settles for what the work returns, and read shows the coins meanwhile", async () => {
  const charge = await reservation();
  const result = await coins.reserve(charge, async ({ settleBy }) => {
    assert.ok(Date.parse(settleBy ?? "") > 0);
    const { balances, reserved } = await coins.read(charge.uid);
    assert.deepEqual([balances.coins, reserved?.coins], [70, 30]);
    return { value: "hello", amount: 12 };
  });
  assert.deepEqual([result.value, result.charged.coins, result.balances.coins], ["hello", 12, 88]);
  assert.deepEqual(await ledger(charge.uid), [100, -30, 18]);
});

test("work that throws, or returns the wrong thing, costs nothing and closes its key", async () => {
  for (const [work, error] of [
    [() => Promise.reject(new Error("the model is down")), /the model is down/],
    [() => "bare text" as never, /must return/],
  ] as const) {
    const charge = await reservation();
    await assert.rejects(coins.reserve(charge, work), error);
    await assert.rejects(coins.reserve(charge, never), { reason: "already_reversed" });
    assert.deepEqual(await ledger(charge.uid), [100, -30, 30]);
  }
});

test("one payment never buys the work twice, even when a request is lost", async (t) => {
  const charge = await reservation();
  await coins.reserve(charge, async () => {
    await assert.rejects(coins.reserve(charge, never), { reason: "already_started" });
    return { value: 1 };
  });
  lose(t, "chargeCoins", 1, "request");
  await assert.rejects(coins.reserve(charge, never), { reason: "already_started" });
  assert.deepEqual(await ledger(charge.uid), [100, -30]);
});

test("lost answers don't stop work that is paid for", async (t) => {
  for (const [name, count] of [
    ["chargeCoins", 1],
    ["settleCharge", 3],
  ] as const) {
    const charge = await reservation();
    lose(t, name, count, "answer");
    assert.equal((await coins.reserve(charge, () => ({ value: 7, amount: 10 }))).value, 7);
    assert.deepEqual(await ledger(charge.uid), [100, -30, 20]);
    t.mock.restoreAll();
  }
});

test("work that can't be paid for is never returned as a success", async (t) => {
  const unpaid = async (
    reason: string,
    amount: number,
    meanwhile: (key: { uid: string; idempotencyKey: string }) => unknown,
    reserveSeconds = 60,
  ) => {
    const charge = { ...(await reservation()), reserveSeconds };
    const attempt = coins.reserve(charge, async () => {
      await meanwhile({ uid: charge.uid, idempotencyKey: charge.idempotencyKey });
      return { value: "goods", amount };
    });
    await assert.rejects(attempt, UnpaidError);
    await assert.rejects(attempt, { reason, value: "goods", released: true });
    assert.deepEqual(await ledger(charge.uid), [100, -30, 30]);
  };
  await unpaid("expired", 10, () => sleep(1100), 1);
  await unpaid("already_settled", 10, (key) => coins.settle({ ...key, amount: 0 }));
  await unpaid("invalid_request", 31, () => undefined);
  await unpaid("invalid_request", Number.NaN, () => undefined);
  await unpaid("no_answer", 10, () => lose(t, "settleCharge", 3, "request"));
});

test("a grant's unlocks can end", async () => {
  const grant = { uid: newUid(), idempotencyKey: "trial", reason: "Trial", unlocks: ["pass"] };
  await assert.rejects(coins.grant({ ...grant, unlocksUntil: new Date("soon") }), RangeError);
  await coins.grant({ ...grant, unlocksUntil: new Date("2098-01-01T00:00:00Z") });
  const { entitlements } = await coins.read(grant.uid, { include: ["entitlements"] });
  assert.deepEqual(entitlements, { pass: { expiresAt: "2098-01-01T00:00:00Z" } });
});
