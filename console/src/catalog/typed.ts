// Turns what was typed into a form into an entry. Only the inputs that were
// touched are read, so every other value stays exactly as it was.

import { type Entry, entryOf, type Field, type Json, valueAt } from "./book";
import { instant, isZone } from "./zone";

export type Path = string[];

export const pathKey = (path: Path) => JSON.stringify(path);

/** Texts by the pathKey of their input. */
export type ByPath = Map<string, string>;

interface Reading {
  typed: ByPath;
  problems: ByPath;
  currencies: string[];
  zone: string;
}

function readValue(type: Field["type"], path: Path, text: string, { problems, zone }: Reading): Json | undefined {
  const refuse = (problem: string) => void problems.set(pathKey(path), problem);
  if (text === "") return undefined;
  if (type === "switch") return true;
  if (type === "number") {
    return /^\d{1,15}$/.test(text) ? Number(text) : refuse("Write a whole number in plain digits, such as 1200.");
  }
  if (type === "time") {
    const at = instant(text, zone);
    if (at === undefined) return refuse(`There is no such time in ${zone}. The clocks may skip it.`);
    return new Date(at).toISOString().replace(".000", "");
  }
  return path[0] === "timeZone" && !isZone(text) ? refuse("Choose a zone from the list, such as Asia/Seoul.") : text;
}

/** Amounts have no zeros. But a typed 0 leaves an empty set, which means "nothing" and not "as usual". */
function readAmounts(stored: Json | undefined, path: Path, reading: Reading): Json | undefined {
  const touched = reading.currencies.filter((currency) => reading.typed.has(pathKey([...path, currency])));
  if (touched.length === 0) return stored;
  const amounts: Entry = { ...(stored as Entry) };
  if (stored && Object.keys(amounts).length === 0) amounts.coins = 0; // as the form shows it
  for (const currency of touched) {
    const at = [...path, currency];
    amounts[currency] = readValue("number", at, reading.typed.get(pathKey(at))?.trim() ?? "", reading);
  }
  const given = Object.entries(amounts).filter(([, n]) => n !== undefined);
  return given.length > 0 ? Object.fromEntries(given.filter(([, n]) => n !== 0)) : undefined;
}

const unlessEmpty = (entry: Entry) => (Object.keys(entry).length > 0 ? entry : undefined);

function readField(field: Field, parent: Entry, path: Path, reading: Reading): Json | undefined {
  const { key, type, fields = [] } = field;
  if (type === "amounts") return readAmounts(valueAt(parent, key), path, reading);
  if (type === "group") return unlessEmpty(readEntry(fields, entryOf(parent, key), reading, path, true));
  if (type === "map") {
    const all = entryOf(parent, key);
    const read = Object.keys(all).map((id) => [id, readEntry(fields, entryOf(all, id), reading, [...path, id])]);
    return unlessEmpty(Object.fromEntries(read));
  }
  const text = reading.typed.get(pathKey(path));
  return text === undefined ? valueAt(parent, key) : readValue(type, path, text.trim(), reading);
}

/** Returns the entry with what was typed. What can't be read is added to the reading's problems. */
export function readEntry(fields: Field[], entry: Entry, reading: Reading, path: Path = [], optional = false): Entry {
  const result = { ...entry };
  for (const field of fields) {
    result[field.key] = readField(field, entry, [...path, field.key], reading);
    if (result[field.key] === undefined) delete result[field.key];
  }
  if (optional && !unlessEmpty(result)) return result;
  for (const { key, type, required } of fields) {
    const at = pathKey(type === "amounts" ? [...path, key, "coins"] : [...path, key]);
    const explained = [...reading.problems.keys()].some((other) =>
      other.startsWith(pathKey([...path, key]).slice(0, -1)),
    );
    if (required && result[key] === undefined && !explained) reading.problems.set(at, "Fill this in.");
  }
  return result;
}
