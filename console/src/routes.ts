// Each view's address. It is all in the fragment, so it works wherever the page
// is served, and no uid or email address reaches a request log.

import { useEffect, useState } from "preact/hooks";
import type { Match } from "./types";

const address = (...parts: string[]) => `#/${parts.map(encodeURIComponent).join("/")}`;

export const to = {
  search: (text: string) => address("search", text),
  player: (uid: string) => address("player", uid),
  purchase: (receiptId: string) => address("purchase", receiptId),
  list: (name: string) => address(name),
  catalog: (...parts: string[]) => address("catalog", ...parts),
  match({ kind, uid, receiptId, store = "", orderId = "" }: Match) {
    const page = uid ? to.player(uid) : receiptId ? to.purchase(receiptId) : address("order", store, orderId);
    return `${page}?by=${kind}`;
  },
};

export interface Route {
  path: string;
  parts: string[];
  query: URLSearchParams;
}

function parse(hash: string): Route {
  const [path = "", search] = hash.replace(/^#\/?/, "").split("?");
  const query = new URLSearchParams(search);
  try {
    return { path, parts: path.split("/").map(decodeURIComponent), query };
  } catch {
    return { path, parts: ["malformed"], query };
  }
}

/** Changes one of the view's settings in its address, without a step for Back. */
export function replaceQuery(name: string, value: string) {
  const { path, query } = parse(location.hash);
  if (value) query.set(name, value);
  else query.delete(name);
  location.replace(`#/${path}${query.size > 0 ? `?${query}` : ""}`);
}

export function useRoute(): Route {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const update = () => setHash(location.hash);
    update(); // it may have changed since the first render
    addEventListener("hashchange", update);
    return () => removeEventListener("hashchange", update);
  }, []);
  return parse(hash);
}
