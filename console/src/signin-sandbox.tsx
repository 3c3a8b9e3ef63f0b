// Sign-in to a sandbox that has no Auth emulator, where anyone can be an operator.

import { Failure, lookUp, type Session } from "./api";
import { Door } from "./frame";
import { Field, Problem, submit } from "./parts";
import type { Amounts, Operator } from "./types";

const storageKey = "coinledger.sandboxOperator";

async function newToken(uid: string, catalog: boolean, allowance?: Amounts): Promise<string> {
  const body = JSON.stringify({ uid, operator: true, catalog, allowance });
  const response = await fetch("/sandbox/token", { method: "POST", body }).catch(() => {
    throw new Failure("The sandbox did not answer. Is it still running?");
  });
  const answer = await response.json();
  if (!response.ok) throw new Failure(`${answer.error.message}.`, "", true);
  return answer.idToken;
}

export function sandboxSession(changed: (notice?: string) => void): Session | undefined {
  const saved = sessionStorage.getItem(storageKey);
  if (!saved) return undefined;
  const { uid, daily, publishes } = JSON.parse(saved);
  const withoutAllowance: Session = {
    uid,
    name: uid,
    idToken: () => newToken(uid, publishes),
    signOut(why) {
      sessionStorage.removeItem(storageKey);
      changed(why);
    },
  };
  let currencies: string[] | undefined;
  // A new token each time, since the sandbox's clock can be moved.
  async function idToken() {
    currencies ??= (await lookUp<Operator>(withoutAllowance, { view: "operator" })).currencies;
    return newToken(uid, publishes, Object.fromEntries(currencies.map((currency) => [currency, daily])));
  }
  return { ...withoutAllowance, idToken };
}

export function SandboxSignIn({ notice, signedIn }: { notice: string; signedIn(): void }) {
  function signIn({ uid = "", daily, publishes }: Record<string, string>) {
    sessionStorage.setItem(
      storageKey,
      JSON.stringify({ uid: uid.trim(), daily: Number(daily), publishes: Boolean(publishes) }),
    );
    signedIn();
  }
  return (
    <Door title="Sign in">
      <p class="soft">This is the sandbox, so anyone can be an operator. A deployed console signs in with Firebase.</p>
      <Problem>{notice}</Problem>
      <form class="stack" onSubmit={submit(signIn)}>
        <Field label="Operator" name="uid" defaultValue="support" required maxLength={128} />
        <Field
          label="Daily allowance"
          name="daily"
          defaultValue="1000"
          hint="How much of each currency you may give or take in a day."
          required
          inputMode="numeric"
          pattern="[0-9]{1,12}"
        />
        <label class="switch">
          <input type="checkbox" name="publishes" defaultChecked /> May publish the catalog
        </label>
        <button type="submit" class="primary">
          Sign in
        </button>
      </form>
    </Door>
  );
}
