// Signs in against Firebase's Auth emulator, which check.sh starts.

import assert from "node:assert/strict";
import { type TestContext, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { post, shows, start } from "./harness";

const host = "127.0.0.1:9099";
const emulator = `http://${host}`;
const password = "correct horse";
const operatorClaims = JSON.stringify({ coinOperator: true, coinAllowance: { coins: 500 } });

const admin = (method: string, body: object) =>
  post(`${emulator}/identitytoolkit.googleapis.com/v1/projects/demo-coinledger/${method}`, body, "owner");

async function withEmulator(t: TestContext) {
  const wipe = () => fetch(`${emulator}/emulator/v1/projects/demo-coinledger/accounts`, { method: "DELETE" });
  for (let tries = 0; !(await wipe().catch(() => {})); tries++) {
    assert.ok(tries < 600, "the Auth emulator did not start");
    await sleep(200);
  }
  const s = await start(t, { FIREBASE_AUTH_EMULATOR_HOST: host });
  s.allowed.push(emulator);
  await s.open();
  async function signIn(uid: string, Password = password) {
    await s.fill({ Email: `${uid}@example.com`, Password });
    await s.press("Sign in");
  }
  return { ...s, signIn };
}

async function createAccount(localId: string, customAttributes = "{}", fields: object = {}) {
  await admin("accounts", { localId, email: `${localId}@example.com`, emailVerified: true, password, ...fields });
  await admin("accounts:update", { localId, customAttributes });
}

const phone = { mfaInfo: [{ phoneInfo: "+15555550123" }] };

test("an operator signs in with a password, works, and is thrown out when revoked", async (t) => {
  const s = await withEmulator(t);
  await createAccount("op", operatorClaims);
  await createAccount("ann");
  await s.signIn("op", "wrong");
  await shows(s.page.getByRole("alert"), "password is wrong");
  await s.inspect("sign-in");
  await s.signIn("op");
  await shows(s.page.getByRole("banner"), "500 coins left today");

  await s.search("Ann@Example.com");
  await shows(s.main, /Found by email address.*Player ann/);
  await s.page.reload();
  await shows(s.main, "Player ann");
  const tab = await s.page.context().newPage();
  await tab.goto(s.page.url());
  await shows(tab.locator("main"), "Player ann");
  await tab.close();
  async function preview() {
    await s.press("Give…");
    await s.fill({ Amount: "50", Reason: "apology" });
    await s.press("Preview");
    await shows(s.dialog, "nothing has changed yet");
  }
  await preview();
  await s.press("Give 50 coins");
  await s.press("Close");
  await s.holds("ann", 50);

  await preview();
  await sleep(1100); // revocation is by the second
  await admin("accounts:update", { localId: "op", validSince: String(Math.floor(Date.now() / 1000)) });
  await s.press("Give 50 coins");
  await shows(s.page.getByRole("alert"), "Your session has ended or was revoked");
  assert.doesNotMatch(await s.page.locator("body").innerText(), /ann@|50 coins/);
  await s.holds("ann", 50);
  await s.page.reload();
  await s.button("Sign in with Google").waitFor();
});

test("a player who signs in is shown nothing", async (t) => {
  const s = await withEmulator(t);
  await createAccount("ann");
  await s.grant("ann", 77);
  await s.open("player/ann");
  await s.signIn("ann");
  await shows(s.main, "This account is not an operator");
  assert.doesNotMatch(await s.page.locator("body").innerText(), /77/);
  await s.press("Sign out");
  await s.button("Sign in with Google").waitFor();
});

test("a second factor by text message is asked for", async (t) => {
  const s = await withEmulator(t);
  await createAccount("op", operatorClaims, phone);
  await s.signIn("op");
  await s.press("Send a code");
  await s.fill({ Code: "0" });
  await s.press("Confirm");
  await shows(s.page.getByRole("alert"), "That code is wrong.");
  await s.inspect("second-factor");
  const sent = await (await fetch(`${emulator}/emulator/v1/projects/demo-coinledger/verificationCodes`)).json();
  await s.fill({ Code: sent.verificationCodes.at(-1).code });
  await s.press("Confirm");
  await shows(s.main, "Find a player");
});

// The emulator has no authenticator apps, so the two answers that differ are made here.
test("a second factor by authenticator app is asked for", async (t) => {
  const s = await withEmulator(t);
  await createAccount("op", operatorClaims);
  let tokens = {};
  await s.page.route(/accounts:signInWithPassword/, async (route) => {
    const response = await route.fetch();
    tokens = await response.json();
    const mfaInfo = [{ mfaEnrollmentId: "app", totpInfo: {}, enrolledAt: "2026-01-01T00:00:00Z" }];
    await route.fulfill({ response, json: { mfaPendingCredential: "pending", mfaInfo } });
  });
  let sent: unknown;
  await s.page.route(/mfaSignIn:finalize/, (route) => {
    sent = route.request().postDataJSON();
    return route.fulfill({ json: tokens });
  });
  await s.signIn("op");
  await s.fill({ Code: "123 456" });
  await s.press("Confirm");
  await shows(s.main, "Find a player");
  const totpVerificationInfo = { verificationCode: "123456" };
  assert.deepEqual(sent, { mfaPendingCredential: "pending", mfaEnrollmentId: "app", totpVerificationInfo });
});

// Google's api.js carries messages between the SDK and its frame. The tests have no network, so this does that.
const messenger = `{
  const channel = (other) => ({
    restyle: async () => {},
    ping: async () => {},
    register: (name, handle) => addEventListener("message", ({ data }) => data.name === name && handle(data.body)),
    send: (name, body, done) => { other().postMessage({ name, body }, "*"); if (name === "authEvent") done([{ status: "ACK" }]); },
  });
  const open = ({ url, where }, opened) => new Promise((resolve) => {
    const frame = Object.assign(document.createElement("iframe"), { src: url, title: "Auth" });
    frame.onload = () => resolve(opened(channel(() => frame.contentWindow)));
    where.append(frame);
  });
  window.gapi = { load: (_, { callback }) => callback(), iframes: { getContext: () => ({ open, getParentIframe: () => channel(() => parent) }) } };
  window[new URL(document.currentScript.src).searchParams.get("onload") ?? "gapi_onload"]();
}`;

test("an operator signs in with Google's pop-up", async (t) => {
  const s = await withEmulator(t);
  const google = { providerId: "google.com", rawId: "1", email: "op@example.com" };
  const operator = { localId: "op", email: google.email, emailVerified: true, customAttributes: operatorClaims };
  await admin("accounts:batchCreate", { users: [{ ...operator, providerUserInfo: [google] }] });
  s.allowed.push("https://apis.google.com/js");
  await s.page.context().route(/^https:/, (route) => {
    const body = route.request().url().startsWith("https://apis.google.com/js/api.js") ? messenger : "";
    return route.fulfill({ body }); // the emulator's own page asks for fonts and styles
  });
  const opened = s.page.waitForEvent("popup");
  await s.press("Sign in with Google");
  const popup = await opened;
  await popup.waitForLoadState();
  await popup.getByText(google.email).first().click();
  await shows(s.page.getByRole("banner"), "op@example.com");
});
