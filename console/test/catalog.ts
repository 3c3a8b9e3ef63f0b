// The catalog's editor, as a designer works with it. What was published is judged by what a player is charged.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { type TestContext, test } from "node:test";
import { shows, signedIn, year } from "./harness";

async function designer(t: TestContext, config?: string) {
  const s = await signedIn(t, "1000", config);
  const inForce = async () => (await s.server("publishCatalog", { action: "show" })).catalog;
  const draft = s.page.getByRole("region", { name: "Draft" });
  return {
    ...s,
    draft,
    inForce,
    async price(itemId: string) {
      return (await s.call("alice", "getWallet", { include: ["prices"], ids: [itemId] })).prices[itemId];
    },
    async setPrice(itemId: string, coins: string) {
      await s.open(`catalog/items/${itemId}`);
      await shows(s.page.locator("h1"), itemId);
      await s.fill({ "Price in coins": coins });
      await s.press("Save to the draft");
      await shows(s.main, /Saved/);
    },
    async publish(reason: string, version: number) {
      await s.open("catalog/review");
      await s.fill({ Reason: reason });
      await s.press(/^Publish \d+ change/);
      await shows(s.main, `Version ${version} is in force`);
    },
    async colleagueSets(change: (items: Record<string, { price: number; paidOnly?: boolean }>) => void) {
      const catalog = await inForce();
      change(catalog.items);
      await s.colleague("adminCatalog", { catalog: JSON.stringify(catalog), reason: "a colleague's change" });
    },
    upload: (text: string | Buffer) =>
      s.page
        .getByLabel("Upload a CSV")
        .setInputFiles({ name: "items.csv", mimeType: "text/csv", buffer: Buffer.from(text) }),
    async download() {
      const [download] = await Promise.all([s.page.waitForEvent("download"), s.press("Download as CSV")]);
      return readFile(await download.path());
    },
    /** Inspects the page at a desktop's size and at a phone's. */
    async inspectBoth(name: string) {
      await s.page.setViewportSize({ width: 320, height: 667 });
      await s.inspect(`${name}-phone`);
      await s.page.setViewportSize({ width: 1280, height: 900 });
      await s.inspect(`${name}-desktop`);
    },
  };
}

test("a designer changes a price, sees mistakes beside their field, publishes, and goes back", async (t) => {
  const s = await designer(t);
  await s.follow("Catalog");
  await s.fill({ "Find items": "HIN" });
  await s.follow("hint");
  const priceField = s.page.locator(".field", { has: s.page.getByLabel("Price in coins") });
  await s.fill({ "Price in coins": "1,2" });
  await s.press("Save to the draft");
  await shows(priceField, "Write a whole number");
  await s.fill({ "Price in coins": "2000000000" });
  await s.press("Save to the draft");
  await shows(priceField, "can't be 2000000000");
  await s.inspectBoth("item");

  await s.setPrice("hint", "12");
  await s.page.reload();
  await shows(s.draft, "Your draft has 1 change. It is ready to publish.");
  assert.equal(await s.price("hint"), 10);
  await s.open("catalog/products/coins_100");
  await s.press("Remove this product");
  await s.follow("Review and publish…");
  await shows(s.main, /Item hint.*Price10 coins12 coins.*Warning: product coins_100 disappears/);
  await s.inspectBoth("review");
  await s.press("Undo: Product coins_100");
  await s.publish("spring prices", 1);
  assert.equal(await s.price("hint"), 12);
  await shows(s.main, /Version 1 by support@example.comspring prices/);
  assert.equal(await s.draft.count(), 0);
  await s.inspectBoth("history");
  await s.follow("Version 1");
  await shows(s.main, /Item hint.*Price10 coins12 coins/);

  await s.follow("History");
  await s.follow("Go back to version 0…");
  await shows(s.main, /Price12 coins10 coins/);
  await s.press("Go back to version 0");
  await shows(s.main, "Version 2 is in force");
  assert.equal(await s.price("hint"), 10);
});

test("ten episodes come from a spreadsheet, and a download goes back in unchanged", async (t) => {
  const s = await designer(t);
  await s.open("catalog");
  await s.upload("id,prise\nep1,3\n");
  await shows(s.page.getByRole("alert"), 'the column "prise" is unknown');
  const episodes = Array.from(
    { length: 10 },
    (_, i) => `ep${i + 1};${i < 3 ? 0 : "1.200"};第${i + 1}話;${year}/3/${i + 1} 9:00`,
  );
  const odd = ["'=1+1;1;<b>bold</b>;", "<b>;1;'=2+2;"];
  await s.upload(`\ufeffSeason 2;;;\r\nID;Price;Name;From\r\n${[...episodes, ...odd].join("\r\n")}\r\n;;;\r\n`);
  await shows(s.main, "added 12 items to your draft, and changed 0");
  await shows(s.draft, "ready to publish");
  await shows(s.page.locator(".entries .id"), "<b>");
  await s.inspectBoth("items");
  await shows(s.page.locator(".entries li"), /=1\+1 NewName <b>bold<\/b>/);
  await s.publish("season 2", 1);
  const { items } = await s.inForce();
  assert.deepEqual(
    [items["<b>"].name, items.ep2],
    ["=2+2", { name: "第2話", price: {}, from: `${year}-03-02T00:00:00Z` }],
  );
  await s.control("clock", { to: `${year}-04-01T00:00:00Z` });
  assert.deepEqual(
    [await s.price("ep3"), await s.price("ep10"), await s.price("=1+1"), await s.price("hint")],
    [0, 1200, 1, 10],
  );

  await s.follow("Items");
  const file = await s.download();
  assert.match(file.toString(), /^\ufeffid,.*price,price.booster,price.gold,.*\r\n'=1\+1,/s);
  assert.match(file.toString(), /\r\n<b>,'=2\+2,/);
  await s.upload(file);
  await shows(s.main, "added 0 items to your draft, and changed 0");
});

test("a sale is scheduled in the catalog's time zone, and starts with the clock", async (t) => {
  const s = await designer(t);
  await s.control("clock", { to: `${year}-03-01T00:00:00Z` });
  await s.open("catalog/sales");
  await s.follow("Schedule a sale");
  await s.fill({ From: `${year}-03-03T09:00`, Until: `${year}-03-02T09:00`, "Item to add": "story_manor" });
  await s.page.keyboard.press("Enter");
  await s.fill({ "Product to add": "coins_500" });
  await s.press("Add product");
  await shows(s.main, /BonusWas 50 coins and becomes.*PriceWas 280 coins and becomes/);
  await s.fill({ "story_manor Price in coins": "140", "coins_500 Bonus in coins": "250" });
  await s.press("Save to the draft");
  await shows(s.page.locator(".field", { has: s.page.getByLabel("Until") }), "is not after from");
  await s.fill({ Until: `${year}-03-06T00:00` });
  await s.press("Save to the draft");
  await shows(s.draft, "Your draft has 1 change. It is ready to publish.");
  await s.inspectBoth("sale");
  await s.follow("Review and publish…");
  await shows(s.main, /story_manor: price280 coins140 coins/);
  await s.publish("weekend sale", 1);

  await s.follow("Sales");
  await shows(s.page.getByRole("region", { name: "Coming" }), /3 Mar \d+, 09:00 until .*6 Mar \d+, 00:00/);
  const days = s.page.locator(".calendar td:has(a) time");
  assert.deepEqual(await days.allInnerTexts(), ["3", "4", "5"]);
  await s.inspectBoth("sales");
  await s.control("clock", { to: `${year}-03-02T23:59:00Z` });
  assert.equal(await s.price("story_manor"), 280);
  await s.control("clock", { to: `${year}-03-03T00:00:00Z` });
  assert.equal(await s.price("story_manor"), 140);
  await s.follow("Sales");
  await shows(s.page.getByRole("region", { name: "Running" }), "price was 280 coins, becomes 140 coins");
});

test("a colleague's newer version is never overwritten", async (t) => {
  const s = await designer(t);
  await s.setPrice("hint", "12");
  await s.setPrice("story_manor", "300");
  await s.follow("Review and publish…");
  await shows(s.draft, "2 changes. It is ready to publish.");
  await s.fill({ Reason: "mine" });
  // The colleague publishes while this publication is on its way.
  await s.page.route("**/adminCatalog", async (route) => {
    if (route.request().postDataJSON().data.reason === "mine") {
      await s.colleagueSets((items) => {
        Object.assign(items, {
          hint: { ...items.hint, price: 15 },
          story_manor: { price: 280, paidOnly: true },
          ep1: { price: 3 },
        });
      });
    }
    await route.continue();
  });
  await s.press("Publish 2 changes");
  await shows(s.page.getByRole("alert"), "Nothing was published.");
  await shows(
    s.page.getByRole("region", { name: "A colleague has changed these too" }),
    /Item hint.*Price15 coins12 coins/,
  );
  assert.ok(await s.button("Publish 2 changes").isDisabled());
  assert.equal(await s.price("hint"), 15);
  await s.inspect("clash");

  await s.press("Use mine");
  await s.publish("after talking", 2);
  const { hint, story_manor, ep1 } = (await s.inForce()).items;
  assert.deepEqual(
    [hint.price, story_manor, ep1],
    [{ coins: 12 }, { price: { coins: 300 }, paidOnly: true }, { price: { coins: 3 } }],
  );
});

test("a new currency and a product's plan are made in forms", async (t) => {
  const s = await designer(t);
  await s.open("catalog/currencies");
  await s.follow("New currency");
  await s.fill({ Id: "lives", Amount: "1", Every: "30m" });
  await s.press("Save to the draft");
  await shows(s.page.locator(".field", { has: s.page.getByLabel("Up to") }), "Fill this in.");
  await s.fill({ "Up to": "5" });
  await s.press("Save to the draft");
  await shows(s.page.locator("h1"), "Currency lives");
  await s.open("catalog/products/monthly_pass");
  await s.fill({ "Plan to add": "yearly" });
  await s.press("Add plan");
  await s.page.getByLabel("Add a currency to yearly Bonus").selectOption("lives");
  assert.equal(await s.page.getByLabel("Stripe price").count(), 0, "this project doesn't sell with Stripe");
  await s.fill({ "yearly Paid in coins": "3600", "yearly Bonus in lives": "5" });
  await s.press("Save to the draft");
  await shows(s.draft, "2 changes. It is ready to publish.");
  await s.inspectBoth("product");
  await s.publish("lives", 1);
  const { currencies, products } = await s.inForce();
  assert.deepEqual(currencies.lives, { refill: { amount: 1, every: "30m", upTo: 5 } });
  assert.deepEqual(products.monthly_pass.plans, { yearly: { paid: { coins: 3600 }, bonus: { lives: 5 } } });
});

test("rentals, requirements, dates and shared limits go from a form to a spreadsheet and back", async (t) => {
  const s = await designer(t, "test/elsewhere.yaml");
  await s.open("catalog/products/coins_100");
  await s.fill({ Name: "Pass", Entitlement: "vip", Lasts: "30d", "Stripe price": "price_2Example" });
  await s.press("Save to the draft");
  await shows(s.draft, "1 change. It is ready to publish.");
  await s.inspectBoth("pass");
  await s.follow("Items");
  await s.follow("New item");
  await s.fill({ Id: "rent", Name: '-50%, "noir"', "Price in coins": "3", Entitlement: "ep1", Lasts: "3 days" });
  await s.fill({ Requires: "vip", From: `${year}-03-01T09:00`, Until: `${year}-04-01T00:00` });
  await s.fill({ Count: "2", Per: "23h", Group: "rentals" });
  await s.page.getByLabel("Repeatable").check();
  await s.press("Save to the draft");
  await shows(s.page.locator(".field:has(.problem)", { has: s.page.getByLabel("Lasts") }), /./);
  await s.inspectBoth("rental");
  await s.fill({ Lasts: "72h" });
  await s.press("Save to the draft");
  await shows(s.draft, "2 changes. It is ready to publish.");
  await s.publish("rentals", 1);
  const { items, products } = await s.inForce();
  assert.deepEqual([products.coins_100.lasts, products.coins_100.stripePrice], ["30d", "price_2Example"]);
  const { lasts, ...rest } = items.rent;
  assert.match(lasts, /^(72h|3d)$/);
  assert.deepEqual(rest, {
    name: '-50%, "noir"',
    price: { coins: 3 },
    repeatable: true,
    entitlement: "ep1",
    requires: "vip",
    from: `${year}-03-01T09:00:00Z`,
    until: `${year}-04-01T00:00:00Z`,
    limit: { count: 2, per: "23h", group: "rentals" },
  });

  await s.follow("Items");
  const file = (await s.download()).toString();
  await s.upload(file + file.split("\r\n")[1]?.replace("rent,", "copy,"));
  await shows(s.main, "added 1 item to your draft, and changed 0");
  await s.publish("a copy", 2);
  assert.deepEqual((await s.inForce()).items.copy, items.rent);
});

test("an operator without the claim can only look, and 50,000 items stay searchable", async (t) => {
  const s = await designer(t);
  await s.colleagueSets((items) => {
    for (let i = Object.keys(items).length; i < 50_000; i++) items[`ep${i}`] = { price: i };
  });
  await s.press("Sign out");
  await s.page.getByLabel("May publish the catalog").uncheck();
  await s.press("Sign in");
  await s.follow("Catalog");
  await shows(s.main, "50,000 of 50,000");
  assert.equal(await s.page.locator(".entries > li").count(), 100);
  assert.equal(await s.page.getByText(/New item|Upload/).count(), 0);
  await s.fill({ "Find items": "ep49999" });
  await s.follow("ep49999");
  assert.equal(await s.page.getByLabel("Price in coins").inputValue(), "49999");
  assert.ok(await s.page.getByLabel("Price in coins").isDisabled());
});
