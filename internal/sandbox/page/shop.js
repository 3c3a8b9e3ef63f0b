// Draws what is for sale: the catalog, with the sales, limits and first bonuses that getWallet reports.

import { byId, field, fill, formValues, h } from "./dom.js";
import { amount, dotted, moment } from "./format.js";

/** @import {Catalog, Item, Product, Shop, Wallet} from "./api.js" */
/** @typedef {{now: string, entitlements: Wallet["entitlements"]}} Player what an item's locks depend on */

/** Of products, and of items. getWallet takes 200 ids. */
const MAX_SHOWN = 100;

/**
 * Reports whether a catalog has more than plain coins at fixed prices.
 * @param {Catalog} catalog
 */
export const hasEconomy = ({ currencies, sales, products, items }) =>
  Object.keys(currencies).length > 1 || Boolean(sales) || Boolean(currencies.coins.refill) ||
  Object.values(products).some((p) => p.firstBonus || p.plans || p.lasts) ||
  Object.values(items).some((i) => i.limit || i.gives || i.paidOnly || i.serverOnly || i.lasts || i.requires || i.from || i.until);

/** @param {object} listed products or items */
function shown(listed) {
  const filter = field("filter").value.trim().toLowerCase();
  return Object.keys(listed).filter((id) => id.toLowerCase().includes(filter)).slice(0, MAX_SHOWN);
}

/** @param {Catalog} catalog */
export const shownIds = (catalog) => [...shown(catalog.products), ...shown(catalog.items)];

/**
 * The plans under which a store sells a product, where "" is none. Apple's start with a capital P.
 * @param {Product} product @param {string} store
 */
function plansAt(product, store) {
  const apple = store === "app_store";
  const plans = Object.keys(product.plans ?? {}).filter((plan) => plan.startsWith("P") === apple);
  return apple || plans.length === 0 ? ["", ...plans] : plans;
}

/** @param {Catalog} catalog @param {Shop} shop @param {string} id @param {string} plan */
function productTile(catalog, shop, id, plan) {
  const [product, offer] = [catalog.products[id], shop.products?.[id]];
  const sale = offer?.saleEndsAt && catalog.sales?.find((s) => s.products?.[id] && Date.parse(s.until) === Date.parse(offer.saleEndsAt ?? ""));
  const terms = { ...product, ...offer, ...product.plans?.[plan], ...(sale ? sale.products?.[id].plans?.[plan] : {}) };
  const gives = dotted(amount(terms.paid), amount(terms.bonus) && `bonus: ${amount(terms.bonus)}`);
  const summary = product.kind === "subscription" ? `${gives || product.entitlement} a period` :
    dotted(gives, product.kind === "permanent" && "permanent", product.lasts && `${product.lasts} of ${product.entitlement}`);
  const name = plan ? `${id} (${plan})` : id;
  return h("button", { "data-product": id, "data-plan": plan, "data-key": name, "aria-label": `Buy ${name}` },
    h("b", {}, name), h("small", {}, dotted(product.name, summary)),
    offer?.firstBonus && amount(terms.firstBonus) ? h("small", { class: "good" }, `First time: +${amount(terms.firstBonus)}`) : "",
    offer?.saleEndsAt ? h("small", { class: "warn" }, `On sale until ${moment(offer.saleEndsAt)}`) : "");
}

/**
 * Says why a player can't have an item now, apart from its price and its limit.
 * @param {Item} item @param {Player} player
 */
function lockOf({ from, until, requires }, { now, entitlements }) {
  if (from && Date.parse(now) < Date.parse(from)) return `not available before ${moment(from)}`;
  if (until && Date.parse(now) >= Date.parse(until)) return `not available since ${moment(until)}`;
  return requires && !Object.hasOwn(entitlements, requires) ? `requires ${requires}` : "";
}

/** @param {string} id @param {Item} item @param {Player} player @param {NonNullable<Shop["offers"]>[string]} [offer] */
function describeItem(id, item, player, offer = {}) {
  const [lock, unlocks] = [lockOf(item, player), item.entitlement ?? id];
  const gives = amount(offer.gives ?? item.gives);
  return dotted(
    lock && `Locked: ${lock}`,
    item.lasts ? `${item.repeatable ? "Adds" : "Rents"} ${item.lasts} of ${unlocks}` : item.entitlement && `Unlocks ${unlocks}`,
    !lock && item.until && `Available until ${moment(item.until)}`,
    gives && `Gives ${gives}`,
    offer.saleEndsAt && `On sale until ${moment(offer.saleEndsAt)}, usually ${amount(offer.regularPrice) || "free"}`,
    offer.remaining !== undefined && `${offer.remaining} left${offer.resetsAt ? ` until ${moment(offer.resetsAt)}` : ""}`,
    item.limit?.group && `The group ${item.limit.group} shares this limit`,
    item.paidOnly && "Takes only paid coins",
    item.serverOnly && "Server only: the page acts as your server, and calls chargeCoins");
}

/** @param {Catalog} catalog @param {Shop} shop @param {Player} player */
export function showShop(catalog, shop, player) {
  byId("filter-row").hidden = Math.max(Object.keys(catalog.products).length, Object.keys(catalog.items).length) <= MAX_SHOWN && !field("filter").value;
  const { store } = formValues("offer");
  const tiles = shown(catalog.products).flatMap((id) => plansAt(catalog.products[id], store).map((plan) => productTile(catalog, shop, id, plan)));
  fill("products", ...(store ? tiles : ["The stores run elsewhere."]));

  const [select, ids] = [field("items"), shown(catalog.items)];
  const chosen = ids.includes(select.value) ? select.value : ids[0];
  fill("items", ...ids.map((id) => h("option", { value: id },
    dotted(id, catalog.items[id].name, amount(shop.prices?.[id] ?? catalog.items[id].price) || "free", lockOf(catalog.items[id], player) && "locked"))));
  if (chosen && select.value !== chosen) select.value = chosen;
  fill("item-note", chosen ? describeItem(chosen, catalog.items[chosen], player, shop.offers?.[chosen]) : "");
}
