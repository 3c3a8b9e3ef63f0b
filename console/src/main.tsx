import { render } from "preact";
import { useState } from "preact/hooks";
import "uplot/dist/uPlot.min.css";
import "./style.css";
import "./catalog/catalog.css";
import type { Session } from "./api";
import { App } from "./app";
import { keepFocus } from "./focus";
import { settings } from "./settings";
import { FirebaseSignIn, useFirebaseSession } from "./signin-firebase";
import { SandboxSignIn, sandboxSession } from "./signin-sandbox";
import { borrowSession } from "./tabs";

// The key makes each operator start afresh: nothing that one loaded or typed is left for the next.
const signedIn = (session: Session) => <App key={session.uid} session={session} />;

function WithFirebase() {
  const { session, ...state } = useFirebaseSession();
  return session ? signedIn(session) : <FirebaseSignIn {...state} />;
}

function WithSandbox() {
  const [state, setState] = useState({ notice: "" });
  const changed = (notice = "") => setState({ notice });
  const session = sandboxSession(changed);
  return session ? signedIn(session) : <SandboxSignIn notice={state.notice} signedIn={changed} />;
}

keepFocus();
history.scrollRestoration = "manual"; // a view's rows arrive later, so focus.ts does it
void borrowSession().then(() =>
  render(settings.firebase ? <WithFirebase /> : <WithSandbox />, document.getElementById("app") as HTMLElement),
);
