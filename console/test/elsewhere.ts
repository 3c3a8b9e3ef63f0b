// Purchases that were made on the web, in an external store, or under the previous backend.

import assert from "node:assert/strict";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { shows, signedIn, year } from "./harness";

const config = "test/elsewhere.yaml";

test("support finds a Stripe payment and an external order, and sees their refunds", async (t) => {
  const s = await signedIn(t, "1000", config);
  const { url } = await s.call("ann", "startCheckout", { productId: "web_500" });
  await s.control("checkout", { url, action: "pay" });
  await s.control("checkout", { url, action: "refund", percent: 50 });
  const order = { store: "one_store", orderId: "ONE/<b> 7", uid: "ann", productId: "coins_100" };
  await s.server("recordOrder", { ...order, price: { amount: "1100", currency: "KRW" } });
  await s.holds("ann", 400);
  await s.search("ann");
  await shows(s.timeline, /Stripe/);
  await s.inspect("elsewhere-player");
  await s.follow(/web_500/);
  await shows(s.main, /Stripe has since refunded 50%.*4.99 USD/);
  await s.inspect("stripe-purchase");
  const number = await s.main.getByText(/^pi_/).first().innerText();
  await s.search(`${number}.`);
  await shows(s.page.locator("h1"), number);
  await shows(s.main, "Stripe has since refunded 50%");

  await s.search(order.orderId);
  await shows(s.main, /This purchase was credited.*1,100 KRW/);
  await s.page.setViewportSize({ width: 320, height: 667 });
  await s.inspect("external-purchase-phone");
});

test("an external order for an unknown product is listed as held", async (t) => {
  const s = await signedIn(t, "1000", config);
  const order = { store: "one_store", orderId: "A-1", uid: "ann", productId: "late" };
  await assert.rejects(s.server("recordOrder", order), /unknown_product/);
  await s.follow("Held purchases");
  await s.follow(/late on/);
  await shows(s.main, "The catalog doesn't have this product");
  await s.inspect("external-held");
});

test("a refund of the previous backend's purchase is listed when no player matches it", async (t) => {
  const movingIn = join(process.env.WORK ?? "", "moving-in.yaml");
  await writeFile(movingIn, (await readFile(config, "utf8")).replace("2026-01-01", `${year}-01-01`));
  const s = await signedIn(t, "1000", movingIn);
  await s.follow("Unmatched refunds");
  await shows(s.main, "No refund is unmatched.");
  const accountToken = "0b0e7c1e-5d54-4f0a-8a51-3f6c9d2e7b14";
  const { id, orderId } = await s.control("buy", { store: "google_play", productId: "coins_100", accountToken });
  await s.control("finish", { id });
  await s.control("clock", { to: `${year}-01-02T00:00:00Z` });
  await s.control("refund", { id });
  await s.follow("Unmatched refunds");
  await shows(s.main, `${orderId} on Google PlayNo imported account token names the buyer.coins_100`);
  await s.inspect("unmatched");
  await s.page.setViewportSize({ width: 320, height: 667 });
  await s.inspect("unmatched-phone");
  await s.follow(orderId);
  await shows(s.main, "refunded this purchase in full");
  await s.inspect("unmatched-purchase");
});
