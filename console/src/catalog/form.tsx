// The page of one item, product, currency or sale.

import { useEffect, useRef, useState } from "preact/hooks";
import { useDesk } from "../load";
import { Problem, Title } from "../parts";
import { to } from "../routes";
import { currenciesOf, type Entry, entryOf, merge, type Section, saleId, zoneOf } from "./book";
import { useEditor } from "./editor";
import { Control, type Form, FormContext, Inputs } from "./inputs";
import { type ByPath, type Path, pathKey, readEntry } from "./typed";
import { entryName, nouns } from "./words";

const idPath = ["(id)"]; // no field has such a key

/** A copy of an entry with an empty one at the path, or with nothing there. */
function withListed(entry: Entry, [key = "", ...rest]: Path, listed: boolean): Entry {
  const { [key]: _, ...others } = entry;
  if (rest.length > 0) return { ...entry, [key]: withListed(entryOf(entry, key), rest, listed) };
  return listed ? { ...entry, [key]: {} } : others;
}

/** Without an id, the entry is a new one. */
export function EntryPage({ section, id }: { section: Section; id?: string }) {
  const { book } = useEditor();
  const entry = id === undefined ? undefined : book[section].get(id);
  const name = id === undefined ? `New ${nouns[section]}` : entryName(section, id, entry);
  return (
    <>
      <Title name={name}>
        <bdi>{name}</bdi>
      </Title>
      {id !== undefined && !entry ? (
        <p>The catalog has no such {nouns[section]}, or your draft removes it.</p>
      ) : (
        <EntryForm section={section} id={id} entry={entry} />
      )}
    </>
  );
}

function EntryForm({ section, id, entry }: { section: Section; id?: string; entry?: Entry }) {
  const { operator } = useDesk();
  const editor = useEditor();
  const { book, check } = editor;
  // Once something is typed, the form keeps what it started from, so that saving changes only that.
  const [work, setWork] = useState<{ from?: Entry; entry: Entry; typed: ByPath }>();
  const [unreadable, setUnreadable] = useState<ByPath>(new Map());
  const [saved, setSaved] = useState(false);
  const element = useRef<HTMLFormElement>(null);
  const start = { from: entry, entry: entry ?? {}, typed: new Map<string, string>() };
  const current = work ?? start;
  const fields = editor.base.fields[section];
  const needsId = id === undefined && section !== "sales";

  const problems = new Map(unreadable);
  const { place, text = "" } = check?.mistake ?? {};
  if (!work && place?.section === section && place.id === id) problems.set(pathKey(place.path), text);
  useEffect(() => {
    const input = element.current?.querySelector<HTMLElement>("[aria-invalid=true]");
    input?.closest("details")?.setAttribute("open", "");
    if (unreadable.size > 0) input?.focus();
  }, [unreadable, check]);

  function change(next: (before: typeof current) => Partial<typeof current>) {
    setSaved(false);
    setWork((before = start) => ({ ...before, ...next(before) }));
  }
  const form: Form = {
    typed: current.typed,
    problems,
    type: (path, text) => change(({ typed }) => ({ typed: new Map(typed).set(pathKey(path), text) })),
    list: (path, listed) =>
      change(({ entry, typed }) => ({
        entry: withListed(entry, path, listed),
        typed: new Map([...typed].filter(([at]) => !at.startsWith(pathKey(path).slice(0, -1)))),
      })),
  };

  async function save(event: SubmitEvent) {
    event.preventDefault();
    const found: ByPath = new Map();
    const reading = { typed: current.typed, problems: found, currencies: currenciesOf(book), zone: zoneOf(book) };
    const mine = merge(current.from, readEntry(fields, current.entry, reading), entry) as Entry;
    const newId = section === "sales" ? saleId(mine) : (id ?? current.typed.get(pathKey(idPath))?.trim() ?? "");
    const other = newId === id ? undefined : book[section].get(newId);
    if (needsId && (other || !/^(?!__.*__$)[^\s,/]+$/.test(newId))) {
      found.set(
        pathKey(idPath),
        other ? `Another ${nouns[section]} has this id.` : "Write an id without spaces, commas or slashes.",
      );
    }
    const refuse = (problem: string) => found.set(pathKey([]), problem);
    let now = mine;
    if (section === "sales") {
      // A sale with the same times as another joins that one.
      now = merge(undefined, mine, other, () => refuse("Another sale at these times changes the same thing.")) as Entry;
      if (!now.items && !now.products) refuse("Add an item or a product to the sale.");
    }
    setUnreadable(found);
    if (found.size > 0) return;
    await editor.edit([{ section, id: newId, now }, ...(id !== undefined && id !== newId ? [{ section, id }] : [])]);
    setWork(undefined);
    setSaved(true);
    if (newId !== id) location.replace(to.catalog(section, newId));
  }

  async function remove() {
    await editor.edit([{ section, id: id ?? "" }]);
    location.replace(to.catalog(section));
  }

  return (
    <form ref={element} class="card stack entry" onSubmit={save}>
      <Problem>{problems.get(pathKey([]))}</Problem>
      <FormContext.Provider value={form}>
        <fieldset class="inputs" disabled={!operator.mayPublish}>
          {needsId && (
            <Control
              label="Id"
              type="text"
              path={idPath}
              stored=""
              hint="What your apps and the stores call it. It can't be changed later."
            />
          )}
          <Inputs fields={fields} entry={current.entry} inSale={section === "sales"} />
        </fieldset>
      </FormContext.Provider>
      {section === "sales" && <small>An amount that is left empty stays as it was. Write 0 for nothing.</small>}
      {operator.mayPublish && (
        <div class="buttons">
          <span role="status" class="soft">
            {work
              ? "Not saved yet."
              : saved && (check?.mistake ? "Saved, but the draft has a mistake." : "Saved in your draft.")}
          </span>
          {id !== undefined && section !== "settings" && (
            <button type="button" onClick={remove}>
              Remove this {nouns[section]}
            </button>
          )}
          <button type="submit" class="primary">
            Save to the draft
          </button>
        </div>
      )}
    </form>
  );
}
