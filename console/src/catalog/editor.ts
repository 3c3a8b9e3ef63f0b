// The state that the catalog's pages share: the version in force, the draft on
// top of it, and what the server says of the result.

import { createContext } from "preact";
import { useContext, useEffect, useMemo, useState } from "preact/hooks";
import { asFailure, call, type Failure, type Session } from "../api";
import { type Loading, useDesk, useLoad } from "../load";
import { settings } from "../settings";
import {
  applyDraft,
  type Book,
  type Drafted,
  type Edit,
  type Entry,
  editKey,
  equal,
  type Fields,
  fileOf,
  openBook,
  type Section,
  settingsId,
} from "./book";
import { DraftStorage } from "./storage";

export const callCatalog = <Result>(session: Session, data: object) => call<Result>(session, "adminCatalog", data);

export interface Version {
  version: number;
  book: Book;
  fields: Fields;
  /** The server's time, which in the sandbox is not the browser's. */
  now: number;
}

/** Loads a version, or the one in force. */
export async function loadVersion(session: Session, version?: number): Promise<Version> {
  type Shown = { version: number; catalog: Entry; fields: Fields; now: string };
  const shown = await callCatalog<Shown>(session, { action: "show", version });
  const fields: Fields = { ...shown.fields, settings: [{ key: "timeZone", type: "text", required: true }] };
  return { version: shown.version, book: openBook(shown.catalog), fields, now: Date.parse(shown.now) };
}

export interface Published {
  version: number;
  changes: string[];
}

export const warningsOf = ({ changes }: Published) =>
  changes.filter((line) => /^(Warning:|There are \d+ more warnings)/.test(line));

/** Why the server would refuse a draft. */
export interface Mistake {
  text: string;
  /** Absent if it is about no one entry. */
  place?: { section: Section; id: string; path: string[] };
}

function locate({ message, details }: Failure, book: Book): Mistake {
  const [top = "", id = "", ...path] = (details.path ?? []) as string[];
  const text = `This ${details.problem}.`;
  if (top === "sales" && id)
    return { text, place: { section: top, id: [...book.sales.keys()][Number(id)] ?? "", path } };
  if (Object.hasOwn(book, top) && id) return { text, place: { section: top as Section, id, path } };
  if (top === "timeZone") return { text, place: { section: "settings", id: settingsId, path: [top] } };
  return { text: message.replace(/^Line 1: /, "") }; // the line of the text that this page made
}

/** The dry run of a draft. It has one of its optional fields. */
interface Check {
  of: Book;
  warnings?: string[];
  mistake?: Mistake;
  failure?: Failure;
}

export interface Editor extends Drafted {
  base: Version;
  /** Undefined while the draft is being checked, and if it has no changes. */
  check?: Check;
  checkAgain(): void;
  /** Puts entries in the draft. One without `now` is removed. */
  edit(entries: Omit<Edit, "was">[]): Promise<void>;
  discard(edits: Edit[]): Promise<void>;
  /** Keeps the draft's value where a colleague has changed the same one. */
  overrule(clash: Edit): Promise<void>;
  /** Loads the version in force again. */
  reload(): Promise<void>;
}

export const EditorContext = createContext<Editor>(undefined as never);

export const useEditor = () => useContext(EditorContext);

/** Returns no editor until the catalog and the draft are loaded. */
export function useNewEditor(): { editor?: Editor; loading: Loading<unknown>; unsaved?: Failure } {
  const { session, operator, revision } = useDesk();
  const storage = useMemo(() => new DraftStorage(settings.project, session.uid), []);
  const loading = useLoad(() => loadVersion(session), revision);
  const base = loading.value;
  const [edits, setEdits] = useState<Map<string, Edit>>();
  const [unsaved, setUnsaved] = useState<Failure>();
  const [check, setCheck] = useState<Check>();
  const [checks, setChecks] = useState(0);

  function unavailable(error: unknown) {
    setUnsaved(asFailure(error));
    setEdits((edits) => edits ?? new Map());
  }
  useEffect(() => {
    // Another tab may have changed the draft meanwhile.
    const load = () =>
      storage.load().then((stored) => {
        const loaded = new Map(stored.map((edit) => [editKey(edit), edit]));
        const same = (edits: Map<string, Edit>) =>
          edits.size === loaded.size && stored.every((edit) => equal(edit.now, edits.get(editKey(edit))?.now));
        setEdits((edits) => (edits && same(edits) ? edits : loaded));
      }, unavailable);
    const follow = () => !unsaved && load();
    void follow();
    addEventListener("focus", follow);
    return () => removeEventListener("focus", follow);
  }, [unsaved]);

  // Stored first, so that what the page shows as saved survives a reload.
  async function change(put: Edit[], remove: Edit[] = []) {
    await storage.change(put, remove).catch(unavailable);
    setEdits((edits) => {
      const changed = new Map(edits);
      for (const edit of remove) changed.delete(editKey(edit));
      for (const edit of put) changed.set(editKey(edit), edit);
      return changed;
    });
  }

  const drafted = useMemo(() => base && edits && applyDraft(base.book, edits.values()), [base, edits]);
  const reload = () => loading.run(() => loadVersion(session));

  useEffect(() => {
    if (!drafted || !base) return;
    if (drafted.spent.length > 0) return void change([], drafted.spent);
    if (drafted.changes.length === 0 || !operator.mayPublish) return;
    const { book } = drafted;
    let current = true;
    setCheck(undefined);
    callCatalog<Published>(session, { catalog: fileOf(book), dryRun: true }).then(
      (answer) => {
        if (current && answer.version === base.version) setCheck({ of: book, warnings: warningsOf(answer) });
        else if (current) void reload(); // a colleague has published
      },
      (error) => {
        const failure = asFailure(error);
        const found = failure.reason === "invalid_request" ? { mistake: locate(failure, book) } : { failure };
        if (current) setCheck({ of: book, ...found });
      },
    );
    return () => {
      current = false;
    };
  }, [drafted, checks]);

  if (!drafted || !base) return { loading };
  const clashes = new Map(drafted.clashes.map((clash) => [editKey(clash), clash]));
  const onBase = ({ section, id, now }: Edit): Edit => ({ section, id, was: base.book[section].get(id), now });
  const editor: Editor = {
    ...drafted,
    base,
    check: check?.of === drafted.book ? check : undefined,
    checkAgain: () => setChecks((n) => n + 1),
    // An edit that clashes keeps its old starting point, so that only overrule can settle it.
    edit: (entries) =>
      change(
        entries.map((entry) => {
          const clash = clashes.get(editKey(entry));
          return clash ? { ...clash, now: entry.now } : onBase(entry);
        }),
      ),
    discard: (edits) => change([], edits),
    overrule: ({ section, id }) => change([onBase({ section, id, now: drafted.book[section].get(id) })]),
    reload,
  };
  return { editor, loading, unsaved };
}
