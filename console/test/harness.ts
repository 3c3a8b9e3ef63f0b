// Starts a sandbox and a page for a test. check.sh sets COINLEDGER and CHROMIUM to the
// programs' paths. With SCREENSHOTS set to a folder, pictures are saved there.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { after, type TestContext } from "node:test";
import axe from "axe-core";
import { chromium, type Locator, type Page } from "playwright-core";

const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM,
  args: [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
  ],
});
after(() => browser.close());

/** The sandbox's clock moves only forward, and only a few years. */
export const year = new Date().getUTCFullYear() + 1;

export async function post(url: string, body: object, token = "") {
  const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
  const response = await fetch(url, { method: "POST", headers, body: JSON.stringify(body) });
  const answer = await response.json();
  assert.ok(response.ok, `${url}: ${JSON.stringify(answer)}`);
  return answer;
}

/** Acts as the players, the stores and the studio's servers. */
function world(url: string) {
  const control = (name: string, body: object = {}) => post(`${url}/sandbox/${name}`, body);
  const call = async (uid: string, name: string, data: object) =>
    (await post(`${url}/${name}`, { data }, (await control("token", { uid })).idToken)).result;
  const stored = async (uid: string) => (await fetch(`${url}/sandbox/wallet?${new URLSearchParams({ uid })}`)).json();
  return {
    control,
    call,
    async buy(uid: string, productId: string, store = "google_play") {
      const bought = await control("buy", { uid, productId, store });
      return { ...bought, ...(await call(uid, "verifyReceipt", { store, productId, receipt: bought.receipt })) };
    },
    spend: (uid: string, itemId: string) => call(uid, "spendCoins", { itemId, idempotencyKey: crypto.randomUUID() }),
    /** Calls a function as the studio's servers do. */
    server: async (name: string, data: object) => (await post(`${url}/${name}`, { data })).result,
    /** Calls an operator function as somebody else than whoever is signed in. */
    async colleague(name: string, data: object) {
      const claims = { uid: "colleague", operator: true, catalog: true, allowance: { coins: 1000 } };
      return (await post(`${url}/${name}`, { data }, (await control("token", claims)).idToken)).result;
    },
    entitlements: async (uid: string) => Object.keys((await stored(uid)).entitlements),
    grant: (uid: string, amount: number, reason = "daily reward") =>
      post(`${url}/grantCoins`, { data: { uid, amount, reason, idempotencyKey: crypto.randomUUID() } }),
    /** Checks a stored balance. */
    async holds(uid: string, amount: number, currency = "coins") {
      const { paid = 0, free = 0 } = (await stored(uid)).balances[currency] ?? {};
      assert.equal(paid + free, amount, `${uid}'s stored ${currency}`);
    },
  };
}

/** The next call to a function takes effect, and its answer never arrives. */
export function loseAnswer(page: Page, name: string) {
  return page.route(`**/${name}`, (route) => route.fetch().then(() => route.abort()), { times: 1 });
}

/** Waits until an element has a text. */
export async function shows(where: Locator, text: string | RegExp) {
  try {
    await where.filter({ hasText: text }).first().waitFor();
  } catch {
    assert.fail(`${where} lacks ${text}. The page says:\n${await where.page().locator("body").innerText()}`);
  }
}

/** The test fails if the page throws, breaks its content policy or asks for anything from elsewhere. */
export async function start(t: TestContext, env: Record<string, string> = {}, config = "test/coinledger.yaml") {
  const args = ["sandbox", "--listen", "127.0.0.1:0", "--config", config];
  const server = spawn(process.env.COINLEDGER ?? "coinledger", args, { env: { PATH: process.env.PATH, ...env } });
  const lines = createInterface(server.stderr);
  const { url } = JSON.parse((await once(lines, "line"))[0]);
  const logs: Record<string, string>[] = [];
  lines.on("line", (line) => logs.push(JSON.parse(line)));

  const context = await browser.newContext({ viewport: { width: 1280, height: 900 }, timezoneId: "UTC" });
  context.setDefaultTimeout(20_000);
  const page = await context.newPage();
  const faults: string[] = [];
  const allowed = [url];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on(
    "console",
    (m) => m.type() === "error" && !m.text().startsWith("Failed to load resource") && faults.push(m.text()),
  );
  page.on("request", (r) => allowed.some((prefix) => r.url().startsWith(`${prefix}/`)) || faults.push(r.url()));
  t.after(async () => {
    await context.close();
    server.kill();
    assert.deepEqual(faults, []);
  });

  const button = (name: string | RegExp) => page.getByRole("button", { name, exact: true });
  return {
    ...world(url),
    url,
    page,
    logs,
    faults,
    allowed,
    button,
    main: page.locator("main"),
    dialog: page.getByRole("dialog"),
    timeline: page.getByRole("region", { name: "Timeline" }).getByRole("listitem"),
    follow: (name: string | RegExp) => page.getByRole("link", { name, exact: true }).first().click(),
    focused: page.locator(":focus"),
    press: (name: string | RegExp) => button(name).first().click(),
    open: (address = "") => page.goto(`${url}/adminConsole/#/${address}`),
    async fill(fields: Record<string, string>) {
      for (const [label, text] of Object.entries(fields)) await page.getByLabel(label, { exact: true }).fill(text);
    },
    async search(text: string) {
      await page.getByRole("searchbox").fill(text);
      await page.keyboard.press("Enter");
    },
    /** Fails on any finding of axe's, and on anything that is cut off or scrolls sideways. */
    async inspect(name: string) {
      if (!(await page.evaluate("!!window.axe"))) await page.evaluate(axe.source);
      const { violations } = await page.evaluate<axe.AxeResults>(
        "axe.run({ resultTypes: ['violations'], preload: false })",
      );
      const overflowing = await page.evaluate(() =>
        [...document.querySelectorAll("html, dialog, .card, .rows > li, button")]
          .filter((element) => element.scrollWidth > element.clientWidth + 1)
          .map((element) => element.outerHTML.slice(0, 80)),
      );
      if (process.env.SCREENSHOTS) {
        const fullPage = (await page.getByRole("dialog").count()) === 0;
        await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`), fullPage, caret: "initial" });
      }
      const findings = violations.map(({ id, nodes }) => `${id}: ${nodes[0]?.html}`);
      assert.deepEqual([...findings, ...overflowing], [], name);
    },
  };
}

/** Starts with an operator signed in to the sandbox. */
export async function signedIn(t: TestContext, allowance = "1000", config?: string) {
  const s = await start(t, {}, config);
  await s.open();
  await s.fill({ "Daily allowance": allowance });
  await s.press("Sign in");
  await shows(s.main, "Find a player or a purchase");
  return s;
}
