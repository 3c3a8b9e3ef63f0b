// Lets a new tab borrow the session of a console that is open in another.
//
// A session is kept in sessionStorage, so that it ends with the last tab. The
// project's other functions may share this origin, and so could use any channel
// whose name they knew. The name is therefore random, and is kept in a cookie
// that only pages at the console's own path can read.

const cookieName = "coinledgerTabs";
const channelKey = "coinledger.tabs";
const isSessionKey = (key: string) => /^(firebase:authUser:|coinledger\.(sandboxOperator|tabs)$)/.test(key);
const answerTimeoutMs = 1000;

type Message = { ask: true } | { session: [string, string][] } | { signOut: true };

function setCookie(value: string) {
  const path = location.pathname.replace(/(?<=.)\/$/, "");
  const secure = location.protocol === "https:" ? "; Secure" : "";
  // biome-ignore lint/suspicious/noDocumentCookie: not every supported browser has the Cookie Store API
  document.cookie = `${cookieName}=${value}; Path=${path}; SameSite=Strict${secure}${value ? "" : "; Max-Age=0"}`;
}

/** Waits briefly for another tab's session, if this one has none. */
export async function borrowSession() {
  const name = new RegExp(`(?:^|; )${cookieName}=([^;]+)`).exec(document.cookie)?.[1];
  if (!name || sessionStorage.getItem(channelKey)) return;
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
export function lendSession(signOut: () => void): () => void {
  const name = sessionStorage.getItem(channelKey) ?? crypto.getRandomValues(new Uint32Array(4)).join("-");
  sessionStorage.setItem(channelKey, name);
  setCookie(name);
  const channel = new BroadcastChannel(name);
  channel.onmessage = ({ data }: MessageEvent<Message>) => {
    if ("signOut" in data) signOut();
    if ("ask" in data)
      channel.postMessage({ session: Object.entries(sessionStorage).filter(([key]) => isSessionKey(key)) });
  };
  return () => {
    channel.postMessage({ signOut: true });
    channel.close();
    sessionStorage.removeItem(channelKey);
    setCookie("");
  };
}
