// The small pieces that every view is made of.

import type { ComponentChildren, InputHTMLAttributes } from "preact";
import { useEffect, useId, useRef } from "preact/hooks";
import { focusOn, returnToPlace } from "./focus";
import * as format from "./format";
import type { Loading, Paging } from "./load";
import { to } from "./routes";

export interface Parent {
  children?: ComponentChildren;
}

export type Tone = "good" | "warn" | "bad" | "plain";

/** Text that somebody else wrote. It can't change the direction of the text around it. */
export const Id = ({ children }: Parent) => <bdi class="id">{children}</bdi>;

export function PlayerLink({ uid }: { uid: string }) {
  if (uid.startsWith("erased:")) return <>a deleted account</>;
  return (
    <a href={to.player(uid)}>
      <Id>{uid}</Id>
    </a>
  );
}

export function Time({ at }: { at: string }) {
  return (
    <time dateTime={at} title={at}>
      {format.time(at)}
    </time>
  );
}

export function Badge({ tone = "plain", children }: Parent & { tone?: Tone }) {
  return <span class={`badge ${tone}`}>{children}</span>;
}

const statusTones: Record<string, Tone> = {
  credited: "good",
  held: "warn",
  pending: "warn",
  refunded: "bad",
  "": "warn",
};

export function Status({ status }: { status: string }) {
  return <Badge tone={statusTones[status]}>{format.capitalize(status || "not recorded")}</Badge>;
}

/** A view's heading. It takes the focus, so that a keyboard or a screen reader starts there. */
export function Title({ name, children }: Parent & { name: string }) {
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => {
    document.title = `${name} · coinledger support`;
    if (!document.activeElement?.matches("input:placeholder-shown, form input")) heading.current?.focus();
  }, [name]);
  return (
    <h1 ref={heading} tabIndex={-1}>
      {children ?? name}
    </h1>
  );
}

export function Card({ title, tools, children }: Parent & { title: string; tools?: ComponentChildren }) {
  const id = useId();
  return (
    <section class="card" aria-labelledby={id}>
      <div class="card-head">
        <h2 id={id}>{title}</h2>
        {tools}
      </div>
      {children}
    </section>
  );
}

/** One row of a description list, left out if there is nothing to say. */
export function Fact({ name, children }: Parent & { name: string }) {
  return children ? (
    <div>
      <dt>{name}</dt>
      <dd>{children}</dd>
    </div>
  ) : null;
}

type FieldProps = { label: string; hint?: string } & Pick<
  InputHTMLAttributes<HTMLInputElement>,
  "name" | "required" | "defaultValue" | "maxLength" | "pattern" | "inputMode" | "autoComplete" | "title"
> & { secret?: boolean };

export function Field({ label, hint, secret, ...input }: FieldProps) {
  const id = useId();
  const common = {
    id,
    "aria-describedby": hint && `${id}-hint`,
    autoComplete: "off",
    autocapitalize: "off" as const,
    ...input,
  };
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {secret ? <input type="password" {...common} /> : <input type="text" {...common} />}
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

/** A form's onSubmit, which is given the form's fields by name. */
export function submit(handle: (fields: Record<string, string>) => void) {
  return (event: SubmitEvent) => {
    event.preventDefault();
    handle(Object.fromEntries(new FormData(event.currentTarget as HTMLFormElement)) as Record<string, string>);
  };
}

export function Problem({ children }: Parent) {
  return children ? (
    <div class="note bad" role="alert">
      {children}
    </div>
  ) : null;
}

export const Empty = ({ children }: Parent) => <p class="empty">{children}</p>;

/** Says that something is loading, or why it failed to. */
export function Progress({ of, what }: { of: Loading<unknown>; what: string }) {
  if (of.failure) {
    return (
      <Problem>
        <p>
          Could not load {what}. {of.failure.message} {of.value !== undefined && "What is shown may be out of date."}
        </p>
        {!of.failure.terminal && (
          <button type="button" onClick={of.retry}>
            Try again
          </button>
        )}
      </Problem>
    );
  }
  return of.value === undefined ? (
    <p class="empty loading" role="status">
      Loading {what}…
    </p>
  ) : null;
}

/** What follows a paged list: its progress, a way to the next page, or that it is empty. */
export function ListEnd({ of, what, empty }: { of: Paging<unknown>; what: string; empty: string }) {
  const page = of.value;
  useEffect(() => page && returnToPlace(), [page === undefined]);
  return (
    <>
      <Progress of={of} what={what} />
      {page?.rows.length === 0 && !page.nextPageToken && <Empty>{empty}</Empty>}
      <More
        shown={page?.rows.length ?? 0}
        busy={of.busy}
        more={page?.nextPageToken && !of.failure ? of.more : undefined}
      />
    </>
  );
}

/** The button that lengthens the list before it. The focus then goes to the first new row. */
export function More({ shown, busy, more }: { shown: number; busy?: boolean; more?(): void }) {
  const last = useRef<Element | null>(null);
  useEffect(() => {
    focusOn(last.current?.nextElementSibling ?? last.current, { preventScroll: true });
    last.current = null;
  }, [shown]);
  function press(event: MouseEvent) {
    last.current =
      (event.currentTarget as Element).parentElement?.querySelector(":scope > .rows > li:last-child") ?? null;
    more?.();
  }
  return more ? (
    <button type="button" class="more" aria-disabled={busy} onClick={press}>
      {busy ? "Loading…" : "Show more"}
    </button>
  ) : null;
}
