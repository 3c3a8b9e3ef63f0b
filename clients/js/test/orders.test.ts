import assert from "node:assert/strict";
import { test } from "node:test";
import { CoinServer } from "@coinledger/client/server";
import { newUid, url } from "./sandbox.js";

const coins = new CoinServer({ url });

test("an order gives paid coins once, and follows its refunds", async () => {
  const uid = newUid();
  const order = { store: "xsolla", orderId: uid, uid, productId: "coins_100" };
  const paid = async () => (await coins.read(uid)).paidBalances.coins;
  const price = { amount: "0.99", currency: "USD" };
  const first = await coins.recordOrder({ ...order, price, purchasedAt: new Date() });
  assert.deepEqual([first.credited.coins, first.replayed], [100, false]);
  assert.equal((await coins.recordOrder(order)).replayed, true);
  assert.equal(await paid(), 100);

  await coins.refundOrder(order, 25);
  assert.equal(await paid(), 75);
  await coins.refundOrder(order);
  await assert.rejects(coins.recordOrder(order), { reason: "refunded" });
  assert.equal(await paid(), 0);
  await assert.rejects(coins.refundOrder(order, Number.NaN), RangeError);
  await assert.rejects(coins.refundOrder({ ...order, uid: newUid() }), {
    reason: "already_claimed",
  });
  await coins.refundOrder(order, 0);
  assert.equal(await paid(), 100);
});
