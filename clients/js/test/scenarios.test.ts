// Runs clients/scenarios/scenarios.json. The README beside that file explains its steps.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { balancesAt, type CoinClient, type Store, type Wallet } from "@coinledger/client";
import { type FakePurchase, httpCall } from "@coinledger/client/sandbox";
import { Phone } from "./phone.js";
import { callAs, ledger, sandbox, storedWallet, url } from "./sandbox.js";

// biome-ignore lint/suspicious/noExplicitAny: the file's shape is checked by running it
type Json = any;
type Variables = Record<string, Json>;

const file = new URL("../../../scenarios/scenarios.json", import.meta.url);

function fill(value: Json, variables: Variables): Json {
  if (typeof value === "string") {
    if (value.startsWith("$") && value.slice(1) in variables) return variables[value.slice(1)];
    return value.replace(/\$(\w+)/g, (text, name) => variables[name] ?? text);
  }
  if (Array.isArray(value)) return value.map((item) => fill(item, variables));
  if (typeof value !== "object" || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([k, v]) => [k, fill(v, variables)]));
}

function matches(got: Json, want: Json): boolean {
  if (typeof want !== "object" || want === null) return (got ?? null) === want;
  if (Array.isArray(want)) {
    return (
      Array.isArray(got) && got.length === want.length && want.every((w, i) => matches(got[i], w))
    );
  }
  if ("contains" in want) return typeof got === "string" && got.includes(want.contains);
  if ("lacks" in want) return typeof got === "string" && !got.includes(want.lacks);
  if ("between" in want)
    return typeof got === "number" && got >= want.between[0] && got <= want.between[1];
  return (
    typeof got === "object" &&
    got !== null &&
    Object.keys(want).every((k) => matches(got[k], want[k]))
  );
}

/** Gives a document's times the shape of Firestore's Timestamp. */
function withTimestamps(document: Json): Json {
  return JSON.parse(JSON.stringify(document), (_, value) =>
    /^\d{4}-/.test(value) ? { toMillis: () => Date.parse(value) } : value,
  );
}

class Run {
  private readonly phone: Phone;
  private app!: CoinClient<FakePurchase>;
  private purchase!: FakePurchase;
  private last: { result: unknown } | undefined;

  constructor(
    store: Store,
    private readonly variables: Variables,
  ) {
    this.phone = new Phone(store);
    Object.assign(variables, { alice: this.phone.alice, bob: this.phone.bob });
  }

  async steps(steps: Json[]): Promise<void> {
    for (const step of steps) {
      const [name, argument] =
        typeof step === "string" ? [step, {}] : (Object.entries(step)[0] as [string, Json]);
      await this.step(name, fill(argument, this.variables));
      await this.phone.clock.idle();
    }
  }

  private async step(name: string, arg: Json): Promise<unknown> {
    const { phone, app, variables } = this;
    switch (name) {
      case "start":
        app?.dispose();
        phone.clock.timers.clear();
        this.app = phone.newClient(arg);
        return;
      case "launch": {
        const queue = await phone.store.unfinished();
        await this.step("start", arg);
        return this.call(() =>
          Promise.all([this.app.resume(), ...queue.map((p) => this.app.deliver(p, p))]),
        );
      }
      case "resume":
      case "accountToken":
      case "forgetAnswers":
      case "dispose":
        return this.call(async () => app[name]());
      case "startCheckout":
        return this.call(() => app.startCheckout(arg.productId, arg.quantity));
      case "getWallet":
        return this.call(() => app.getWallet(arg.include, arg.ids));
      case "deliver": {
        const receipt = arg.receipt ?? this.purchase.receipt;
        return this.call(
          () => app.deliver({ ...this.purchase, receipt }, this.purchase),
          arg.times,
        );
      }
      case "spend": {
        const expiresAt = arg.expiresInMs && new Date(Date.now() + arg.expiresInMs);
        const { expectedTotal, expectedGives } = arg;
        return this.call(
          () => app.spend(arg.items, { expectedTotal, expectedGives, expiresAt }),
          arg.times,
        );
      }
      case "balancesAt":
        return this.call(async () => balancesAt(withTimestamps(arg.wallet), new Date(arg.time)));
      case "reverse": {
        const { entries } = await storedWallet(phone.alice);
        const operator = { uid: `support-${phone.alice}`, operator: true, allowance: 1000 };
        const { idToken }: Json = await sandbox.control("token", operator);
        return httpCall(url, async () => idToken)("adminAdjust", {
          uid: phone.alice,
          idempotencyKey: randomUUID(),
          reason: "test",
          reverse: entries?.[0]?.id,
        });
      }
      case "signIn":
        phone.user = arg;
        return;
      case "buy": {
        const { productId, ...options } = arg;
        const { accountToken } = (await callAs(phone.alice)("getWallet", {})) as Wallet;
        this.purchase = await phone.store.buy(productId, { accountToken, ...options });
        const { id, receipt } = this.purchase;
        return Object.assign(variables, { id, receipt, token: accountToken });
      }
      case "grant":
        return callAs(null)("grantCoins", {
          uid: phone.alice,
          idempotencyKey: randomUUID(),
          reason: "test",
          ...arg,
        });
      case "publish": {
        const catalog = readFileSync(new URL(arg, file), "utf8");
        return callAs(null)("publishCatalog", { catalog });
      }
      case "advanceClock":
        return sandbox.advanceClock(arg);
      case "control":
        return sandbox.control(arg.name, arg.data);
      case "disk":
        phone.disk = arg;
        return;
      case "age": {
        const ms = arg * 3_600_000;
        const answers = phone.saved("answers").map((a) => ({ ...a, at: a.at - ms }));
        const spends = phone
          .saved("spends")
          .map((s) => ({ ...s, expiresAt: s.expiresAt && new Date(Date.parse(s.expiresAt) - ms) }));
        phone.disk["coinledger.answers"] = JSON.stringify(answers);
        phone.disk["coinledger.spends"] = JSON.stringify(spends);
        return;
      }
      case "fault":
        return phone.faults.push(arg);
      case "repair":
        phone.faults = [];
        return;
      case "release":
        for (const release of phone.stalled.splice(0)) release();
        return;
      case "wait":
        return phone.clock.advance(
          typeof arg === "number" ? arg : (phone.clock.nextTimer ?? assert.fail("no timer is set")),
        );
      case "repeat":
        for (const set of arg.each ?? Array.from({ length: arg.times }, (_, i) => ({ i: i + 1 }))) {
          Object.assign(variables, set);
          await this.steps(arg.steps);
        }
        return;
      case "expect":
        for (const [fact, want] of Object.entries(arg)) {
          const got = JSON.stringify((await this.fact(fact)) ?? null);
          assert.ok(
            matches(JSON.parse(got), want),
            `${fact} is ${got}, want ${JSON.stringify(want)}`,
          );
        }
        return;
      default:
        assert.fail(`unknown step ${name}`);
    }
  }

  /** Calls one of the client's methods without waiting for it, since it may stall. */
  private call(method: () => Promise<unknown>, times = 1): void {
    for (let i = 0; i < times; i++) {
      const last: { result: unknown } = { result: "waiting" };
      this.last = last;
      void this.phone.clock
        .run(method)
        .catch((error: unknown) => ({ threw: String(error) }))
        .then((result) => Object.assign(last, { result }));
    }
  }

  private fact(name: string): unknown {
    const { phone } = this;
    const facts: Record<string, () => unknown> = {
      ledger: () => ledger(phone.alice),
      bobsLedger: () => ledger(phone.bob),
      balances: async () => (await storedWallet(phone.alice)).balances,
      queued: async () => (await phone.store.unfinished()).length,
      sold: () => sandbox.control(`purchases?device=${phone.alice}`),
      calls: () => phone.calls,
      sent: () => phone.sent,
      purchases: () => phone.purchases,
      purchase: () => phone.purchases.at(-1),
      spends: () => phone.spends,
      spend: () => phone.spends.at(-1),
      wallet: () => phone.wallet,
      spendKeys: () => new Set(phone.spends.map(({ key }) => key)).size,
      savedAtOnSpend: () => phone.savedAtOnSpend,
      result: () => this.last?.result,
      errors: () => phone.errors.join("\n"),
      saved: () =>
        Object.fromEntries(
          ["receipts", "answers", "spends"].map((k) => [k, phone.saved(k).length]),
        ),
      disk: () => Object.values(phone.disk).join("\n"),
      nextTimer: () => phone.clock.nextTimer,
      differentWaits: () => phone.clock.waits.size,
    };
    return (facts[name] ?? assert.fail(`unknown fact ${name}`))();
  }
}

for (const scenario of JSON.parse(readFileSync(file, "utf8"))) {
  if (scenario.only?.includes("js") === false) continue;
  if (!scenario.name.includes(process.env.SCENARIO ?? "")) continue;
  test(scenario.name, async () => {
    for (const variables of scenario.each ?? [{}]) {
      await sandbox.control("notifications", { mode: "drop" });
      await new Run(fill(scenario.store ?? "google_play", variables), variables).steps(
        scenario.steps,
      );
    }
  });
}
