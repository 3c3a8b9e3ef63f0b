// The items as a spreadsheet. The server reads it back: see shared/ledger/catalogform.

import { type Book, currenciesOf, type Entry, type Field, isEntry, type Json, valueAt, zoneOf } from "./book";
import { withOffset } from "./zone";

interface Column {
  name: string;
  cell(item: Entry): string | number;
}

/** The apostrophe keeps a spreadsheet from running text as a formula. */
function quoted(text: string): string {
  const guarded = /^[=+@'-]/.test(text) ? `'${text}` : text;
  return /[",;\t\r\n]/.test(guarded) ? `"${guarded.replaceAll('"', '""')}"` : guarded;
}

function columnsOf(fields: Field[], book: Book, parent: string[] = []): Column[] {
  const zone = zoneOf(book);
  return fields.flatMap(({ key, type, fields: inner = [] }): Column[] => {
    const path = [...parent, key];
    const name = path.join(".");
    const value = (item: Entry) => path.reduce<Json | undefined>(valueAt, item);
    if (type === "map") return [];
    if (type === "group") return columnsOf(inner, book, path);
    if (type === "amounts") {
      const used = new Set([...book.items.values()].flatMap((item) => Object.keys(value(item) ?? {})));
      const isNothing = (amounts: Json | undefined) => isEntry(amounts) && Object.keys(amounts).length === 0;
      return currenciesOf(book)
        .filter((currency) => currency === "coins" || used.has(currency) || book.currencies.size <= 5)
        .map((currency) => ({
          name: currency === "coins" ? name : `${name}.${currency}`,
          cell: (item) =>
            (valueAt(value(item), currency) as number) ?? (currency === "coins" && isNothing(value(item)) ? 0 : ""),
        }));
    }
    function cell(item: Entry) {
      const v = value(item);
      if (v === undefined || typeof v === "number") return v ?? "";
      if (type === "switch") return v ? "yes" : "";
      return type === "time" ? withOffset(Date.parse(String(v)), zone) : quoted(String(v));
    }
    return [{ name, cell }];
  });
}

export function itemsAsCsv(fields: Field[], book: Book, ids: string[]): Blob {
  const columns = columnsOf(fields, book);
  const rows = ids.map((id) => [quoted(id), ...columns.map(({ cell }) => cell(book.items.get(id) ?? {}))]);
  const lines = [["id", ...columns.map(({ name }) => name)], ...rows].map((cells) => `${cells.join(",")}\r\n`);
  // Without the byte order mark, Excel doesn't take the file as UTF-8.
  return new Blob(["\ufeff", lines.join("")], { type: "text/csv" });
}
