// Keeps the page in step with the sandbox.

import { control } from "./api.js";
import { byId, field, fill, h } from "./dom.js";
import { refreshEvents } from "./events.js";
import * as player from "./player.js";
import { hasEconomy, showShop, shownIds } from "./shop.js";
import { showPurchases, showSellers, showSwitches } from "./view.js";
import { showLedger, showWallet } from "./wallet.js";

/** @import {Catalog, Purchase, Shop, State, Wallet} from "./api.js" */

/** @type {Catalog | undefined} */
export let catalog;
/** @type {Purchase[]} */
export let purchases = [];
export let economy = false;
/** For each time that the user chose older entries, the seq that they start below. @type {string[]} */
export const ledgerPages = [];

/** @type {Shop} */
let shop = {};
/** What the shop depended on when it was fetched. */
let shopBasis = "";
/** @type {import("./shop.js").Player} */
let standing = { now: "", entitlements: {} };

/** @param {State} state */
async function refreshCatalog(state) {
  if (catalog?.catalogVersion === state.catalogVersion && catalog.project === state.project) return catalog;
  /** @type {Catalog} */
  const fresh = await control("state");
  showSellers(fresh);
  fill("grant-currency", ...Object.keys(fresh.currencies).map((id) => h("option", { value: id }, id)));
  field("grant-currency").value = "coins";
  return (catalog = fresh);
}

/**
 * Asks getWallet only when its answer may have changed, since it isn't a mere
 * read: it collects held purchases, and it moves the counts.
 * @param {Catalog} listed @param {number} lastSeq @param {string} now
 */
async function refreshShop(listed, lastSeq, now) {
  const basis = () => {
    const changes = [...(listed.sales ?? []).flatMap((s) => [s.from, s.until]), ...Object.values(shop.offers ?? {}).map((o) => o.resetsAt),
      ...Object.values(listed.items).map((item) => item.from), ...(shop.expiring ?? []).map((e) => e.expiresAt)];
    return JSON.stringify([player.uid, lastSeq, listed.catalogVersion, shownIds(listed), changes.filter((t) => t && Date.parse(t) <= Date.parse(now))]);
  };
  if (basis() === shopBasis) return;
  shop = economy ? await player.fetchShop(shownIds(listed)) : {};
  shopBasis = basis();
}

export function redrawShop() {
  if (catalog) showShop(catalog, shop, standing);
}

export async function refresh() {
  /** @param {Record<string, string>} [page] @returns {Promise<Wallet>} */
  const readWallet = (page) => control(`wallet?${new URLSearchParams({ uid: player.uid, ...page })}`);
  const before = ledgerPages.at(-1);
  const [state, stats, wallet, older, all, queue] = await Promise.all([
    control("state?brief"), control("stats"), readWallet(), before ? readWallet({ before }) : undefined,
    control(`purchases?device=${player.DEVICE}`), control(`queue?device=${player.DEVICE}`),
  ]);
  const listed = await refreshCatalog(state);
  const lastSeq = wallet.entries[0]?.seq ?? 0;
  economy ||= hasEconomy(listed) || Boolean(wallet.reserved) || wallet.entries.some((e) => e.expiresAt);
  if (economy) for (const element of document.querySelectorAll("[data-economy]")) element.removeAttribute("hidden");
  await Promise.all([refreshShop(listed, lastSeq, state.now), refreshEvents()]);

  purchases = all.purchases;
  standing = { now: state.now, entitlements: wallet.entitlements };
  redrawShop();
  showSwitches(state, stats.storeCalls, economy);
  showWallet(player.uid, wallet, shop.expiring ?? []);
  showLedger((older ?? wallet).entries, lastSeq, Object.keys(wallet.balances).length > 1);
  showPurchases(purchases, queue.purchases, economy);
  byId("offline").hidden = true;
}
