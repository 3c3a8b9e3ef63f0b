// Hooks that load what a view shows.

import { createContext } from "preact";
import { useContext, useEffect, useRef, useState } from "preact/hooks";
import { asFailure, type Failure, lookUp, type Session } from "./api";
import { place, rememberPlace } from "./focus";
import type { Operator, Page } from "./types";

export interface Desk {
  session: Session;
  operator: Operator;
  /** Goes up after each action, so that everything on the page loads again. */
  revision: number;
  refresh(): void;
}

export const DeskContext = createContext<Desk>(undefined as never);

export const useDesk = () => useContext(DeskContext);

export interface Loading<Value> {
  /** The last value stays while a newer one is loading. */
  value?: Value;
  failure?: Failure;
  busy: boolean;
  retry(): void;
}

/** Loads a value, and again when the revision changes. Only the latest load's answer counts. */
export function useLoad<Value>(load: () => Promise<Value>, revision: unknown) {
  const [state, setState] = useState<Omit<Loading<Value>, "retry">>({ busy: true });
  const latest = useRef(load);
  async function run(next: () => Promise<Value>) {
    const attempt = () => next();
    latest.current = attempt;
    setState(({ value }) => ({ value, busy: true }));
    try {
      const value = await attempt();
      if (latest.current === attempt) setState({ value, busy: false });
    } catch (error) {
      if (latest.current === attempt) setState(({ value }) => ({ value, failure: asFailure(error), busy: false }));
    }
  }
  useEffect(() => void run(load), [revision]);
  return { ...state, run, retry: () => void run(latest.current) };
}

export function useLookup<Value>(request: object): Loading<Value> {
  const { session, revision } = useDesk();
  return useLoad(() => lookUp<Value>(session, request), revision);
}

export interface Paging<Row> extends Loading<Page<Row>> {
  more(): void;
}

/** Loads a list's first page, or as many as the operator had opened here. Further pages are added to its rows. */
export function usePages<Row>(request: object): Paging<Row> {
  const { session, revision } = useDesk();
  async function extended(shown: Page<Row>): Promise<Page<Row>> {
    const next = await lookUp<Page<Row>>(session, { ...request, pageToken: shown.nextPageToken });
    // Under a filter, a page may be empty although later ones are not.
    if (next.rows.length === 0 && next.nextPageToken) return extended({ ...next, rows: shown.rows });
    return { ...next, rows: [...shown.rows, ...next.rows] };
  }
  async function load() {
    const { pages = 1 } = place();
    let shown = await extended({ rows: [] });
    for (let page = 1; page < pages && shown.nextPageToken; page++) shown = await extended(shown);
    return shown;
  }
  const loading = useLoad(load, JSON.stringify([revision, request]));
  function more() {
    const shown = loading.value;
    if (!shown || loading.busy) return;
    rememberPlace({ pages: (place().pages ?? 1) + 1 });
    void loading.run(() => extended(shown));
  }
  return { ...loading, more };
}
