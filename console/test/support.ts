// Situations in which the console once misled support, or lost their place.

import assert from "node:assert/strict";
import { test } from "node:test";
import { loseAnswer, shows, signedIn, start, year } from "./harness";

test("a credit takes no pass from a buyer who has collected it meanwhile, and a move names the owner", async (t) => {
  const s = await signedIn(t);
  for (const [buyer, collects] of [
    ["ann", "after the dry run"],
    ["bea", "before the dry run"],
  ] as const) {
    const pass = await s.control("buy", { uid: buyer, store: "app_store", productId: "monthly_pass" });
    await s.open(`order/app_store/${pass.orderId}`);
    await s.press("Credit…");
    await s.fill({ To: "other", Reason: "ticket" });
    if (collects === "before the dry run") await s.call(buyer, "getWallet", {});
    await s.press("Preview");
    if (collects === "after the dry run") {
      await shows(s.dialog, "other gains pass");
      await s.call(buyer, "getWallet", {});
      await s.press("Credit 300 coins");
    }
    await shows(s.dialog.getByRole("alert"), /changed since the dry run|bea has it/);
    assert.deepEqual([await s.entitlements(buyer), await s.entitlements("other")], [["pass"], []]);
    await s.press("Cancel");
    // The button that opened the dialog is gone, and the focus stays where it was.
    await shows(s.page.locator("section:focus"), "This purchase was credited");
  }

  // The page still shows bea as the owner.
  const receiptId = await s.main.locator(".facts .id").last().innerText();
  await s.colleague("adminCredit", { uid: "cy", receiptId, reason: "moved" });
  await s.press("Move to another player…");
  await s.fill({ To: "bea", Reason: "move it back" });
  await s.press("Preview");
  await shows(s.dialog, /bea gains pass.*cy loses pass.*Taken fromcy/);
  await s.inspect("move");
  await s.press("Move the access");
  await shows(s.dialog, "The access was moved.");
  assert.deepEqual([await s.entitlements("bea"), await s.entitlements("cy")], [["pass"], []]);
});

test("a dry run says all that changes, and a lost answer hides neither a new gift nor a refusal", async (t) => {
  const s = await signedIn(t);
  await s.buy("alice", "coins_500");
  await s.spend("alice", "story_manor");
  await s.open("player/alice");
  async function preview(button: string | RegExp, fields: Record<string, string>) {
    await s.press(button);
    await s.fill({ Reason: "outage", ...fields });
    await s.press("Preview");
  }
  await preview(/^Reverse spend/, {});
  await shows(s.dialog, "alice loses story_manor");
  await s.press("Cancel");
  await preview("Take back…", { Amount: "5" });
  await shows(s.dialog, /−5 paid coins. This takes coins that the player paid for/);
  await s.press("Cancel");

  await preview("Give…", { Amount: "100", "Ticket (optional)": "T-1" });
  await s.button("Give 100 coins").waitFor(); // and not booster, which comes first in the alphabet
  await loseAnswer(s.page, "adminAdjust");
  await s.press("Give 100 coins");
  await shows(s.dialog, "It is not known");
  await s.press("Close");
  await preview("Give…", { Amount: "100", "Ticket (optional)": "T-2" });
  await shows(s.dialog, /with the reason “outage” and the ticket T-1/);
  await s.press("This is a new one");
  await s.press("Give 100 coins");
  await shows(s.dialog, "The gift was given.");
  await s.holds("alice", 470);
  await s.press("Close");

  await preview("Take back…", { Amount: "400" });
  await s.button("Take back 400 coins").waitFor();
  await s.page.route("**/adminAdjust", (route) => route.abort(), { times: 1 });
  await s.press("Take back 400 coins");
  await shows(s.dialog, "It is not known");
  await s.server("chargeCoins", { uid: "alice", amount: 100, reason: "game", idempotencyKey: "k" });
  await s.press("Try again");
  await shows(s.dialog.getByRole("alert"), "the balance has 370. Nothing was changed.");
  assert.doesNotMatch(await s.dialog.innerText(), /not known/);
  await s.holds("alice", 370);
});

test("a player's page dates what expires and what was refunded, and says how a subscription stands", async (t) => {
  const s = await signedIn(t);
  await s.control("clock", { to: `${year}-01-01T00:00:00Z` });
  const { catalog } = await s.server("publishCatalog", { action: "show" });
  catalog.currencies.candy = { endsAt: `${year}-06-01T00:00:00Z` };
  await s.server("publishCatalog", { catalog: JSON.stringify(catalog) });
  const grant = { uid: "alice", reason: "event" };
  await s.server("grantCoins", { ...grant, idempotencyKey: "1", amount: { candy: 40 } });
  const ads = await s.buy("alice", "remove_ads");
  const pass = await s.buy("alice", "monthly_pass");
  await s.server("grantCoins", { ...grant, idempotencyKey: "2", amount: 30, expiresAt: `${year}-01-02T12:00:00Z` });
  await s.control("clock", { to: `${year}-01-03T00:00:00Z` });
  await s.open("player/alice");
  await shows(s.main, /40 expire on 1 Jun \d+.*Active, renews/);
  await shows(s.timeline, /2 Jan \d+, 12:00Expired.*−30 coins.*Balance 300/);
  assert.equal(await s.button(/^Reverse/).count(), 1, "only the candy's grant can still be reversed");
  assert.match(await s.page.title(), /^Player alice/);

  await s.control("refund", { id: ads.id });
  await s.control("clock", { to: `${year}-02-01T00:00:30Z` });
  await s.control("grace", { id: pass.id });
  await s.page.reload();
  await shows(s.main, "In grace: the payment failed");
  await shows(s.timeline, /3 Jan \d+.*Refund remove_ads.*The access to no_ads was removed/);
  await s.open(`purchase/${ads.receiptId}`);
  await shows(s.main, /refunded this purchase in full on 3 Jan \d+.*no_ads was removed.*History.*Refund.*Purchase/);
  assert.doesNotMatch(await s.main.innerText(), /coins went back/);
});

test("a charge and its settlement are one row, and an open reservation is shown", async (t) => {
  const s = await signedIn(t);
  await s.grant("alice", 500);
  const charge = { uid: "alice", reason: "a message", amount: 100, reserveSeconds: 600 };
  await s.server("chargeCoins", { ...charge, idempotencyKey: "settled" });
  await s.server("settleCharge", { uid: "alice", idempotencyKey: "settled", amount: 40 });
  await s.server("chargeCoins", { ...charge, idempotencyKey: "open" });
  await s.open("player/alice");
  await shows(s.main, "100 more are reserved");
  await shows(s.timeline, /Reserved until.*−100 coins.*Balance 360/);
  await shows(s.timeline, /Its settlement gave back 60 coins.*−40 coins.*Balance 460/);
  assert.equal(await s.timeline.count(), 3);
  await s.inspect("reservation");
  await s.control("clock", { advance: "1h" });
  await s.page.reload();
  await shows(s.timeline, /not settled in time, which gave back 100 coins.*Balance 460/);
  assert.doesNotMatch(await s.main.innerText(), /reserved/i);
});

test("the advice on an order agrees with its page", async (t) => {
  const s = await signedIn(t);
  await s.control("notifications", { mode: "drop" });
  const order = (productId: string) => s.control("buy", { uid: "alice", store: "google_play", productId });
  const [waiting, unknown, erased] = [
    await order("coins_100"),
    await order("coins_9000"),
    await s.buy("gone", "coins_100"),
  ];
  await s.server("eraseWallet", { uid: "gone" });
  await s.control("down", { store: "google_play" });
  const receipt = { store: "google_play", productId: "coins_100", receipt: waiting.receipt };
  await assert.rejects(s.call("alice", "verifyReceipt", receipt), /store_unavailable/);
  await s.control("recover", { store: "google_play" });

  for (const [{ orderId }, advice] of [
    [waiting, "it is tried again by itself for 30 days"],
    [unknown, "Ask the studio to add it to the catalog"],
    [erased, "Its owner has since deleted their account"],
  ]) {
    await s.search(`${orderId}.`);
    await shows(s.main, advice);
    assert.doesNotMatch(await s.main.innerText(), /Credit…|sends the receipt again|transfer its wallet/);
  }
});

test("a long timeline is filtered in the address, and keeps the operator's place", async (t) => {
  const s = await signedIn(t);
  await s.buy("carol", "coins_100");
  await s.spend("carol", "gold_pack");
  for (let batch = 0; batch < 10; batch++) await Promise.all(Array.from({ length: 51 }, () => s.grant("carol", 1)));
  await s.open("player/carol");
  await shows(s.main, "The chart covers only the latest 500 entries");
  for (const firstNew of ["Balance 360", "Balance 160"]) {
    await s.page.getByText("Show more").focus();
    await s.page.keyboard.press("Enter");
    await shows(s.page.locator("li:focus"), firstNew);
  }
  await s.page.locator("main a").last().click();
  await shows(s.main, "This purchase was credited");
  await s.page.goBack();
  await shows(s.page.locator("a:focus"), "coins_100");
  assert.ok(await s.focused.evaluate((link) => link.getBoundingClientRect().top < innerHeight), "it is in view");

  await s.page.getByLabel("In currency").selectOption("gold");
  await s.page.waitForFunction(() => document.querySelectorAll(".events > li").length === 1);
  await s.page.reload();
  await shows(s.timeline, /Spend gold_pack.*−50 coins.*Balance 50.*\+1,000 gold/);
  await s.page.getByLabel("Kind").selectOption("Refunds");
  await shows(s.main, "Nothing matches these filters.");
  await s.open("player/carol?kind=purchases&to=2001-01-01");
  assert.equal(await s.page.getByLabel("Last day").inputValue(), "2001-01-01");
  await s.fill({ "Last day": "2999-01-01" });
  await shows(s.timeline, /Purchase coins_100/);
});

test("a list's own link loads it again, and a new tab shares the session until it ends", async (t) => {
  const s = await signedIn(t);
  await s.follow("Held purchases");
  await shows(s.main, "No purchase is held.");
  await s.control("buy", { uid: "dan", store: "google_play", productId: "coins_500" });
  await s.follow("Held purchases");
  await shows(s.main, /coins_500.* on Google Play/);

  const tab = await s.page.context().newPage();
  await tab.goto(s.page.url());
  await shows(tab.locator("main"), /coins_500.* on Google Play/);
  await s.press("Sign out");
  await shows(tab.locator("main"), "Daily allowance");
});

test("a deployed console lends its session only where it has the origin to itself", async (t) => {
  for (const [path, inNewTab] of [
    ["/", "Find a player or a purchase"],
    ["/adminConsole/", "Daily allowance"],
  ] as const) {
    const s = await start(t);
    // A deployed page is told the functions' whole address.
    await s.page.context().route(s.url + path, async (route) => {
      const response = await route.fetch({ url: `${s.url}/adminConsole/` });
      const body = (await response.text()).replace(/(functions&#34;:&#34;)[^&]*/, `$1${s.url}/`);
      await route.fulfill({ response, body });
    });
    await s.page.goto(s.url + path);
    await s.press("Sign in");
    await shows(s.main, "Find a player or a purchase");
    const tab = await s.page.context().newPage();
    await tab.goto(s.url + path);
    await shows(tab.locator("main"), inNewTab);
  }
});
