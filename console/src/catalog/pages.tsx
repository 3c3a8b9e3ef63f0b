// The frame around the catalog's pages: their tabs, and the state of the draft.

import * as format from "../format";
import { useDesk } from "../load";
import { Problem, Progress, Title } from "../parts";
import { type Route, to } from "../routes";
import { listed, type Section, settingsId, zoneOf } from "./book";
import { EditorContext, useEditor, useNewEditor } from "./editor";
import { EntryPage } from "./form";
import { HistoryPage, RestorePage, VersionPage } from "./history";
import { ListPage } from "./list";
import { ReviewPage } from "./publish";
import { SalesPage } from "./sales";
import { entryName, labelOf } from "./words";

const tabs = [...listed, "sales", "settings", "history"];

const isSection = (name?: string): name is Section => name !== "history" && tabs.includes(name ?? "");

export function CatalogPages({ route }: { route: Route }) {
  const { operator, refresh } = useDesk();
  const { editor, loading, unsaved } = useNewEditor();
  const [, page = "items", subject] = route.parts;
  if (!editor) {
    return (
      <>
        <Title name="Catalog" />
        <Progress of={loading} what="the catalog" />
      </>
    );
  }
  const open = page === "new" ? subject : page === "restore" ? "history" : page;
  return (
    <EditorContext.Provider value={editor}>
      <div class="page-head">
        <nav aria-label="Catalog">
          {tabs.map((name) => (
            <a
              key={name}
              href={to.catalog(name)}
              aria-current={name === open ? "page" : undefined}
              onClick={() => name === page && subject === undefined && refresh()}
            >
              {labelOf(name)}
            </a>
          ))}
        </nav>
        <small>
          Version {editor.base.version}. Times are in {zoneOf(editor.book)}.{" "}
          {!operator.mayPublish && "Your account may look, and not publish."}
        </small>
      </div>
      <Progress of={loading} what="the catalog" />
      <Problem>
        {unsaved && `This browser can't keep your draft, so a reload would lose it. ${unsaved.message}`}
      </Problem>
      {operator.mayPublish && editor.changes.length > 0 && <DraftBar reviewing={page === "review"} />}
      <Page key={route.path} page={page} subject={subject} query={route.query} />
    </EditorContext.Provider>
  );
}

function Page({ page, subject, query }: { page: string; subject?: string; query: URLSearchParams }) {
  const version = /^\d{1,9}$/.test(subject ?? "") ? Number(subject) : undefined;
  if (page === "settings") return <EntryPage section={page} id={settingsId} />;
  if (isSection(page) && subject !== undefined) return <EntryPage section={page} id={subject} />;
  if (page === "new" && isSection(subject) && subject !== "settings") return <EntryPage section={subject} />;
  if (page === "sales") return <SalesPage />;
  if (isSection(page)) return <ListPage section={page} search={query.get("find") ?? ""} />;
  if (page === "review") return <ReviewPage />;
  if (page === "history" && version) return <VersionPage version={version} />;
  if (page === "history") return <HistoryPage published={query.get("published")} />;
  if (page === "restore" && version !== undefined) return <RestorePage version={version} />;
  return <Title name="There is no such page" />;
}

function DraftBar({ reviewing }: { reviewing: boolean }) {
  const { book, changes, clashes, check, checkAgain } = useEditor();
  const { mistake, failure } = check ?? {};
  const place = mistake?.place;
  return (
    <section class={`note ${mistake || failure || clashes.length > 0 ? "bad" : "warn"}`} aria-label="Draft">
      <p role="status">
        <b>Your draft has {format.count(changes.length, "change")}.</b> {!check && "Checking…"}
        {clashes.length > 0 && ` A colleague has changed ${format.number(clashes.length)} of them too. `}
        {check?.warnings && clashes.length === 0 && "It is ready to publish."}
        {failure && `It could not be checked. ${failure.message}`}
        {mistake && "It has a mistake. "}
        {place && (
          <a href={to.catalog(place.section, place.id)}>
            {[entryName(place.section, place.id, book[place.section].get(place.id)), ...place.path].join(", ")}:
          </a>
        )}{" "}
        {mistake?.text}
      </p>
      {failure && (
        <button type="button" onClick={checkAgain}>
          Check again
        </button>
      )}
      {!reviewing && (
        <a class="button" href={to.catalog("review")}>
          Review and publish…
        </a>
      )}
    </section>
  );
}
