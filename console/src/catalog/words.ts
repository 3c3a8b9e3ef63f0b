// What the editor calls things. The fields themselves come from the server, so
// one that is missing here is still shown, under its key and without a hint.

import * as format from "../format";
import { type Book, type Entry, entryOf, type Field, isEntry, type Json, type Section, valueAt, zoneOf } from "./book";
import { showTime } from "./zone";

export const nouns: Record<Section, string> = {
  items: "item",
  products: "product",
  currencies: "currency",
  sales: "sale",
  settings: "settings",
};

export const nounOf = (key: string) => (valueAt(nouns, key) as string | undefined) ?? key.replace(/s$/, "");

/** "paidOnly" is "Paid only". */
export const labelOf = (key: string) =>
  format.capitalize(key.replace(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`));

/** By a field's key. Choices are offered, and the server decides what else it takes. */
export const help: Record<string, { hint?: string; choices?: string[] }> = {
  name: { hint: "What players see." },
  price: { hint: "Write 0 if it is free." },
  gives: { hint: "Free coins that the buyer gets." },
  repeatable: { hint: "Otherwise it is bought once, and stays unlocked." },
  paidOnly: { hint: "Free coins can't pay for it." },
  serverOnly: { hint: "Only your servers can charge for it." },
  count: { hint: "How many a player may buy." },
  per: { hint: "Or a length of time from the first purchase, such as 23h.", choices: ["day", "week", "month", "ever"] },
  group: { hint: "Items of one group share the count." },
  requires: { hint: "An entitlement that the buyer must have." },
  entitlement: { hint: "The access that it gives." },
  lasts: { hint: "How long the access lasts, such as 72h or 30d." },
  kind: { choices: ["consumable", "subscription", "permanent"] },
  paid: { hint: "The coins that the buyer pays for." },
  bonus: { hint: "Free coins on top of those." },
  trial: { hint: "What a subscription's free trial gives." },
  firstBonus: { hint: "Free coins for a player's first purchase of it." },
  endsAt: { hint: "All of it expires then." },
  amount: { hint: "How many arrive each time." },
  upTo: { hint: "Refilling stops at this balance." },
  stripePrice: { hint: "The id of its price in Stripe, to sell it on the web." },
  every: { hint: "Such as 30m, or day for each midnight." },
  timeZone: {
    hint: "Days, weeks and months of limits start at its midnight. Changing it moves no sale.",
    choices: ["UTC", ...Intl.supportedValuesOf("timeZone")],
  },
};

export function showValue(field: Field | undefined, value: Json | undefined, zone: string): string {
  if (value === undefined) return "";
  if (field?.type === "amounts") return format.amounts(value as Record<string, number>);
  if (field?.type === "time") return showTime(Date.parse(String(value)), zone);
  if (typeof value === "number") return format.number(value);
  return value === true ? "yes" : typeof value === "string" ? value : JSON.stringify(value);
}

/** One value of an entry in words. In a sale, `usual` is what it replaces. */
export interface Described {
  text: string;
  usual: string;
}

/** The entries that a sale's own stand in for, by the key that they are under. */
export function usualOf(book: Book, sale: Entry): Entry {
  const of = (section: "items" | "products") =>
    Object.fromEntries(Object.keys(entryOf(sale, section)).map((id) => [id, book[section].get(id)]));
  return { items: of("items"), products: of("products") };
}

/** Every value of an entry by its label, including those that no field describes. */
export function describe(
  fields: Field[],
  entry: Entry,
  zone: string,
  usual?: Json,
  within = "",
): [string, Described][] {
  return [...new Set([...fields.map(({ key }) => key), ...Object.keys(entry)])].flatMap((key) => {
    const [field, value, replaced] = [fields.find((f) => f.key === key), valueAt(entry, key), valueAt(usual, key)];
    const label = within ? `${within} ${labelOf(key).toLowerCase()}` : labelOf(key);
    if (value === undefined) return [];
    if (!field?.fields || !isEntry(value)) {
      return [[label, { text: showValue(field, value, zone), usual: showValue(field, replaced, zone) }]];
    }
    const inner = field.fields;
    if (field.type === "group") return describe(inner, value, zone, replaced, label);
    return Object.keys(value).flatMap((id): [string, Described][] => {
      const name = within ? `${within} ${nounOf(key)} ${id}` : `${format.capitalize(nounOf(key))} ${id}`;
      const values = describe(inner, entryOf(value, id), zone, valueAt(replaced, id), `${name}:`);
      return values.length > 0 ? values : [[name, { text: "listed", usual: "" }]];
    });
  });
}

/** A sale is named after what is in it. */
export function saleName(sale: Entry): string {
  const [first = "nothing", ...rest] = [
    ...Object.keys(entryOf(sale, "items")),
    ...Object.keys(entryOf(sale, "products")),
  ];
  return rest.length > 0 ? `${first} and ${format.number(rest.length)} more` : first;
}

export function saleTimes({ from, until }: Entry, book: Book): string {
  return [from, until].map((at) => showTime(Date.parse(String(at)), zoneOf(book))).join(" until ");
}

export function entryName(section: Section, id: string, entry: Entry = {}): string {
  if (section === "settings") return "Settings";
  return section === "sales" ? `Sale of ${saleName(entry)}` : `${format.capitalize(nouns[section])} ${id}`;
}
