// Publishing a draft, and the form that going back shares with that.

import { useEffect, useRef, useState } from "preact/hooks";
import { asFailure, type Failure } from "../api";
import * as format from "../format";
import { useDesk } from "../load";
import { Card, Empty, Field, Problem, submit, Title } from "../parts";
import { to } from "../routes";
import { editKey, fileOf } from "./book";
import { Changes } from "./changes";
import { callCatalog, type Published, useEditor } from "./editor";
import { entryName } from "./words";

export function ReviewPage() {
  const editor = useEditor();
  const { base, book, changes, clashes, check } = editor;
  const clashing = new Set(clashes.map(editKey));
  const [discarding, setDiscarding] = useState(false);
  useEffect(editor.checkAgain, []); // a colleague may have published since the last check

  const discardAll = (
    <button type="button" class="small" onClick={() => (discarding ? editor.discard(changes) : setDiscarding(true))}>
      {discarding ? `Yes, discard ${format.count(changes.length, "change")}` : "Discard the draft…"}
    </button>
  );
  return (
    <>
      <Title name="Review and publish" />
      {changes.length === 0 && <Empty>Your draft has no changes.</Empty>}
      {clashes.length > 0 && (
        <Card title="A colleague has changed these too">
          <p class="soft">Version {base.version} was published after you made these changes. Choose for each.</p>
          <Changes
            changes={changes.filter((change) => clashing.has(editKey(change)))}
            book={book}
            headings={["Theirs", "Yours"]}
            tools={(change) => (
              <>
                <button type="button" class="small" onClick={() => editor.discard([change])}>
                  Keep theirs
                </button>
                <button type="button" class="small" onClick={() => editor.overrule(change)}>
                  Use mine
                </button>
              </>
            )}
          />
        </Card>
      )}
      {changes.length > clashes.length && (
        <Card title={`Changes from version ${base.version}`} tools={discardAll}>
          <Changes
            changes={changes.filter((change) => !clashing.has(editKey(change)))}
            book={book}
            tools={(change) => (
              <button
                type="button"
                class="small"
                aria-label={`Undo: ${entryName(change.section, change.id, change.now ?? change.was)}`}
                onClick={() => editor.discard([change])}
              >
                Undo
              </button>
            )}
          />
        </Card>
      )}
      {changes.length > 0 && (
        <PublishForm
          label={`Publish ${format.count(changes.length, "change")}`}
          warnings={clashes.length === 0 ? check?.warnings : undefined}
          request={() => ({ catalog: fileOf(book) })}
          published={() => editor.discard(changes)}
        />
      )}
    </>
  );
}

interface FormProps {
  label: string;
  reason?: string;
  /** Those of the dry run. Until that has succeeded, nothing can be published. */
  warnings?: string[];
  request(): object;
  published?(): Promise<void>;
}

/** Publishes on top of the version that the page shows, and of no other. */
export function PublishForm({ label, reason, warnings, request, published }: FormProps) {
  const { session } = useDesk();
  const { base, reload } = useEditor();
  const [failure, setFailure] = useState<Failure>();
  const [busy, setBusy] = useState(false);
  const working = useRef(false); // state would lag behind a second click

  async function publish({ reason = "" }: Record<string, string>) {
    if (working.current || !warnings) return;
    working.current = true;
    setBusy(true);
    setFailure(undefined);
    try {
      const data = { ...request(), expectedVersion: base.version, reason: reason.trim() };
      const { version } = await callCatalog<Published>(session, data);
      await published?.();
      await reload();
      location.replace(`${to.catalog("history")}?published=${version}`);
    } catch (error) {
      setFailure(asFailure(error));
      if (asFailure(error).terminal) await reload();
    }
    working.current = false;
    setBusy(false);
  }

  return (
    <form class="card stack" onSubmit={submit(publish)}>
      {warnings?.map((warning) => (
        <p key={warning} class="note warn">
          {warning}
        </p>
      ))}
      {base.version === 0 && (
        <p class="note plain">This is the first publication. After it, deploying no longer changes the catalog.</p>
      )}
      <Field label="Reason" name="reason" hint="For the history." defaultValue={reason} required pattern=".*\S.*" />
      <Problem>
        {failure &&
          `${failure.message} ${failure.terminal ? "Nothing was published." : "It is not known whether this was published. Trying again is safe."}`}
      </Problem>
      <div class="buttons">
        <button type="submit" class="primary" disabled={!warnings && !busy} aria-disabled={busy}>
          {busy ? "Publishing…" : label}
        </button>
      </div>
    </form>
  );
}
