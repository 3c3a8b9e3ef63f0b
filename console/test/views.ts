import assert from "node:assert/strict";
import { test } from "node:test";
import { shows, signedIn } from "./harness";

test("one box finds a player or a purchase by any name, and says by which", async (t) => {
  const s = await signedIn(t);
  const play = await s.buy("alice", "coins_500");
  const apple = await s.buy("alice", "monthly_pass", "app_store");
  for (const [text, by, content] of [
    [" alice ", "uid", "850 coins"],
    ["alice@example.com\u200b", "email address", "850 coins"],
    [` ${play.orderId.replace("-", " -\u00a0")} `, "Google Play order number", "This purchase was credited"],
    [apple.orderId.toLowerCase(), "App Store order number", "Periods of this subscription"],
    [play.receiptId, "receipt id", play.orderId],
  ]) {
    await s.search(text);
    await shows(s.main, `Found by ${by}`);
    await shows(s.main, content);
    await s.page.reload();
    await shows(s.main, content);
  }
  await s.page.goBack();
  await shows(s.main, "Periods of this subscription");
  assert.ok(
    s.logs.some((line) => line.function === "adminLookup" && line.uid === "support" && line.target === "alice"),
  );

  await s.search("GPA.0000-0000-0000-00000");
  await shows(s.main, "Google Play knows no such order");
  await s.search("nobody@example.org");
  await shows(s.main, "no account has it");
  await s.open("player/%E0");
  await shows(s.main, "There is no such page");
});

test("every view is accessible and whole, at every size", async (t) => {
  const s = await signedIn(t);
  const uid = "Xq7mK2pLw9RtB4vNc8HsJ3dYf6Z1";
  const later = (advance: string) => s.control("clock", { advance });
  await s.grant(uid, 40);
  await later("31h12m");
  const refunded = await s.buy(uid, "coins_100");
  await later("49h3m");
  await s.buy(uid, "coins_500");
  await later("20h41m");
  await s.spend(uid, "story_manor");
  await later("55h7m");
  await s.buy(uid, "monthly_pass", "app_store");
  await later("26h25m");
  await s.spend(uid, "gold_pack");
  await later("40h9m");
  await s.control("refund", { id: refunded.id });
  await later("18h50m");
  const held = await s.control("buy", { uid, store: "app_store", productId: "coins_9000", price: 49.99 });
  await s.call(uid, "getWallet", {});
  await later("22h16m");
  await s.open(`player/${uid}`);
  await s.press("Give…");
  await s.fill({ Amount: "100", Reason: "Apology for the outage", "Ticket (optional)": "4711" });
  await s.inspect("form");
  await s.press("Preview");
  await shows(s.dialog, "nothing has changed yet");
  await s.inspect("question");
  await s.press("Give 100 coins");
  await s.press("Close");

  // A laptop at 200% zoom has about the size of a phone on its side.
  for (const [size, width, height, colorScheme] of [
    ["desktop", 1280, 900, "light"],
    ["phone", 320, 667, "light"],
    ["sideways", 667, 375, "dark"],
  ] as const) {
    await s.page.setViewportSize({ width, height });
    await s.page.emulateMedia({ colorScheme });
    await s.open(`player/${uid}`);
    await shows(s.timeline, "Apology for the outage");
    await shows(s.timeline, /Spend gold_pack.*−50 coins.*\+1,000 gold/);
    await shows(s.main, /Active, renews.*Entitlements.*pass.*story_manor/);
    await s.page.getByRole("img", { name: /between 0 and 710 coins/ }).waitFor();
    await s.inspect(`player-${size}`);
    await s.press("Transfer wallet…");
    await s.fill({ To: "bob", Reason: "lost phone" });
    await s.press("Preview");
    await s.button("Transfer the wallet").click({ trial: true });
    await s.inspect(`transfer-${size}`);
    await s.open(`order/app_store/${held.orderId}`);
    await shows(s.main, "The catalog doesn't have this product");
    await s.inspect(`purchase-${size}`);
    await s.open("actions");
    await shows(s.main, "Apology for the outage");
    await s.inspect(`actions-${size}`);
  }
  await s.page.setViewportSize({ width: 1280, height: 600 });
  await s.open();
  await shows(s.main, "Find a player");
  await s.inspect("home");
  await s.press("Sign out");
  await shows(s.main, "Daily allowance");
  await s.inspect("signed-out");
});

test("the work lists lead to their subjects", async (t) => {
  const s = await signedIn(t);
  const follow = (name: string | RegExp) => s.page.getByRole("link", { name }).first().click();
  await follow("Wallets in debt");
  await shows(s.main, "No wallet is in debt.");

  const bought = [await s.buy("carol", "coins_100"), await s.buy("carol", "coins_100")];
  await s.grant("carol", 120);
  await s.spend("carol", "story_manor");
  for (const { id } of bought) await s.control("refund", { id });
  await s.control("buy", { uid: "dan", store: "google_play", productId: "coins_500" });

  await follow("Held purchases");
  await follow(/coins_500/);
  await shows(s.main, "No account has collected it.");
  await follow("Repeat refunders");
  await shows(s.main, /2 refunds.*carol/);
  await follow("Wallets in debt");
  await shows(s.main, /Refunded purchases: 2−160 coins/);
  await follow("carol");
  await shows(s.main, /Debt160/);
});

test("players' text stays text, and the page can't be framed", async (t) => {
  const s = await signedIn(t);
  const uid = `<img src=x onerror=alert(1)>"' #?%41`;
  await s.grant(uid, 5, "<script>alert(1)</script><b id=injected>");
  await s.search(uid);
  await shows(s.timeline, "<script>alert(1)</script>");
  await s.page.reload();
  await shows(s.page.getByRole("heading", { level: 1 }), uid);
  await shows(s.timeline, "+5 coins");
  assert.equal(await s.page.locator("img, #injected").count(), 0);

  await s.page.route(`${s.url}/framer`, (route) =>
    route.fulfill({ contentType: "text/html", body: `<iframe src="/adminConsole/"></iframe>` }),
  );
  await s.page.goto(`${s.url}/framer`);
  assert.equal(await s.page.frameLocator("iframe").locator("#app").count(), 0);
  s.faults.length = 0; // the browser reports its refusal as an error
});

test("loading and failure are explained, and a late answer is not shown for another player", async (t) => {
  const s = await signedIn(t);
  await s.grant("alice", 11);
  await s.grant("bob", 22);
  let release = () => {};
  const released = new Promise<void>((resolve) => {
    release = resolve;
  });
  await s.page.route("**/adminLookup", async (route) => {
    if (route.request().postData()?.includes("alice")) await released;
    await route.continue();
  });
  await s.open("player/alice");
  await shows(s.main, "Loading the player…");
  await s.open("player/bob");
  await shows(s.timeline, "+22 coins");
  const late = s.page.waitForResponse((response) => response.request().postData()?.includes("alice") ?? false);
  release();
  await (await late).finished();
  assert.doesNotMatch(await s.main.innerText(), /11 coins/);

  await s.page.route("**/adminLookup", (route) => route.abort(), { times: 1 });
  await s.open("held");
  await shows(s.page.getByRole("alert"), "The server did not answer");
  await s.press("Try again");
  await shows(s.main, "No purchase is held.");
});
