// Follows docs/web-sales.md, with the settings that it shows.

import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { open } from "./harness.js";

const guide = await readFile(new URL("../../../docs/web-sales.md", import.meta.url), "utf8");

/** The guide's first block of code in a language. @param {string} language */
function block(language) {
  return guide.split(`\`\`\`${language}\n`)[1].split("```")[0];
}

/** The settings name the shop's address, so its port must be known before the sandbox starts. */
async function freeAddress() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  await once(server.close(), "close");
  return `127.0.0.1:${port}`;
}

test("the guide shows the page's own code", async () => {
  assert.ok((await readFile(new URL("../page/webshop.js", import.meta.url), "utf8")).includes(block("js")));
});

test("a first web sale, its refund, and a slow payment", async (t) => {
  const [address, folder] = [await freeAddress(), await mkdtemp(join(tmpdir(), "webshop-"))];
  t.after(() => rm(folder, { recursive: true }));
  await writeFile(join(folder, "web.yaml"), block("yaml").replaceAll("127.0.0.1:5055", address));
  const { page, url, get, post, picture } = await open(t, "--config", join(folder, "web.yaml"), "--listen", address);
  /** @param {string} name */
  const press = (name) => page.getByRole("button", { name }).first().click();
  /** @param {string} text */
  const shows = (text) => page.getByText(text).waitFor();
  const stored = async () => (await get("wallet?uid=alice")).balances.coins;

  await page.goto(`${url}/page/webshop.html`);
  await shows("You have 0 coins.");
  await press("Buy 500 coins");
  await page.getByRole("link", { name: "Back to the shop" }).click();
  await press("Buy 500 coins");
  await shows("$4.99");
  await picture("checkout");
  const checkout = page.url();
  await press("Pay");
  await shows("You have 600 coins.");
  assert.deepEqual(await stored(), { paid: 500, free: 100 });

  await page.goto(checkout);
  await press("Refund all");
  await shows("Refunded: $4.99");
  assert.deepEqual(await stored(), { paid: 0, free: 0 });

  await page.getByRole("link", { name: "Back to the shop" }).click();
  await press("Buy 500 coins");
  await shows("$4.99");
  const slow = page.url();
  await press("Pay by a slow bank debit");
  await shows("A payment is on its way.");
  assert.deepEqual(await stored(), { paid: 0, free: 0 });
  await post("/sandbox/checkout", { url: slow, action: "settle" });
  await page.reload();
  await shows("You have 600 coins.");

  await post("/sandbox/down", { store: "stripe" });
  await press("Buy 500 coins");
  await shows("Stripe can't be asked now");
});
