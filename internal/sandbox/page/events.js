// Draws the latest events, if the configuration has them.

import { control } from "./api.js";
import { byId, fill, h } from "./dom.js";
import { dotted, moment, number } from "./format.js";

/**
 * @typedef {{id: string, type: string, uid: string, time: string,
 *   changes: Record<string, {paid: number, free: number}>}} CoinEvent
 */

const SHOWN = 20;

/** Each event is drawn once, so that one which the user has opened stays open. @type {Map<string, HTMLElement>} */
let rows = new Map();

/** @param {CoinEvent} event */
function row(event) {
  const changes = Object.entries(event.changes).filter(([, { paid, free }]) => paid + free !== 0)
    .map(([currency, { paid, free }]) => `${paid + free > 0 ? "+" : ""}${number(paid + free)} ${currency}`);
  return h("details", {},
    h("summary", {}, h("b", {}, event.type), ` ${dotted(event.uid, ...changes, moment(event.time))}`),
    h("pre", {}, JSON.stringify(event, null, 2)));
}

export async function refreshEvents() {
  /** @type {{enabled: boolean, events: CoinEvent[]}} */
  const { enabled, events } = await control(`events?last=${SHOWN}`);
  byId("events-card").hidden = !enabled;
  if (enabled) byId("server-tab").hidden = false;
  if (rows.size > 0 && rows.has(events.at(-1)?.id ?? "")) return;
  rows = new Map(events.toReversed().map((event) => [event.id, rows.get(event.id) ?? row(event)]));
  fill("events", ...(rows.size ? rows.values() : [h("span", { class: "empty" }, "No events yet. Buy or spend some coins.")]));
}
