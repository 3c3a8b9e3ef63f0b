// The editor's rules that need no browser.

import assert from "node:assert/strict";
import { test } from "node:test";
import { applyDraft, type Edit, type Field, fileOf, openBook } from "../src/catalog/book";
import { pathKey, readEntry } from "../src/catalog/typed";
import { instant } from "../src/catalog/zone";

test("a key that the editor doesn't know survives a form and a publication", () => {
  const later = { later: [1, { a: 2 }] };
  const hint = { price: { coins: 10 }, limit: { count: 3, ...later }, ...later };
  const sales = [{ from: "2040-01-01T00:00:00.5Z", until: "2040-01-02T00:00:00Z", items: { hint: later }, ...later }];
  const file = { timeZone: "UTC", items: { hint, constructor: later }, products: {}, currencies: {}, sales, ...later };
  const fields: Field[] = [
    { key: "price", type: "amounts", required: true },
    { key: "limit", type: "group", fields: [{ key: "count", type: "number" }] },
  ];
  const typed = new Map([[pathKey(["limit", "count"]), "4"]]);
  const now = readEntry(fields, hint, { typed, problems: new Map(), currencies: ["coins"], zone: "UTC" });
  const { book } = applyDraft(openBook(file), [{ section: "items", id: "hint", was: hint, now }]);
  const items = { ...file.items, hint: { ...hint, limit: { count: 4, ...later } } };
  assert.deepEqual(JSON.parse(fileOf(book)), { ...file, items });
});

test("an edit clashes only where a colleague has changed the same thing in another way", () => {
  const [was, dearer, limited] = [{ price: 1 }, { price: 2 }, { price: 1, paidOnly: true }];
  const outcome = (edit: Pick<Edit, "was" | "now">, theirs?: object) => {
    const base = openBook({ items: theirs ? { a: { ...theirs } } : {} });
    const { book, clashes, spent } = applyDraft(base, [{ section: "items", id: "a", ...edit }]);
    return clashes.length > 0 ? "clash" : spent.length > 0 ? "done already" : book.items.get("a");
  };
  assert.deepEqual(outcome({ was, now: dearer }, limited), { price: 2, paidOnly: true });
  assert.equal(outcome({ was, now: dearer }, dearer), "done already");
  assert.equal(outcome({ was, now: dearer }, { price: 3 }), "clash");
  assert.equal(outcome({ was, now: dearer }), "clash", "they removed it");
  assert.equal(outcome({ was }, limited), "clash", "they changed what I removed");
  assert.equal(outcome({ now: was }, limited), "clash", "we both added it");
});

test("a time is read in the catalog's zone, around its changes of the clock too", () => {
  assert.equal(instant("2027-02-01T00:00", "Asia/Kolkata"), Date.parse("2027-01-31T18:30Z"));
  assert.equal(instant("2027-03-14T03:00", "America/New_York"), Date.parse("2027-03-14T07:00Z"));
  assert.equal(instant("2027-03-14T02:30", "America/New_York"), undefined);
  assert.equal(instant("2027-10-31T02:30", "Europe/Berlin"), Date.parse("2027-10-31T00:30Z"));
});
