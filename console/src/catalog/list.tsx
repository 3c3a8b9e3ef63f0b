// The list of the items, the products or the currencies, and the items' spreadsheet.

import { useMemo, useState } from "preact/hooks";
import { asFailure } from "../api";
import * as format from "../format";
import { useDesk } from "../load";
import { Badge, Empty, Id, More, Problem, Title } from "../parts";
import { replaceQuery, to } from "../routes";
import { settings } from "../settings";
import { type Entry, fileOf, type Section, zoneOf } from "./book";
import { itemsAsCsv } from "./csv";
import { callCatalog, useEditor } from "./editor";
import { describe, nouns } from "./words";

const rowsAtOnce = 100;
const maxFileBytes = 8 << 20;
const naturally = new Intl.Collator("en", { numeric: true }).compare; // ep2 comes before ep10

export function ListPage({ section, search }: { section: Section; search: string }) {
  const { operator } = useDesk();
  const { book, base, changes } = useEditor();
  const [most, setMost] = useState(rowsAtOnce);
  const [text, setText] = useState(search);
  const entries = book[section];
  const index = useMemo(
    () =>
      [...entries]
        .map(([id, entry]) => ({ id, entry, words: `${id} ${entry.name ?? ""}`.toLowerCase() }))
        .sort((a, b) => naturally(a.id, b.id)),
    [entries],
  );
  const drafted = useMemo(() => new Set(changes.flatMap((c) => (c.section === section ? c.id : []))), [changes]);
  const words = text.toLowerCase().split(/\s+/);
  const matches = index.filter((row) => words.every((word) => row.words.includes(word)));
  const shown = [...matches.filter(({ id }) => drafted.has(id)), ...matches.filter(({ id }) => !drafted.has(id))].slice(
    0,
    most,
  );

  return (
    <>
      <div class="page-head">
        <Title name={format.capitalize(section)} />
        {operator.mayPublish && (
          <a class="button primary" href={to.catalog("new", section)}>
            New {nouns[section]}
          </a>
        )}
      </div>
      {section === "items" && <Spreadsheet ids={matches.map(({ id }) => id)} all={matches.length === index.length} />}
      <div class="card">
        <div class="card-head">
          <input
            type="text"
            class="find"
            aria-label={`Find ${section}`}
            placeholder="Find by id or name"
            autocapitalize="off"
            value={text}
            onInput={(event) => setText(event.currentTarget.value)}
            onChange={(event) => replaceQuery("find", event.currentTarget.value)}
          />
          <span class="soft" role="status">
            {format.number(matches.length)} of {format.number(index.length)}
          </span>
        </div>
        <ul class="rows entries">
          {shown.map(({ id, entry }) => (
            <li key={id}>
              <div>
                <a href={to.catalog(section, id)}>
                  <Id>{id}</Id>
                </a>{" "}
                {drafted.has(id) && <Badge tone="warn">{base.book[section].has(id) ? "Changed" : "New"}</Badge>}
              </div>
              <bdi class="soft">
                {describe(base.fields[section], entry, zoneOf(book))
                  .map(([label, { text }]) => (text === "yes" ? label : `${label} ${text}`))
                  .join(" · ")}
              </bdi>
            </li>
          ))}
        </ul>
        {matches.length === 0 && (
          <Empty>
            {index.length > 0
              ? "Nothing matches."
              : section === "currencies"
                ? "There are only coins."
                : "There are none yet."}
          </Empty>
        )}
        <More
          shown={shown.length}
          more={shown.length < matches.length ? () => setMost(most + rowsAtOnce) : undefined}
        />
      </div>
    </>
  );
}

function base64(file: File): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).split("base64,")[1] ?? "");
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}

/** Downloads the items that the list shows, as the draft has them. */
function Spreadsheet({ ids, all }: { ids: string[]; all: boolean }) {
  const { session, operator } = useDesk();
  const { book, base, edit } = useEditor();
  const [news, setNews] = useState<{ good?: string; bad?: string }>({});

  function download() {
    const link = document.createElement("a");
    link.href = URL.createObjectURL(itemsAsCsv(base.fields.items, book, ids));
    link.download = `${settings.project}-items.csv`;
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  }

  async function upload(input: HTMLInputElement) {
    const file = input.files?.[0];
    if (!file) return;
    setNews({ good: `Reading ${file.name}…` });
    try {
      if (file.size > maxFileBytes) throw new Error("It is larger than 8 MiB. Upload one part at a time.");
      const request = { action: "readItems", catalog: fileOf(book), file: await base64(file) };
      const items = Object.entries((await callCatalog<{ items: Record<string, Entry> }>(session, request)).items);
      const added = items.filter(([id]) => !book.items.has(id)).length;
      await edit(items.map(([id, now]) => ({ section: "items", id, now })));
      setNews({
        good: `${file.name} added ${format.count(added, "item")} to your draft, and changed ${format.number(items.length - added)}.`,
      });
    } catch (error) {
      setNews({ bad: `${file.name} was not used. ${asFailure(error).message}` });
    }
    input.value = ""; // so that the same file, once corrected, can be chosen again
  }

  return (
    <>
      <div class="tools">
        <button type="button" onClick={download}>
          Download {all ? "" : "these "}as CSV
        </button>
        {operator.mayPublish && (
          <label class="button upload">
            Upload a CSV
            <input type="file" accept=".csv,.tsv,.txt,text/csv" onChange={(event) => upload(event.currentTarget)} />
          </label>
        )}
        <span class="soft" role="status">
          {news.good ?? (operator.mayPublish && "Each row adds or changes an item. Items without a row stay.")}
        </span>
      </div>
      <Problem>{news.bad}</Problem>
    </>
  );
}
