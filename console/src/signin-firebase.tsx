import { type Auth, signInWithEmailAndPassword, type User } from "@firebase/auth";
import { useEffect, useMemo, useState } from "preact/hooks";
import { Failure, type Session, sessionEnded } from "./api";
import { connect, errorCode, explain, type Factor, secondFactors, signInWithGoogle } from "./firebase";
import { Door } from "./frame";
import { Field, Problem, submit } from "./parts";
import { settings } from "./settings";

/** Follows who is signed in. */
export function useFirebaseSession() {
  // Not before now, since the SDK looks for a session only once, and one may have been borrowed from another tab.
  const auth = useMemo(() => (settings.firebase?.apiKey ? connect(settings.firebase) : undefined), []);
  const [session, setSession] = useState<Session | null>();
  const [notice, setNotice] = useState("");

  function open(user: User): Session {
    function signOut(why = "") {
      setNotice(why);
      void auth?.signOut();
    }
    async function idToken() {
      try {
        return await user.getIdToken();
      } catch (error) {
        if (["user-token-expired", "user-disabled"].includes(errorCode(error))) signOut(sessionEnded);
        throw new Failure(explain(error));
      }
    }
    return { uid: user.uid, name: user.email ?? user.uid, idToken, signOut };
  }
  useEffect(() => auth?.onAuthStateChanged((user) => setSession(user && open(user))), []);
  return { auth, session, notice, known: session !== undefined };
}

export function FirebaseSignIn({ auth, known, notice }: { auth?: Auth; known: boolean; notice: string }) {
  if (!auth) {
    return (
      <Door title="Sign-in is not set up">
        <p>
          The console was deployed without its API key. Ask whoever deploys to deploy again, and to read the last lines
          that it prints.
        </p>
      </Door>
    );
  }
  if (!known) {
    return (
      <Door title="One moment">
        <p role="status">Checking whether you are signed in…</p>
      </Door>
    );
  }
  return <Forms auth={auth} notice={notice} />;
}

function Forms({ auth, notice }: { auth: Auth; notice: string }) {
  const [problem, setProblem] = useState(notice);
  const [busy, setBusy] = useState(false);
  const [factors, setFactors] = useState<Factor[]>();

  async function attempt(step: () => Promise<unknown>) {
    if (busy) return;
    setBusy(true);
    setProblem("");
    try {
      await step();
    } catch (error) {
      if (errorCode(error) === "multi-factor-auth-required") setFactors(secondFactors(auth, error));
      else setProblem(explain(error));
    }
    setBusy(false);
  }
  const withPassword = ({ email = "", password = "" }: Record<string, string>) =>
    attempt(() => signInWithEmailAndPassword(auth, email.trim(), password));

  return (
    <Door title={factors ? "Confirm that it is you" : "Sign in"}>
      <Problem>{problem}</Problem>
      {factors ? (
        <>
          {factors.map((factor) => (
            <SecondFactor key={factor.id} factor={factor} attempt={attempt} />
          ))}
          <button type="button" onClick={() => setFactors(undefined)}>
            Start again
          </button>
        </>
      ) : (
        <>
          <p class="soft">Use your own operator account. What you look up and do is recorded under it.</p>
          <button type="button" onClick={() => attempt(() => signInWithGoogle(auth))}>
            Sign in with Google
          </button>
          <form class="stack ruled" onSubmit={submit(withPassword)}>
            <Field label="Email" name="email" inputMode="email" autoComplete="username" required />
            <Field label="Password" name="password" secret autoComplete="current-password" required />
            <button type="submit" class="primary">
              Sign in
            </button>
          </form>
        </>
      )}
      {busy && <p role="status">Signing in…</p>}
    </Door>
  );
}

function SecondFactor({ factor, attempt }: { factor: Factor; attempt(step: () => Promise<unknown>): void }) {
  const [ready, setReady] = useState(!factor.send);
  const send = () => attempt(async () => factor.send?.().then(() => setReady(true)));
  return (
    <form
      class="stack ruled"
      onSubmit={submit(({ code = "" }) => attempt(() => factor.verify(code.replace(/\s/g, ""))))}
    >
      <h2>{factor.label}</h2>
      {factor.send && (
        <button type="button" onClick={send}>
          {ready ? "Send another code" : "Send a code"}
        </button>
      )}
      {ready && (
        <>
          <Field label="Code" name="code" inputMode="numeric" autoComplete="one-time-code" required />
          <button type="submit" class="primary">
            Confirm
          </button>
        </>
      )}
    </form>
  );
}
