import assert from "node:assert/strict";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { open } from "./harness.js";

const HOUR_MS = 60 * 60 * 1000;

/** The game's sale begins in 12 hours and lasts for two days. Its candy expires when the sale ends. */
const config = (await readFile(new URL("../testdata/economy.yaml", import.meta.url), "utf8"))
  .replaceAll("FROM", new Date(Date.now() + 12 * HOUR_MS).toISOString())
  .replaceAll("UNTIL", new Date(Date.now() + 60 * HOUR_MS).toISOString());

/** @param {import("node:test").TestContext} t */
async function openGame(t) {
  const folder = await mkdtemp(join(tmpdir(), "coinledger-"));
  t.after(() => rm(folder, { recursive: true }));
  await writeFile(join(folder, "game.yaml"), config);
  const game = await open(t, "--config", join(folder, "game.yaml"));
  return {
    ...game,
    /** @param {string} id */
    item: (id) => game.page.getByLabel("Item", { exact: true }).selectOption(id),
    /** @param {string} name */
    tile: (name) => game.page.getByRole("button", { name: `Buy ${name}`, exact: true }).innerText(),
    /** @param {string} button */
    async advance(button) {
      await game.tab("Server and clock");
      await game.press(button);
      await game.tab("Player");
    },
  };
}

test("the shop follows first bonuses, sales and limits as the clock moves", async (t) => {
  const { page, press, text, flags, holds, get, item, tile, advance, picture } = await openGame(t);
  assert.match(await tile("coins_100"), /First time: \+100 coins/);
  await press("Buy coins_100");
  await holds("alice", 200);
  assert.doesNotMatch(await tile("coins_100"), /First time|sale/);

  await advance("+1 day");
  assert.match(await tile("coins_100"), /100 coins · bonus: 50 coins\s+On sale until/);
  await item("gold_pack");
  assert.match(await text("item-note"), /Gives 1,000 gold · On sale until .*, usually 50 coins · 2 left until/);
  assert.equal(await page.locator("#items :checked").innerText(), "gold_pack · 25 coins");
  await press("20 at once, 20 keys");
  assert.match(await text("answers"), /2 of 20 · charged 25 coins · gave 1,000 gold/);
  assert.match(await text("item-note"), /0 left/);
  await press("Spend");
  assert.match(await flags(), /limit_reached/);
  await holds("alice", 150);
  await press("Buy starter");
  assert.match(await text("currencies"), /3 booster\s+0 candy\s+7,000 gold/);
  assert.equal((await get("wallet?uid=alice")).balances.gold.free, 7000);
  await picture("economy");
  await page.setViewportSize({ width: 390, height: 800 });
  await picture("economy-phone", true);

  await advance("+1 week");
  assert.doesNotMatch(await tile("coins_100"), /sale/);
  assert.match(await text("item-note"), /^Gives 1,000 gold · 2 left/);
});

test("a plan, a country and a price reach the store, and the server charges for its own item", async (t) => {
  const { page, press, tab, text, holds, get, item, tile } = await openGame(t);
  await page.getByLabel("Country").fill("KR");
  await page.getByLabel("Price", { exact: true }).fill("12000");
  assert.match(await tile("monthly_pass (yearly)"), /3,600 coins a period/);
  await press("Buy monthly_pass (yearly)");
  await item("gacha");
  assert.match(await text("item-note"), /Server only/);
  await press("20 at once, one key");
  await holds("alice", 3300);
  assert.equal((await get("wallet?uid=alice")).entries[0].kind, "charge");
  await tab("Store");
  assert.match(await text("orders"), /yearly · 12000 KRW in KR/);
});

test("granted coins expire by the clock, and cleanupExpired writes their entry", async (t) => {
  const { page, press, tab, text, get, picture } = await openGame(t);
  await tab("Server and clock");
  await page.getByLabel("Days until expiry").fill("1");
  await press("Grant");
  await page.getByLabel("Days until expiry").fill("");
  await page.getByLabel("Currency", { exact: true }).selectOption("candy");
  await press("Grant");
  assert.match(await text("expiring"), /100 coins will expire at .*\n100 candy will expire at/);

  await page.getByLabel("Time in UTC").fill(new Date(Date.now() + 30 * HOUR_MS).toISOString().slice(0, 16));
  await press("Go there");
  assert.equal(await text("balance"), "0");
  assert.doesNotMatch(await text("expiring"), /coins will expire/);
  await picture("clock");
  await press("+1 week");
  await press("Run cleanupExpired");
  const { balances, entries } = await get("wallet?uid=alice");
  assert.deepEqual([balances.coins.free, balances.candy.free, entries[0].kind], [0, 0, "expiry"]);
  assert.equal(await text("expiring"), "");
});

test("the page shows names, timers, locks, rentals and reservations", async (t) => {
  const { page, post, press, text, flags, holds, get, item, tile, advance, picture } = await openGame(t);
  const release = new Date(Date.now() + 12 * HOUR_MS).toISOString();
  await post("/publishCatalog", { data: { catalog: `
currencies: {lives: {refill: {amount: 1, every: 45m, upTo: 5}}}
products: {vip_30: {name: <b>VIP</b>, paid: 300, entitlement: vip, lasts: 30d}}
items:
  level: {price: {lives: 2}, repeatable: true}
  daily: {price: 0, gives: 20, repeatable: true, requires: vip, limit: {count: 1, per: day}}
  ep12_rent: {name: Episode 12, price: 1, entitlement: ep12, lasts: 72h, from: "${release}"}` } });
  await item("level");
  await press("Spend");
  assert.match(await text("expiring"), /lives: \+1 at .*, full at/);
  await item("daily");
  assert.match(await text("item-note"), /^Locked: requires vip/);
  assert.match(await tile("vip_30"), /<b>VIP<\/b> · 300 coins · 30d of vip/);
  await press("Buy vip_30");
  assert.doesNotMatch(await text("item-note"), /Locked/);
  await item("ep12_rent");
  assert.equal(await page.locator("#items :checked").innerText(), "ep12_rent · Episode 12 · 1 coins · locked");
  await press("Spend");
  assert.match(await flags(), /not_available/);

  await post("/chargeCoins", { data: { uid: "alice", idempotencyKey: "k", reason: "A reply", amount: 40, reserveSeconds: 7200 } });
  await advance("+1 hour");
  assert.match(await text("currencies"), /4 lives/);
  assert.match(await text("expiring"), /40 coins reserved/);
  assert.equal((await get("wallet?uid=alice")).balances.lives.free, 3);
  await picture("time");
  await advance("+1 day");
  assert.equal(await text("balance"), "300");
  assert.equal(await text("expiring"), "lives: full, and refills below 5");
  assert.equal(await text("item-note"), "Rents 72h of ep12");
  await press("Spend");
  await holds("alice", 299);
  assert.match(await text("entitlements"), /ep12 to .* UTC/);
});

test("the page follows a published catalog, and a long one can be searched", async (t) => {
  const { page, idle, post, press, holds, item } = await openGame(t);
  await press("Buy coins_100");
  const episodes = Array.from({ length: 300 }, (_, i) => `  episode_${i}: {price: 7}\n`).join("");
  await post("/publishCatalog", { data: { catalog: config.replace("\nitems:\n", `\nitems:\n${episodes}`) } });
  await page.getByLabel("whose id contains").fill("episode_299");
  await idle();
  await item("episode_299");
  await press("Spend");
  await holds("alice", 193);
});

test("every quick click moves the clock, and a purchase at its usual price isn't called a sale", async (t) => {
  const { page, press, tab, idle, text, get } = await openGame(t);
  await press("Buy coins_100");
  assert.match(await text("ledger"), /purchase/);
  assert.doesNotMatch(await text("ledger"), /sale/);
  await tab("Server and clock");
  const before = Date.parse((await get("state?brief")).now);
  await page.getByRole("button", { name: "+1 hour" }).click({ clickCount: 3 });
  await idle();
  assert.equal(Math.round((Date.parse((await get("state?brief")).now) - before) / HOUR_MS), 3);
});
