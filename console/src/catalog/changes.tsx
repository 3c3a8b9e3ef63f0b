// Shows changes to a catalog, with each "was" beside its "becomes".

import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { Badge, Empty, More } from "../parts";
import { type Book, type Edit, editKey, zoneOf } from "./book";
import { useEditor } from "./editor";
import { describe, entryName, usualOf } from "./words";

const rowsAtOnce = 50;
const mostValues = 100;

interface Props {
  changes: Edit[];
  /** The catalog after the changes. */
  book: Book;
  headings?: [string, string];
  tools?(change: Edit): ComponentChildren;
}

export function Changes({ changes, ...props }: Props) {
  const [most, setMost] = useState(rowsAtOnce);
  const shown = changes.slice(0, most);
  return (
    <>
      {changes.length === 0 && <Empty>Nothing changes.</Empty>}
      <ul class="rows listed">
        {shown.map((change) => (
          <Change key={editKey(change)} change={change} {...props} />
        ))}
      </ul>
      <More shown={shown.length} more={shown.length < changes.length ? () => setMost(most + rowsAtOnce) : undefined} />
    </>
  );
}

function Change({ change, book, headings = ["Was", "Becomes"], tools }: { change: Edit } & Omit<Props, "changes">) {
  const { section, id, was, now } = change;
  const fields = useEditor().base.fields[section];
  const [before, after] = [was, now].map(
    (entry = {}) =>
      new Map(describe(fields, entry, zoneOf(book), section === "sales" ? usualOf(book, entry) : undefined)),
  );
  // What a sale doesn't set is as usual, so that is what it was, or becomes again.
  const rows = [...new Set([...(before?.keys() ?? []), ...(after?.keys() ?? [])])]
    .map((label) => ({ label, old: before?.get(label), next: after?.get(label) }))
    .filter(({ old, next }) => old?.text !== next?.text)
    .map(({ label, old, next }) => [label, old?.text ?? next?.usual, next?.text ?? old?.usual]);
  return (
    <li>
      <div class="card-head">
        <span>
          <b>
            <bdi>{entryName(section, id, now ?? was)}</bdi>
          </b>{" "}
          {!was && <Badge tone="good">Added</Badge>}
          {!now && <Badge tone="bad">Removed</Badge>}
        </span>
        <span class="tools">{tools?.(change)}</span>
      </div>
      {rows.length > 0 && (
        <table class="was-and-becomes">
          <thead>
            <tr>
              {["Field", ...headings].map((heading) => (
                <th key={heading} scope="col">
                  {heading}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.slice(0, mostValues).map(([label, old, next]) => (
              <tr key={label}>
                <th scope="row">{label}</th>
                <td dir="auto">{old || "–"}</td>
                <td dir="auto">{next || "–"}</td>
              </tr>
            ))}
          </tbody>
        </table>
      )}
      {rows.length > mostValues && <small>and {rows.length - mostValues} more values</small>}
    </li>
  );
}
