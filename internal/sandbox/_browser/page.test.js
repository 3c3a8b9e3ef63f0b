// Drives the page in Chromium. check.sh sets COINLEDGER and CHROMIUM to the
// programs' paths. With SCREENSHOTS set to a folder, pictures are saved there.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { after, test } from "node:test";
import { chromium } from "playwright-core";

const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM,
  args: ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"],
});
after(() => browser.close());

/**
 * Opens the page of a new sandbox. The test fails if the page throws, breaks
 * its content policy or asks for anything from elsewhere.
 * @param {import("node:test").TestContext} t
 */
async function open(t) {
  const server = spawn(process.env.COINLEDGER ?? "coinledger", ["sandbox", "--listen", "127.0.0.1:0"], { env: { PATH: process.env.PATH } });
  t.after(() => server.kill());
  const [line] = await once(createInterface(server.stderr), "line");
  const { url } = JSON.parse(line);
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
  /** @type {string[]} */
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (m) => m.type() === "error" && !m.text().startsWith("Failed to load resource") && faults.push(m.text()));
  page.on("request", (request) => request.url().startsWith(`${url}/`) || faults.push(request.url()));
  t.after(async () => {
    await page.close();
    assert.deepEqual(faults, []);
  });
  const idle = () => page.waitForSelector("body:not([data-busy])");
  /** @param {"button" | "radio" | "tab" | "checkbox"} role */
  const use = (role) => async (/** @type {string} */ name) => {
    await page.getByRole(role, { name, exact: true }).first().click();
    await idle();
  };
  await page.goto(url);
  await idle();
  return {
    page, url, idle, server,
    press: use("button"), choose: use("radio"), tab: use("tab"), tick: use("checkbox"),
    /** @param {string} id */
    text: (id) => page.locator(`#${id}`).innerText(),
    /** The newest answer's reason, terminal and finish. */
    flags: async () => (await page.locator("#answers tr").first().locator("td").allInnerTexts()).slice(2).join(" "),
    /** Checks the balance on the page, and the stored one. @param {string} uid @param {number} coins */
    async holds(uid, coins) {
      const { balances } = await (await fetch(`${url}/sandbox/wallet?${new URLSearchParams({ uid })}`)).json();
      assert.equal(balances.coins.paid + balances.coins.free, coins);
      assert.equal(await page.locator("#balance").innerText(), coins.toLocaleString("en-US").replace("-", "−"));
    },
    /** @param {string} name */
    async picture(name) {
      if (process.env.SCREENSHOTS) await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`) });
    },
  };
}

test("a player buys, resends and spends", async (t) => {
  const { page, press, choose, text, flags, holds, picture } = await open(t);
  await picture("empty");
  await press("Buy coins_500");
  assert.equal(await flags(), "ok – true");
  const calls = await text("calls");
  await press("Send receipt: coins_500");
  assert.equal(await text("calls"), calls);
  await holds("alice", 550);

  await choose("App Store");
  await press("Buy monthly_pass");
  await choose("Offer code");
  await press("Buy coins_100");
  assert.equal(await text("split"), "800 paid · 150 free");
  assert.equal(await text("unfinished"), "0 unfinished");
  await page.getByLabel("Item").selectOption("story_manor");
  await press("Spend");
  await page.getByLabel("Item").selectOption("hint");
  await press("20 at once, one key");
  assert.match(await text("answers"), /19 of 20 · a replay/);
  await holds("alice", 660);
  await choose("Google Play");
  await choose("Pending");
  await press("Buy coins_100");
  await page.getByLabel("Item").selectOption("story_manor");
  await press("Spend");
  assert.equal(await flags(), "already_owned true false");
  await picture("player");

  await page.getByLabel("Item").selectOption("hint");
  await press("20 at once, 20 keys");
  await choose("Test");
  await press("Buy coins_100");
  await holds("alice", 560);
  assert.equal(await page.locator("#ledger tr").count(), 26);
  for (const [width, height] of [[1024, 640], [390, 800]]) {
    await page.setViewportSize({ width, height });
    await picture(`width-${width}`);
    for (const selector of ["#balance", "#calls", "#ledger td", "#answers td:last-child"]) {
      const box = await page.locator(selector).first().boundingBox();
      assert.ok(box && box.x + box.width <= width && box.y + box.height <= height, `${selector} is in view at ${width}px: ${JSON.stringify(box)}`);
    }
  }
});

test("a pending purchase is finished only once it is paid", async (t) => {
  const { press, choose, tab, text, flags, holds } = await open(t);
  await choose("Pending");
  await press("Buy coins_100");
  await press("Relaunch app");
  assert.equal(await flags(), "pending false false");
  assert.equal(await text("unfinished"), "1 unfinished");
  await holds("alice", 0);
  await tab("Store");
  await press("Settle: coins_100");
  await holds("alice", 100);

  await tab("Player");
  await press("Buy coins_500");
  await tab("Store");
  await press("Cancel: coins_500");
  await tab("Player");
  await press("Send receipt: coins_500");
  assert.equal(await flags(), "cancelled true true");
  assert.equal(await text("unfinished"), "0 unfinished");
});

test("the store goes down, loses notifications, renews and refunds", async (t) => {
  const { page, press, choose, tab, text, flags, holds, picture } = await open(t);
  await tab("Store");
  await press("Take Google Play down");
  await tab("Player");
  await press("Buy coins_100");
  assert.equal(await flags(), "store_unavailable false false");
  await tab("Store");
  await press("Bring Google Play back");
  await press("Run reconcileStores");
  await holds("alice", 100);

  await tab("Player");
  await choose("App Store");
  await press("Buy monthly_pass");
  await tab("Store");
  await press("Hold");
  await press("Renew: monthly_pass");
  assert.equal(await text("warnings"), "Notifications held: 1");
  await holds("alice", 400);
  await press("Deliver");
  await holds("alice", 700);
  await press("Refund: monthly_pass");
  await holds("alice", 400);
  await press("Reverse: monthly_pass");
  await press("Drop");
  await press("Refund: coins_100");
  await holds("alice", 700);
  await press("Run reconcileStores");
  await holds("alice", 600);
  await page.emulateMedia({ colorScheme: "dark" });
  await picture("store");
});

test("support rescues another account's purchase, and text stays text", async (t) => {
  const { page, press, choose, tab, tick, text, flags, holds, picture } = await open(t);
  const markup = `<img src=x onerror=alert(1)>&"'#`;
  await tick("Crash before sending");
  await press("Buy coins_100");
  await choose("bob");
  await press("Relaunch app");
  assert.equal(await flags(), "ownership_mismatch true false");
  await press("Relaunch app");
  assert.equal(await flags(), "not sent – –");

  await page.getByLabel("Another uid").fill("a/b");
  await press("Sign in");
  assert.match(await text("problem"), /uid must have/);
  await page.getByLabel("Another uid").fill(markup);
  await press("Sign in");
  assert.equal(await text("whose"), `Coins of ${markup}`);

  await tab("Support");
  await press("Look up");
  await picture("support");
  await press("Credit…");
  await page.getByLabel("Credit to uid").fill(markup);
  await page.getByLabel("Reason").fill(`lost ${markup}`);
  await press("Dry run");
  await holds(markup, 0);
  await press("Credit");
  await holds(markup, 100);
  await page.getByLabel("What to look up").fill(markup);
  await press("Look up");
  assert.ok((await text("found")).includes(`lost ${markup}`));
  assert.equal(await page.locator("main img").count(), 0);
});

test("the keyboard is enough, and keeps its place", async (t) => {
  const { page, idle, holds, text } = await open(t);
  const focused = () => page.evaluate(() => document.activeElement?.getAttribute("aria-label") ?? document.activeElement?.textContent);
  /** @param {string} key */
  const type = async (key) => {
    await page.keyboard.press(key);
    await idle();
  };
  /** @param {string} name */
  const tabTo = async (name) => {
    for (let i = 0; i < 40 && (await focused()) !== name; i++) await page.keyboard.press("Tab");
    assert.equal(await focused(), name);
  };
  await tabTo("Player");
  await type("Tab");
  await type("ArrowRight");
  await type("ArrowRight");
  assert.equal(await text("whose"), "Coins of guest");
  await tabTo("Buy monthly_pass");
  await type("Enter");
  await tabTo("Player");
  await type("ArrowRight");
  await tabTo("Renew: monthly_pass");
  await type("Enter");
  await type("Space");
  await holds("guest", 900);
});

test("another origin can call functions, but can't drive the store", async (t) => {
  const { url } = await open(t);
  const other = createServer((_, response) => response.end("another site")).listen(0, "127.0.0.1");
  t.after(() => other.close());
  await once(other, "listening");
  const page = await browser.newPage();
  t.after(() => page.close());
  await page.goto(`http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (other.address()).port}`);
  const reason = await page.evaluate(async (base) => {
    await fetch(`${base}/sandbox/down`, { method: "POST", mode: "no-cors" });
    const response = await fetch(`${base}/getWallet`, { method: "POST", headers: { "Content-Type": "application/json" }, body: '{"data": null}' });
    return (await response.json()).error.details.reason;
  }, url);
  assert.equal(reason, "unauthenticated");
  assert.equal((await (await fetch(`${url}/sandbox/state`)).json()).stores.google_play.down, false);
});

test("the page says when the sandbox has stopped", async (t) => {
  const { server, press, text } = await open(t);
  server.kill();
  await once(server, "exit");
  await press("Relaunch app");
  assert.match(await text("problem"), /doesn't answer/);
});
