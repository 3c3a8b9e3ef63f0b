import assert from "node:assert/strict";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { open } from "./harness.js";

test("the page shows events as text, and only if they are on", async (t) => {
  const off = await open(t);
  assert.equal(await off.page.locator("#events-card").getAttribute("hidden"), "");

  const folder = mkdtempSync(join(tmpdir(), "events"));
  t.after(() => rmSync(folder, { recursive: true }));
  const config = join(folder, "coinledger.yaml");
  writeFileSync(config, `${readFileSync(join(import.meta.dirname, "../../../coinledger.yaml"), "utf8")}events: {}\n`);
  const on = await open(t, "--config", config);
  await on.tab("Server and clock");
  assert.match(await on.text("events"), /No events yet/);

  await on.post("/grantCoins", { data: { uid: "<b>eve", idempotencyKey: "k", amount: 5, reason: "<img src=x>" } });
  await on.page.locator("#events summary").click();
  await on.press("Grant");
  assert.match(await on.text("events"), /^grant .*\+100 coins.*grant <b>eve · \+5 coins.*"reason": "<img src=x>"/s);
  await on.picture("events");
});
