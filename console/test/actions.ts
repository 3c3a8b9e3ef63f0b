import assert from "node:assert/strict";
import { test } from "node:test";
import { loseAnswer, shows, signedIn } from "./harness";

test("a paid order without a record is found at the store and credited once", async (t) => {
  const s = await signedIn(t);
  await s.control("notifications", { mode: "drop" });
  await s.call("alice", "getWallet", {});
  let balance = 0;
  for (const store of ["google_play", "app_store"]) {
    const { orderId } = await s.control("buy", { uid: "alice", store, productId: "coins_500" });
    await s.search(orderId);
    await shows(s.main, /we have no record of it.*coins_500.*Bought under the accountalice/);
    await s.press("Credit…");
    await s.fill({ To: "alice@example.com", Reason: "receipt checked" });
    await s.press("Preview");
    await shows(s.dialog, new RegExp(`${orderId}.*Toalice.*\\+550 coins`));
    await s.holds("alice", balance);

    await loseAnswer(s.page, "adminCredit");
    await s.press("Credit 550 coins");
    await shows(s.dialog, "It is not known whether this went through");
    await s.press("Try again");
    await shows(s.dialog, "Nothing was added a second time");
    assert.doesNotMatch(await s.dialog.innerText(), /\+550/);
    await s.press("Close");
    await shows(s.main, "This purchase was credited");
    balance += 550;
    await s.holds("alice", balance);
  }
  await s.open("player/alice");
  await shows(s.timeline, "No coins changed");
  assert.equal(await s.timeline.filter({ hasText: "+550 coins" }).count(), 2);
});

test("a double click, a retry and a retyped request each give once", async (t) => {
  const s = await signedIn(t);
  await s.grant("alice", 1);
  await s.open("player/alice");
  async function enter(reason: string) {
    await s.press("Give…");
    await s.fill({ Amount: "100", Reason: reason });
    await s.button("Preview").dblclick({ delay: 80 });
  }
  await enter("first");
  await shows(s.dialog, "nothing has changed yet");
  await s.holds("alice", 1);
  await s.button("Give 100 coins").dblclick({ delay: 80 });
  await shows(s.dialog, "The gift was given.");
  await s.holds("alice", 101);
  await s.press("Close");

  await enter("second");
  await shows(s.dialog, "nothing has changed yet");
  await loseAnswer(s.page, "adminAdjust");
  await s.press("Give 100 coins");
  await shows(s.dialog, "It is not known");
  await s.page.reload();
  await enter("second, again");
  await shows(s.dialog, "An earlier attempt had already done this");
  await s.holds("alice", 201);
  await s.press("Close");

  await enter("third");
  await shows(s.dialog, "nothing has changed yet");
  await s.page.route("**/adminAdjust", (route) => route.abort(), { times: 1 });
  await s.press("Give 100 coins");
  await s.press("Try again");
  await shows(s.dialog, "The gift was given.");
  await s.holds("alice", 301);
  await shows(s.page.getByRole("banner", { includeHidden: true }), "700 coins");
});

test("take-backs and reversals change what they name, within the allowance", async (t) => {
  const s = await signedIn(t);
  await s.buy("alice", "coins_100");
  await s.spend("alice", "gold_pack");
  await s.grant("alice", 5_000_000_000);
  await s.open("player/alice");
  await s.press("Take back…");
  await s.fill({ Amount: "5000000000", Reason: "mistake" });
  await s.press("Preview");
  await shows(s.dialog.getByRole("alert"), "left of today's allowance");
  await s.fill({ Amount: "5" });
  await s.press("Preview");
  await s.press("Take back 5 coins");
  await s.press("Close");
  await s.holds("alice", 5_000_000_045);

  for (const [kind, change] of [
    ["take-back", "+5 coins"],
    ["grant", "−5,000,000,000 coins"],
    ["spend", "+50 coins, −1,000 gold"],
  ] as const) {
    const reverse = new RegExp(`^Reverse ${kind}`);
    await s.press(reverse);
    await s.fill({ Reason: "mistake" });
    await s.press("Preview");
    await shows(s.dialog, `Change${change}`);
    await s.press("Reverse the entry");
    await s.press("Close");
    await s.button(reverse).waitFor({ state: "detached" });
  }
  await s.holds("alice", 100);
  await s.holds("alice", 0, "gold");
});

test("a transfer works by keyboard alone, and access moves from a purchase's page", async (t) => {
  const s = await signedIn(t);
  const pass = await s.buy("old", "monthly_pass");
  const { keyboard } = s.page;
  async function tabTo(name: string) {
    await s.button(name).waitFor();
    for (let i = 0; (await s.page.evaluate(() => document.activeElement?.textContent)) !== name; i++) {
      assert.ok(i < 5, `${name} is not among the next stops`);
      await keyboard.press("Tab");
    }
    await keyboard.press("Enter");
  }
  await s.search("old");
  await shows(s.page.locator("h1:focus"), "Player old");
  await tabTo("Transfer wallet…");
  await s.dialog.locator("input:focus").waitFor();
  await keyboard.type("new");
  await keyboard.press("Tab");
  await keyboard.type("same person\n");
  await shows(s.dialog.locator(":focus"), "can't be undone");
  await keyboard.press("Enter"); // on the text, which confirms nothing
  await s.holds("old", 300);
  await tabTo("Transfer the wallet");
  await shows(s.dialog.locator(":focus"), "The wallet was transferred.");
  await keyboard.press("Escape");
  await shows(s.page.locator("button:focus"), "Transfer wallet…");
  await s.holds("old", 0);
  await s.holds("new", 300);

  await s.open(`purchase/${pass.receiptId}`);
  await s.press("Move to another player…");
  await s.fill({ To: "third", Reason: "same person" });
  await s.press("Preview");
  await s.press("Move the access");
  await shows(s.dialog, /No coins.*new loses pass.*The access was moved/);
  await s.open("player/third");
  await shows(s.page.getByRole("region", { name: "Entitlements" }), "pass");
});

test("a form ends with its subject and with the session", async (t) => {
  const s = await signedIn(t);
  await s.open("player/alice");
  await s.press("Give…");
  await s.fill({ Amount: "100", Reason: "for alice" });
  await s.press("Preview");
  await shows(s.dialog, "nothing has changed yet");
  await s.open("player/bob");
  await s.dialog.waitFor({ state: "detached" });
  await s.press("Give…");
  assert.equal(await s.page.getByLabel("Amount").inputValue(), "");
  await s.press("Cancel");

  await s.press("Sign out");
  await s.fill({ Operator: "trainee", "Daily allowance": "0" });
  await s.press("Sign in");
  await s.press("Give…");
  await shows(s.dialog, "Your account has no allowance");
  await s.holds("alice", 0);
  await s.holds("bob", 0);
});
