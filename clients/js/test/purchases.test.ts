import assert from "node:assert/strict";
import { test } from "node:test";
import { httpCall } from "@coinledger/client/sandbox";
import { never, Phone, quickly, serve, strangers, until } from "./phone.js";

for (const store of ["google_play", "app_store"] as const) {
  test(`${store}: 20 deliveries at once are sent, credited and finished once`, async (t) => {
    const phone = new Phone(t, store);
    const app = await phone.launch();
    await phone.store.control("notifications", { mode: "drop" });
    const p = await phone.store.buy("coins_500", { accountToken: await app.accountToken() });
    await Promise.all(Array.from({ length: 20 }, () => app.deliver(p, p)));
    assert.deepEqual(phone.calls, ["getWallet", "verifyReceipt"]);
    assert.deepEqual(
      phone.purchases.map((u) => u.credited),
      [{ coins: 550 }],
    );
    assert.deepEqual(await phone.ledger(), [550]);
    assert.deepEqual([phone.finishes, await phone.queued()], [1, 0]);
    assert.ok(!phone.holds(p.receipt));
  });
}

test("a poisoned receipt is sent once over ten launches, and once more for its owner", async (t) => {
  const phone = new Phone(t);
  const p = await phone.buy("coins_100");
  phone.user = phone.bob;
  const before = await phone.storeCalls();
  for (let i = 0; i < 10; i++) await phone.launch();
  assert.equal(phone.sent("verifyReceipt"), 1);
  assert.equal((await phone.storeCalls()) - before, 1);
  assert.equal(phone.shown, "needsSupport ownership_mismatch");
  assert.equal(phone.purchases.filter((u) => !u.repeated).length, 1);
  assert.deepEqual([phone.finishes, await phone.queued()], [0, 1]);
  assert.ok(!phone.holds(p.receipt));

  const app = await phone.launch();
  phone.user = phone.alice;
  await app.resume();
  assert.deepEqual([phone.sent("verifyReceipt"), phone.shown], [2, "credited"]);
  assert.deepEqual([await phone.ledger(), await phone.ledger(phone.bob)], [[100], []]);
});

test("a JWS signed anew is the same purchase, until the answers are forgotten", async (t) => {
  const phone = new Phone(t, "app_store");
  const p = await phone.buy("coins_100");
  for (let i = 0; i < 10; i++) await phone.start().deliver({ ...p, receipt: `a.b.${i}` }, p);
  assert.deepEqual([phone.sent("verifyReceipt"), phone.shown], [1, "needsSupport invalid_receipt"]);
  await phone.start().forgetAnswers();
  await phone.launch();
  assert.deepEqual(await phone.ledger(), [100]);
});

test("an empty or StoreKit 1 receipt doesn't block the transaction's JWS", async (t) => {
  const phone = new Phone(t, "app_store");
  const p = await phone.buy("coins_100");
  await phone.start().deliver({ ...p, receipt: "" }, p);
  assert.deepEqual([phone.calls, phone.shown], [[], "pending no_receipt"]);
  await phone.start().deliver({ ...p, receipt: "MIIabc" }, p);
  assert.equal(phone.shown, "needsSupport invalid_receipt");
  await phone.launch();
  assert.deepEqual(await phone.ledger(), [100]);
});

test("a pending purchase is never finished early", async (t) => {
  const phone = new Phone(t);
  const { id } = await phone.buy("coins_100", { pending: true });
  for (let i = 0; i < 3; i++) await phone.launch();
  await phone.launch(quickly);
  await until(() => phone.sent("verifyReceipt") >= 6);
  assert.deepEqual([phone.shown, phone.finishes], ["pending pending", 0]);
  assert.deepEqual(phone.wallets.at(-1)?.pending, ["coins_100"]);
  assert.deepEqual(await phone.ledger(), []);
  await phone.store.control("settle", { id });
  await until(() => phone.finishes === 1);
  assert.deepEqual([phone.shown, await phone.ledger()], ["credited", [100]]);
});

test("a refunded purchase is declined and finished", async (t) => {
  const phone = new Phone(t, "app_store");
  await phone.store.control("refund", { id: (await phone.buy("coins_100")).id });
  await phone.launch();
  assert.deepEqual([phone.shown, await phone.queued()], ["declined refunded", 0]);
  assert.deepEqual(await phone.ledger(), []);
});

test("an Apple purchase that the server holds is finished, and needs support", async (t) => {
  const phone = new Phone(t, "app_store");
  await phone.buy("not_in_the_catalog");
  await phone.launch();
  assert.deepEqual([phone.shown, await phone.queued()], ["needsSupport unknown_product", 0]);
});

test("each Apple renewal is a purchase of its own", async (t) => {
  const phone = new Phone(t, "app_store");
  const { id } = await phone.buy("monthly_pass");
  await phone.launch();
  await phone.store.control("renew", { id });
  const app = await phone.launch();
  assert.deepEqual([await phone.ledger(), await phone.queued()], [[300, 300], 0]);
  const wallet = await app.getWallet(["entitlements", "prices", "history"]);
  assert.ok((wallet.entitlements.pass ?? 0) > new Date());
  assert.deepEqual([wallet.prices.hint, wallet.history.length], [10, 2]);
});

test("a bare 403 or 404, or any answer without the flags, finishes nothing", async (t) => {
  const phone = new Phone(t, "app_store");
  await phone.buy("coins_100");
  for (const [status, body] of strangers) {
    await phone.launch({ call: httpCall(await serve(t, status, body), async () => null) });
    assert.deepEqual([phone.purchases.pop()?.state, phone.finishes], ["pending", 0], body);
  }
  assert.deepEqual([await phone.ledger(), await phone.queued()], [[], 1]);
  await phone.launch();
  assert.deepEqual([await phone.ledger(), await phone.queued()], [[100], 0]);
});

test("a failed finish is made up for, without sending the receipt again", async (t) => {
  const phone = new Phone(t, "app_store");
  await phone.buy("coins_100");
  await phone.launch({ finish: () => Promise.reject(new Error("no store")) });
  assert.equal(await phone.queued(), 1);
  let tries = 0;
  await phone.launch({
    ...quickly,
    finish: (p) => (++tries < 3 ? Promise.reject(new Error("no store")) : phone.store.finish(p)),
  });
  await until(async () => (await phone.queued()) === 0);
  assert.deepEqual([phone.sent("verifyReceipt"), await phone.ledger()], [1, [100]]);
  assert.deepEqual(
    phone.purchases.map((u) => u.repeated),
    [false, true],
  );
});

test("a purchase that the plugin consumed survives a crash", async (t) => {
  const phone = new Phone(t);
  const p = await phone.buy("coins_100");
  await phone.store.finish(p);
  phone.network = () => never;
  void phone.start().deliver(p, p);
  await until(() => phone.sent("verifyReceipt") === 1);
  phone.network = (_, send) => send();
  await phone.launch();
  assert.deepEqual([await phone.ledger(), phone.holds(p.receipt)], [[100], false]);
});

test("a purchase waits for sign-in, across a launch", async (t) => {
  const phone = new Phone(t);
  const p = await phone.buy("coins_100");
  await phone.store.finish(p);
  phone.user = null;
  await phone.start().deliver(p, p);
  const app = await phone.launch();
  await assert.rejects(app.accountToken(), { reason: "signed_out" });
  assert.deepEqual([phone.calls, phone.shown], [[], "pending signed_out"]);
  phone.user = phone.alice;
  await app.resume();
  assert.deepEqual(await phone.ledger(), [100]);
});

test("an answer for another account isn't taken as this user's", async (t) => {
  const phone = new Phone(t);
  const p = await phone.buy("coins_100");
  phone.network = (_, send) => {
    phone.user = phone.bob;
    return send();
  };
  const switched = phone.start();
  assert.equal((await switched.deliver(p, p)).reason, "signed_out");
  phone.user = phone.alice;
  await assert.rejects(switched.accountToken(), { reason: "signed_out" });
  phone.user = phone.alice;
  phone.network = (_, send) => send();
  await switched.resume();
  assert.deepEqual([phone.shown, await phone.ledger()], ["credited", [100]]);
  const token = await switched.accountToken();
  phone.user = phone.bob;
  assert.notEqual(await switched.accountToken(), token);
});

test("a full or damaged disk, or a broken screen, doesn't stop a payment", async (t) => {
  const phone = new Phone(t, "app_store");
  await phone.buy("coins_100");
  phone.disk.set("coinledger.answers", '[{"id":');
  phone.diskFull = true;
  await phone.launch({ onPurchase: () => assert.fail("broken screen") });
  assert.deepEqual([await phone.ledger(), await phone.queued()], [[100], 0]);
  for (const text of ["damaged", "disk full", "broken screen"]) {
    assert.match(phone.errors.join(), new RegExp(text));
  }
});

test("storage is bounded, and keeps the newest", async (t) => {
  const phone = new Phone(t);
  const p = await phone.buy("coins_100");
  const details = { reason: "invalid_receipt", terminal: true, finish: false };
  const deliverMany = async (count: number, error: object): Promise<void> => {
    const app = phone.start({ call: () => Promise.reject(error) });
    for (let i = 0; i < count; i++) await app.deliver({ ...p, receipt: `r${count}-${i}` }, p);
  };
  await deliverMany(510, { details });
  await deliverMany(110, new Error("offline"));
  const length = (key: string): number => JSON.parse(phone.disk.get(key) ?? "").length;
  assert.deepEqual([length("coinledger.answers"), length("coinledger.receipts")], [500, 100]);
  assert.ok(phone.holds("r110-109"));
});

for (const [reason, hours] of [
  ["app_not_allowed", 25],
  ["invalid_request", -25],
] as const) {
  test(`${reason} keeps a consumed purchase, which is sent again a day away`, async (t) => {
    const phone = new Phone(t);
    const p = await phone.buy("coins_100");
    await phone.store.finish(p);
    const details = { reason, terminal: true, finish: false };
    await phone.start({ call: () => Promise.reject({ details }) }).deliver(p, p);
    const [answer] = JSON.parse(phone.disk.get("coinledger.answers") ?? "");
    const launchAfter = async (hours: number): Promise<void> => {
      const aged = { ...answer, at: answer.at - hours * 3_600_000 };
      phone.disk.set("coinledger.answers", JSON.stringify([aged]));
      await phone.launch();
    };
    await launchAfter(23);
    assert.deepEqual([phone.sent("verifyReceipt"), phone.shown], [0, `needsSupport ${reason}`]);
    await launchAfter(hours);
    assert.deepEqual([await phone.ledger(), phone.holds(p.receipt)], [[100], false]);
  });
}
