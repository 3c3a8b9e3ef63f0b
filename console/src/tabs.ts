// Lets a new tab borrow the session of a console that is open in another.
//
// A session is kept in sessionStorage, so that it ends with the last tab. Any page of the
// origin could ask for it, since a browser keeps no secret between the paths of one origin.
// So it is lent only where the console has the origin to itself, as at its run.app address,
// and in the sandbox. At cloudfunctions.net, the project's other functions share the origin.

import { settings } from "./settings";

const name = "coinledger.tabs";
const inSandbox = !settings.functions.includes("://");
const mayShare = isSecureContext && (location.pathname === "/" || inSandbox);
const answerTimeoutMs = 1000;

type Message = { ask: true } | { session: [string, string][] } | { signOut: true };

const ownSession = () =>
  Object.entries<string>(sessionStorage).filter(([key]) =>
    /^(firebase:authUser:|coinledger\.sandboxOperator$)/.test(key),
  );

/** Waits briefly for another tab's session, if this one has none. */
export async function borrowSession() {
  if (!mayShare || ownSession().length > 0) return;
  const { held } = await navigator.locks.query();
  if (!held?.some((lock) => lock.name === name)) return;
  const channel = new BroadcastChannel(name);
  await new Promise<void>((resolve) => {
    setTimeout(resolve, answerTimeoutMs);
    channel.onmessage = ({ data }: MessageEvent<Message>) => {
      if (!("session" in data)) return;
      for (const [key, value] of data.session) sessionStorage.setItem(key, value);
      resolve();
    };
    channel.postMessage({ ask: true });
  });
  channel.close();
}

/** Lends this tab's session to new tabs. It returns what to call when the session ends, which ends it in all of them. */
export function lendSession(signOut: () => void): (() => void) | undefined {
  if (!mayShare) return;
  const channel = new BroadcastChannel(name);
  channel.onmessage = ({ data }: MessageEvent<Message>) => {
    if ("signOut" in data) signOut();
    if ("ask" in data) channel.postMessage({ session: ownSession() });
  };
  // The lock tells a new tab that an answer is worth waiting for.
  let release = () => {};
  const ended = new Promise<void>((resolve) => {
    release = resolve;
  });
  void navigator.locks.request(name, { mode: "shared" }, () => ended);
  return () => {
    channel.postMessage({ signOut: true });
    channel.close();
    release();
  };
}
