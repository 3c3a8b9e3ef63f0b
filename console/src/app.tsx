// The page of a signed-in operator: the header, and the view that the address names.

import { useEffect, useRef, useState } from "preact/hooks";
import { ActionHost } from "./action-dialog";
import { lookUp, type Session } from "./api";
import { CatalogPages } from "./catalog/pages";
import { leavePlace } from "./focus";
import * as format from "./format";
import { Brand, Door } from "./frame";
import { DeskContext, useLoad } from "./load";
import { Id, Progress, submit, Title } from "./parts";
import { PlayerPage } from "./player";
import { PurchasePage } from "./purchase";
import { type Route, to, useRoute } from "./routes";
import { FoundBy, Home, SearchPage } from "./search";
import { lendSession } from "./tabs";
import type { Operator } from "./types";
import { listsFor, WorkList, workLists } from "./worklists";

export function App({ session }: { session: Session }) {
  const route = useRoute();
  const [revision, setRevision] = useState(0);
  const [searches, setSearches] = useState(0);
  const main = useRef<HTMLElement>(null);
  const loading = useLoad(() => lookUp<Operator>(session, { view: "operator" }), revision);
  const operator = loading.value;
  useEffect(() => lendSession(() => session.signOut()), []);
  const signOut = (
    <button type="button" onClick={() => session.signOut()}>
      Sign out
    </button>
  );

  if (loading.failure?.reason === "not_operator") {
    return (
      <Door title="This account is not an operator">
        <p>
          <Id>{session.name}</Id> has no access to the console. An administrator can add the uid <Id>{session.uid}</Id>{" "}
          with <code>coinledger operators add</code>. After that, sign in again.
        </p>
        {signOut}
      </Door>
    );
  }
  if (!operator) {
    return (
      <Door title="Opening the console">
        <Progress of={loading} what="your account" />
        {signOut}
      </Door>
    );
  }

  for (const [store, label] of Object.entries(operator.stores)) format.storeLabels.set(store, label);
  const refresh = () => setRevision((n) => n + 1);
  const [section] = route.parts;
  /** A link to the page that is open loads it again. */
  const tab = (name: string, title: string) => (
    <a
      key={name}
      href={to.list(name)}
      aria-current={section === name ? "page" : undefined}
      onClick={() => section === name && refresh()}
    >
      {title}
    </a>
  );

  function search({ text = "" }: Record<string, string>) {
    (document.activeElement as HTMLElement | null)?.blur(); // the result's heading takes the focus
    leavePlace();
    if (location.hash === to.search(text.trim())) setSearches(searches + 1);
    location.hash = to.search(text.trim());
  }
  return (
    <DeskContext.Provider value={{ session, operator, revision, refresh }}>
      <header>
        <button type="button" class="skip" onClick={() => main.current?.focus()}>
          Skip to the content
        </button>
        <div class="bar">
          <Brand />
          <search>
            <form onSubmit={submit(search)}>
              <input
                name="text"
                type="search"
                aria-label="Search by uid, email, order number or receipt id"
                placeholder="uid, email, order number or receipt id"
                autoComplete="off"
                autocapitalize="off"
                spellcheck={false}
                required
                pattern=".*\S.*"
              />
              <button type="submit" class="primary">
                Search
              </button>
            </form>
          </search>
          <div class="operator">
            <span>
              <bdi>{session.name}</bdi>
              <small>
                {format.isZero(operator.allowance)
                  ? "No allowance"
                  : `${format.amounts(operator.remaining)} left today`}
              </small>
            </span>
            {signOut}
          </div>
        </div>
        <nav aria-label="Sections">
          {listsFor(operator).map(({ name, title }) => tab(name, title))}
          {tab("catalog", "Catalog")}
        </nav>
      </header>
      <main ref={main} tabIndex={-1} class="stack" onClickCapture={noteLink}>
        <FoundBy kind={route.query.get("by") ?? ""} />
        {section === "catalog" ? (
          <CatalogPages route={route} />
        ) : (
          // The key ends a view's loads and forms when its subject changes.
          <ActionHost key={`${route.path} ${searches}`}>
            <View route={route} />
          </ActionHost>
        )}
      </main>
      <footer>
        {section !== "catalog" && `Times are in ${format.timeZone}. `}Lookups and actions are recorded.{" "}
        <a href="?licenses">Licenses</a>
      </footer>
    </DeskContext.Provider>
  );
}

function noteLink({ target }: MouseEvent) {
  const link = (target as Element).closest("a");
  if (link) leavePlace(link);
}

function View({ route }: { route: Route }) {
  const [name, first, second] = route.parts;
  const list = workLists.find((list) => list.name === name);
  if (!name) return <Home />;
  if (list) return <WorkList list={list} />;
  if (name === "search" && first) return <SearchPage text={first} />;
  if (name === "player" && first) return <PlayerPage uid={first} query={route.query} />;
  if (name === "purchase" && first) return <PurchasePage subject={{ receiptId: first }} />;
  if (name === "order" && first && second) return <PurchasePage subject={{ store: first, orderId: second }} />;
  return (
    <>
      <Title name="There is no such page" />
      <p>The address may have been cut short. Search for what you need.</p>
    </>
  );
}
