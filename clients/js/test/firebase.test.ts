// Google's own SDK as the transport. Sign-in is a stand-in that hands it the sandbox's ID tokens.

import assert from "node:assert/strict";
import { type TestContext, test } from "node:test";
import type { Call } from "@coinledger/client";
import { deleteApp, initializeApp, SDK_VERSION } from "firebase/app";
import { connectAuthEmulator, initializeAuth, signInWithCustomToken } from "firebase/auth";
import { connectFunctionsEmulator, getFunctions, httpsCallable } from "firebase/functions";
import { Phone, serve, url } from "./phone.js";

async function sdk(t: TestContext, phone: Phone, uid: string | null, at = url): Promise<Call> {
  const app = initializeApp({ projectId: "demo-coinledger", apiKey: "none" }, `${uid} ${at}`);
  t.after(() => deleteApp(app));
  if (uid) {
    const idToken = await phone.store.idToken(uid);
    // One body that answers both the sign-in and the account's lookup.
    const account = { idToken, refreshToken: "r", expiresIn: "3600", users: [{ localId: uid }] };
    const auth = initializeAuth(app);
    connectAuthEmulator(auth, await serve(t, 200, JSON.stringify(account)), {
      disableWarnings: true,
    });
    await signInWithCustomToken(auth, "any");
  }
  const functions = getFunctions(app);
  connectFunctionsEmulator(functions, "127.0.0.1", Number(new URL(at).port));
  return async (name, data) => (await httpsCallable(functions, name)(data)).data;
}

test("httpsCallable buys and spends", async (t) => {
  assert.equal(SDK_VERSION, "12.19.0");
  const phone = new Phone(t, "app_store");
  await phone.buy("coins_500");
  const app = await phone.launch({ call: await sdk(t, phone, phone.alice) });
  assert.equal((await app.spend({ story_manor: 1 }, { expectedTotal: 280 })).balances?.coins, 270);
  assert.equal((await app.spend({ story_manor: 1 })).reason, "already_owned");
  assert.deepEqual((await app.getWallet(["entitlements"])).entitlements, { story_manor: null });
  assert.deepEqual(
    [await phone.ledger(), await phone.queued(), phone.errors],
    [[550, -280], 0, []],
  );
});

for (const [store, finish] of [
  ["google_play", false],
  ["app_store", true],
] as const) {
  test(`httpsCallable has the flags in details: ${store}`, async (t) => {
    const phone = new Phone(t, store);
    const { productId, receipt } = await phone.buy("coins_100");
    const call = await sdk(t, phone, phone.bob);
    await assert.rejects(call("verifyReceipt", { store, productId, receipt }), {
      code: "functions/permission-denied",
      details: { reason: "ownership_mismatch", terminal: true, finish },
    });
    phone.user = phone.bob;
    await phone.launch({ call });
    assert.equal(phone.shown, "needsSupport ownership_mismatch");
    assert.deepEqual([await phone.queued(), await phone.ledger(phone.bob)], [finish ? 0 : 1, []]);
  });
}

test("httpsCallable without a token, or with a bare 403 or 404, finishes nothing", async (t) => {
  const phone = new Phone(t, "app_store");
  await phone.buy("coins_100");
  await phone.launch({ call: await sdk(t, phone, null) });
  assert.equal(phone.shown, "pending unauthenticated");
  for (const status of [403, 404]) {
    await phone.launch({ call: await sdk(t, phone, null, await serve(t, status, "<h1>No</h1>")) });
    assert.equal(phone.shown, "pending no_answer");
  }
  assert.deepEqual([await phone.queued(), await phone.ledger()], [1, []]);
});
