// Runs the recipes of docs/servers.md as they are written there.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { type CoinEvent, CoinServer, readEvent } from "@coinledger/client/server";
import { callAs, ledger, newUid, sandbox, url } from "./sandbox.js";

const coins = new CoinServer({ url });
const guide = readFileSync(new URL("../../../../docs/servers.md", import.meta.url), "utf8");
Object.assign(process.env, { COINLEDGER_URL: url, GCLOUD_PROJECT: "demo-coinledger" });

/** Writes a module beside this file, and imports it. */
function load(name: string, source: string) {
  const file = new URL(name, import.meta.url);
  writeFileSync(file, source);
  return import(file.href);
}

/** Imports the code block whose first line is a comment with this name. */
function recipe(name: string) {
  const block = guide.split("```js\n").find((text) => text.startsWith(`// ${name}\n`));
  return load(name, block?.split("```")[0] ?? assert.fail(`the guide has no ${name}`));
}

// The studio's own code, which the recipes import.
const game = await load(
  "game.js",
  `export const flagged = new Map();
  export const flagForReview = async (id, details) => flagged.set(id, details);
  export async function askModel(prompt) {
    if (prompt === "fail") throw new Error("the model is down");
    return { text: "echo " + prompt, tokens: 250 };
  }`,
);

async function eventsOf(uid: string): Promise<CoinEvent[]> {
  const { events } = (await sandbox.control("events")) as { events: CoinEvent[] };
  return events.filter((event) => event.uid === uid);
}

const encode = (event: unknown) => ({
  data: Buffer.from(JSON.stringify(event)).toString("base64"),
});

test("the recipe meters an AI call", async () => {
  const { reply } = await recipe("chat.js");
  const uid = newUid();
  await assert.rejects(reply(uid, "m1", "hi"), { reason: "insufficient_funds" });
  await coins.grant({ uid, idempotencyKey: "start", reason: "Welcome", amount: 50 });
  assert.deepEqual(await reply(uid, "m1", "hi"), { text: "echo hi", coins: 47 });
  await assert.rejects(reply(uid, "m1", "hi"), { reason: "already_started" });
  await assert.rejects(reply(uid, "m2", "fail"), /the model is down/);
  assert.deepEqual(await ledger(uid), [50, -20, 17, -20, 20]);
});

test("the recipe reacts once to a purchase and to its refund, with retries on", async () => {
  const { onCoinEvent } = await recipe("events.js");
  assert.equal(onCoinEvent.__endpoint.eventTrigger.retry, true);
  assert.equal(onCoinEvent.__endpoint.eventTrigger.eventFilters.topic, "coinledger-events");

  const uid = newUid();
  const order = { store: "google_play", productId: "coins_100" };
  const purchase = (await sandbox.control("buy", { ...order, uid })) as Record<string, string>;
  await callAs(uid)("verifyReceipt", { ...order, receipt: purchase.receipt });
  await sandbox.control("notifications", { mode: "deliver" });
  await sandbox.control("refund", { id: purchase.id });

  const events = await eventsOf(uid);
  assert.deepEqual(
    events.map(({ type }) => type),
    ["purchase", "refund"],
  );
  const deliver = (event: CoinEvent) => onCoinEvent({ data: { message: encode(event) } });
  for (const event of [...events, ...events].reverse()) await deliver(event);
  for (const event of await eventsOf(uid)) await deliver(event); // its own grant is an event too
  assert.deepEqual(await ledger(uid), [100, -100, 10]);
  assert.deepEqual([...game.flagged.keys()], [events[1]?.id]);
});

test("readEvent takes base64 or bytes, and nothing but an event", async () => {
  const uid = newUid();
  await coins.grant({ uid, idempotencyKey: "gift", reason: "お詫び 🎁", amount: 5 });
  const [event] = await eventsOf(uid);
  const read = readEvent(encode(event));
  assert.equal(read.type === "grant" && read.reason, "お詫び 🎁");
  assert.deepEqual(readEvent({ data: Buffer.from(JSON.stringify(event)) }), event);
  for (const stranger of [encode({ id: 1 }), { data: "%%" }, undefined as never]) {
    assert.throws(() => readEvent(stranger), /not a Pub\/Sub message/);
  }
});
