import assert from "node:assert/strict";
import { test } from "node:test";
import { httpCall } from "@coinledger/client/sandbox";
import { never, Phone, quickly, serve, strangers, until } from "./phone.js";

test("a crash between sending a spend and its answer charges once", async (t) => {
  const phone = new Phone(t);
  await phone.grant(100);
  phone.network = (_, send) => send().then(() => never);
  void phone.start().spend({ hint: 1 });
  await until(async () => (await phone.ledger()).length === 2);
  phone.network = (_, send) => send();
  await phone.launch();
  const app = await phone.launch();
  assert.deepEqual([phone.sent("spendCoins"), await phone.ledger()], [2, [100, -10]]);
  assert.deepEqual(
    phone.spends.map((u) => u.charged),
    [{ coins: 10 }],
  );

  await app.spend({ hint: 1 });
  assert.deepEqual(await phone.ledger(), [100, -10, -10]);
});

test("tapping again after a lost answer, or twice at once, is the same spend", async (t) => {
  const phone = new Phone(t);
  await phone.grant(500);
  phone.network = (_, send) => send().then(() => Promise.reject(new Error("timeout")));
  const lost = await phone.start().spend({ hint: 2, theme_noir: 1 });
  assert.deepEqual([lost.state, lost.reason], ["pending", "no_answer"]);
  phone.network = (_, send) => send();
  const app = phone.start();
  const taps = await Promise.all([1, 2].map(() => app.spend({ theme_noir: 1, hint: 2 })));
  for (const tap of taps) assert.deepEqual([tap.state, tap.key], ["charged", lost.key]);
  assert.deepEqual([phone.sent("spendCoins"), await phone.ledger()], [2, [500, -120]]);
});

test("a refused spend is dropped, and isn't charged after a top-up", async (t) => {
  const phone = new Phone(t);
  const app = phone.start();
  const poor = await app.spend({ theme_noir: 1 });
  assert.deepEqual(
    [poor.state, poor.reason, poor.details?.total],
    ["declined", "insufficient_funds", 100],
  );
  await phone.grant(100);
  assert.equal((await app.spend({ hint: 1 }, { expectedTotal: 5 })).reason, "price_changed");
  await phone.launch();
  assert.deepEqual([phone.sent("spendCoins"), await phone.ledger()], [2, [100]]);
});

test("a spend that can't be saved, or makes no sense, isn't sent", async (t) => {
  const phone = new Phone(t);
  const app = phone.start();
  await assert.rejects(app.spend({ hint: Number.NaN }), RangeError);
  phone.diskFull = true;
  await assert.rejects(app.spend({ hint: 1 }), /disk full/);
  phone.user = null;
  await assert.rejects(app.spend({ hint: 1 }), { reason: "signed_out" });
  assert.deepEqual(phone.calls, []);
});

test("a spend is kept until the app has taken its item", async (t) => {
  const phone = new Phone(t);
  await phone.grant(100);
  const keys: string[] = [];
  const onSpend = async ({ key }: { key: string }): Promise<void> => {
    if (keys.push(key) < 3) throw new Error("couldn't save the hint");
  };
  const { key } = await phone.start({ ...quickly, onSpend }).spend({ hint: 1 });
  await until(() => !phone.holds(key));
  assert.deepEqual(
    [keys, await phone.ledger()],
    [
      [key, key, key],
      [100, -10],
    ],
  );
});

test("an answer without the flags keeps a spend's key", async (t) => {
  const phone = new Phone(t);
  await phone.grant(100);
  for (const [status, body] of strangers) {
    const call = httpCall(await serve(t, status, body), async () => null);
    assert.equal((await phone.start({ call }).spend({ hint: 1 })).state, "pending", body);
  }
  await phone.launch();
  assert.equal(new Set(phone.spends.map((u) => u.key)).size, 1);
  assert.deepEqual(await phone.ledger(), [100, -10]);
});

test("an open spend waits for its own user", async (t) => {
  const phone = new Phone(t);
  await phone.grant(100);
  await phone.grant(100, phone.bob);
  const app = phone.start(quickly);
  const spend = app.spend({ hint: 1 });
  phone.user = phone.bob;
  assert.equal((await spend).reason, "signed_out");
  await app.resume();
  assert.deepEqual([phone.sent("spendCoins"), phone.spends], [0, []]);
  phone.user = phone.alice;
  await app.resume();
  assert.deepEqual([await phone.ledger(), await phone.ledger(phone.bob)], [[100, -10], [100]]);
});

test("a spend that leaves with another account's token charges nobody", async (t) => {
  const phone = new Phone(t);
  await phone.grant(100);
  await phone.grant(100, phone.bob);
  phone.network = (_, send) => {
    phone.user = phone.bob;
    return send();
  };
  assert.equal((await phone.start().spend({ hint: 1 })).state, "pending");
  assert.deepEqual([await phone.ledger(), await phone.ledger(phone.bob)], [[100], [100]]);
  phone.user = phone.alice;
  phone.network = (_, send) => send();
  await phone.launch();
  assert.deepEqual(await phone.ledger(), [100, -10]);
});

test("open spends are bounded by refusing new ones", async (t) => {
  const phone = new Phone(t);
  const app = phone.start({ call: () => Promise.reject(new Error("offline")) });
  for (let hint = 1; hint <= 50; hint++) await app.spend({ hint });
  await assert.rejects(app.spend({ hint: 51 }), /still waiting/);
  assert.equal((await app.spend({ hint: 1 })).key, phone.spends[0]?.key);
});

test("a declined spend is gone before the app hears of it", async (t) => {
  const phone = new Phone(t);
  const saved: boolean[] = [];
  const onSpend = ({ key }: { key: string }): void => {
    saved.push(phone.holds(key));
    throw new Error("broken screen");
  };
  const app = phone.start({ onSpend });
  assert.equal((await app.spend({ hint: 1 })).state, "declined");
  await phone.grant(100);
  await app.resume();
  await phone.launch();
  assert.deepEqual([saved, await phone.ledger()], [[false], [100]]);
});

test("a refused spend that can't be removed is still pending", async (t) => {
  const phone = new Phone(t);
  phone.network = (_, send) => {
    phone.diskFull = true;
    return send();
  };
  const { state, key } = await phone.start().spend({ hint: 1 });
  assert.deepEqual([state, phone.holds(key)], ["pending", true]);
});
