// Mistakes that only JavaScript allows.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Phone } from "./phone.js";

test("a spend with a value that JSON would turn into null is neither saved nor sent", async () => {
  const phone = new Phone("google_play");
  const app = phone.newClient({});
  await assert.rejects(app.spend({ hint: Number.NaN }), RangeError);
  for (const options of [
    { expectedTotal: Number.NaN },
    { expectedTotal: { gold: Number.NaN } },
    { expectedGives: { gold: Number.NaN } },
    { expiresAt: new Date("tomorrow") },
  ]) {
    await assert.rejects(app.spend({ hint: 1 }, options), RangeError);
  }
  assert.deepEqual(phone.calls, {});
});
