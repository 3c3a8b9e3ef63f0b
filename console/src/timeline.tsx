// A list of events: entries, purchases, refusals and operators' actions.

import { ActionButton } from "./action-dialog";
import { type Person, reverse } from "./actions";
import { holdAdvice, removedByRefund } from "./advice";
import * as format from "./format";
import { useDesk } from "./load";
import { Badge, PlayerLink, Status, Time } from "./parts";
import { to } from "./routes";
import type { Amounts, AuditRow, Entry, Purchase, Reservation, TimelineEvent } from "./types";

/** An event. One that changed the balance has all of its entries, and the action that caused it. */
interface Row extends TimelineEvent {
  key: string;
  entries: Entry[];
  /** Each currency's balance afterwards. */
  balances: Map<string, number | undefined>;
  /** For a charge that has been settled: the row that gave coins back. */
  settlement?: Row;
}

const operationOf = (entry: Entry) => entry.operation ?? entry.id;

export const auditAmounts = (row: AuditRow): Amounts => row.amounts ?? { coins: row.coins };

/** A repeated request leaves a row of its own, in which nothing changed. */
const isRepeat = (row: AuditRow) =>
  row.outcome === "ok" && ["credit", "adjust"].includes(row.action) && format.isZero(auditAmounts(row));

function caused(action: AuditRow, entry: Entry): boolean {
  if (action.outcome !== "ok" || action.at !== entry.at || isRepeat(action)) return false;
  if (action.action !== "credit") return operationOf(entry) === (action.entryId ?? action.id);
  return entry.kind === "purchase" && entry.receiptId === action.receiptId;
}

/** Joins what happened in one commit, so that nothing seems to have happened twice. */
function group(events: TimelineEvent[]): Row[] {
  const rows = new Map<string, Row>();
  for (const event of events) {
    const { entry, purchase, refund, rejection, inbox, action } = event;
    const key = entry
      ? `entry ${operationOf(entry)}`
      : `${Object.keys(event)} ${(purchase ?? refund ?? rejection ?? inbox ?? action)?.id}`;
    const row: Row = rows.get(key) ?? { ...event, key, entries: [], balances: new Map() };
    if (entry) {
      row.entries.unshift(entry);
      row.balances.set(entry.currency, event.balance);
      row.entry = row.entries.find((part) => part.lines) ?? entry; // a currency that was only given has no lines
    }
    rows.set(key, row);
  }
  for (const { key, action, entry } of rows.values()) {
    const effect = action && !entry && [...rows.values()].find((row) => row.entry && caused(action, row.entry));
    if (effect) {
      effect.action = action;
      rows.delete(key);
    }
  }
  // A charge and its settlement are one event to the player. It stands where the settlement does, whose balance is the later.
  for (const row of rows.values()) {
    const charge = row.settles && rows.get(`entry ${row.entry?.reverses}`);
    if (!charge || charge === row) continue;
    rows.delete(charge.key);
    const balances = new Map([...charge.balances, ...row.balances]);
    rows.set(row.key, {
      ...charge,
      at: row.at,
      entries: sumByCurrency([...charge.entries, ...row.entries]),
      balances,
      settlement: row,
    });
  }
  return [...rows.values()];
}

function sumByCurrency(entries: Entry[]): Entry[] {
  const sums = new Map<string, Entry>();
  for (const entry of entries) {
    const { paid = 0, free = 0 } = sums.get(entry.currency) ?? {};
    sums.set(entry.currency, { ...entry, paid: paid + entry.paid, free: free + entry.free });
  }
  return [...sums.values()];
}

const kindNames: Record<string, string> = {
  refund_reversal: "Refund cancelled",
  charge: "Charge by a server",
  grant: "Grant by a server",
  transfer: "Wallet transfer",
  settlement: "Moved between paid and free for a debt",
  expiry: "Expired",
};

function entryName(entry: Entry): string {
  if (entry.kind === "adjustment") return format.total(entry) < 0 ? "Take-back" : "Gift";
  if (entry.kind === "expiry" && entry.free > 0) return "Expiry undone";
  if (entry.reverses === entry.id) return "Charge cancelled before it arrived";
  return kindNames[entry.kind] ?? format.capitalize(entry.kind);
}

const changes = (entries: Entry[]): Amounts =>
  Object.fromEntries(sumByCurrency(entries).map((sum) => [sum.currency, format.total(sum)]));

interface EventsProps {
  events: TimelineEvent[];
  /** Without a person, nothing can be reversed. */
  person?: Person;
  reservations?: Reservation[];
}

export function Events({ events, person, reservations }: EventsProps) {
  const { operator } = useDesk();
  const rows = group(events);
  const operations = new Map(rows.flatMap(({ entry }) => (entry ? [[operationOf(entry), entry]] : [])));
  return (
    <ol class="rows events">
      {rows.map((row) => {
        const { entry } = row;
        const reserved = entry && reservations?.find(({ entryId }) => entryId === operationOf(entry));
        return (
          <li key={row.key}>
            <Time at={row.at} />
            <div>
              {entry ? (
                <EntryText row={row} entry={entry} undoes={operations.get(entry.reverses ?? "")} />
              ) : (
                <OtherText row={row} />
              )}
            </div>
            <div class="undo">
              {" "}
              {reserved && <Badge tone="warn">Reserved until {format.time(reserved.settleBy)}</Badge>}{" "}
              {row.reversed && <Badge>Reversed</Badge>}
              {person && entry && row.reversible && !format.isZero(operator.allowance) && (
                <ActionButton
                  small
                  label={`Reverse ${entryName(entry).toLowerCase()} of ${format.time(entry.at)}`}
                  action={reverse(person, operator, {
                    id: operationOf(entry),
                    name: [entryName(entry), format.lines(entry.lines)].filter(Boolean).join(" "),
                    at: entry.at,
                    changes: changes(row.entries),
                  })}
                >
                  Reverse…
                </ActionButton>
              )}
            </div>
            <div class="amount">
              {row.entries.map((part) => (
                <Change key={part.id} entry={part} balance={row.balances.get(part.currency)} />
              ))}
            </div>
          </li>
        );
      })}
    </ol>
  );
}

function Change({ entry, balance }: { entry: Entry; balance?: number }) {
  const n = format.total(entry);
  const split = Object.entries({ paid: entry.paid, free: entry.free }).filter(([, part]) => part !== 0);
  return (
    <div>
      <b class={n > 0 ? "good" : undefined}>
        {format.signed(n)} {entry.currency}
      </b>
      <small>{split.length > 1 ? format.parts(entry) : split[0]?.[0]}</small>
      {balance !== undefined && <small>Balance {format.number(balance)}</small>}
    </div>
  );
}

function EntryText({ row, entry, undoes }: { row: Row; entry: Entry; undoes?: Entry }) {
  const what = <bdi>{format.lines(entry.lines)}</bdi>;
  const { action, purchase, settlement } = row;
  const name = row.settles && entry.reverses !== entry.id ? "Given back from a charge" : entryName(entry);
  return (
    <>
      <b>{name}</b>{" "}
      {entry.receiptId ? <a href={to.purchase(entry.receiptId)}>{entry.lines ? what : "Details"}</a> : what}
      {undoes && !row.settles && `of the ${entryName(undoes).toLowerCase()} of ${format.time(undoes.at)}`}
      {action?.from && (
        <>
          from <PlayerLink uid={action.from} /> to <PlayerLink uid={action.uid} />
        </>
      )}
      {settlement && (
        <small>
          Charged on {format.time(entry.at)}.{" "}
          {settlement.entry?.dueAt ? "It was not settled in time, which" : "Its settlement"} gave back{" "}
          {format.amounts(changes(settlement.entries))}.
        </small>
      )}
      {entry.unlocks && <small>Unlocked {entry.unlocks.join(", ")}</small>}
      {purchase && <small>{saleDetails(purchase)}</small>}
      {action ? <Justification row={action} /> : entry.reason && <small dir="auto">{entry.reason}</small>}
    </>
  );
}

function saleDetails(purchase: Purchase): string {
  return [format.storeName(purchase.store), format.price(purchase), purchase.test && "test"]
    .filter(Boolean)
    .join(" · ");
}

function OtherText({ row: { purchase, refund, rejection, inbox, action } }: { row: Row }) {
  if (action) return <AuditText row={action} />;
  if (refund) {
    return (
      <>
        <b>Refund</b> <a href={to.purchase(refund.id)}>{format.lines(refund.lines) || "Details"}</a>
        <small>{removedByRefund(refund)}</small>
      </>
    );
  }
  if (purchase) {
    return (
      <>
        <b>Purchase</b> <a href={to.purchase(purchase.id)}>{format.lines(purchase.lines) || "Details"}</a>{" "}
        <Status status={purchase.status} />
        <small>{saleDetails(purchase)}</small>
        {purchase.status === "held" && <small>{holdAdvice(purchase).why}</small>}
      </>
    );
  }
  if (rejection) {
    return (
      <>
        <b>Receipt refused</b>{" "}
        <a href={to.purchase(rejection.receiptId)}>
          <code>{rejection.reason}</code>
        </a>
        <small>
          <bdi>{format.capitalize(rejection.message)}</bdi>
          {rejection.uid && (
            <>
              . Sent by <PlayerLink uid={rejection.uid} />
            </>
          )}
        </small>
      </>
    );
  }
  return (
    <>
      <b>Receipt waiting</b> <bdi>{inbox?.productId}</bdi>
      <small>{format.storeName(inbox?.store ?? "")} has not confirmed it yet. It is tried again by itself.</small>
    </>
  );
}

function actionName(row: AuditRow): string {
  const signs = Object.values(auditAmounts(row)).map(Math.sign);
  if (row.action === "adjust")
    return signs.includes(1) === signs.includes(-1) ? "Adjustment" : signs.includes(1) ? "Gift" : "Take-back";
  return row.action === "reverse" ? "Reversal" : format.capitalize(row.action);
}

export function AuditText({ row }: { row: AuditRow }) {
  // Whoever publishes may be no Firebase account, and acts on no player.
  if (row.action === "publishCatalog") {
    return (
      <>
        <a href={to.catalog("history")}>
          <b>Catalog published</b>
        </a>
        <small dir="auto">{[row.operator, row.reason].filter(Boolean).join(": ")}</small>
      </>
    );
  }
  const refused = row.outcome !== "ok";
  return (
    <>
      <b>{actionName(row)}</b>{" "}
      {row.receiptId && (
        <>
          of <a href={to.purchase(row.receiptId)}>a purchase</a>{" "}
        </>
      )}
      {row.from && (
        <>
          from <PlayerLink uid={row.from} />{" "}
        </>
      )}
      {row.from || row.receiptId ? "to" : "for"} <PlayerLink uid={row.uid} />{" "}
      {refused && (
        <Badge tone="bad">
          {row.dryRun ? "Dry run refused" : "Refused"}: {row.outcome}
        </Badge>
      )}
      {!refused && format.isZero(auditAmounts(row)) && <Badge>No coins changed</Badge>}
      <Justification row={row} />
    </>
  );
}

function Justification({ row }: { row: AuditRow }) {
  return (
    <small>
      By <PlayerLink uid={row.operator} />: <bdi>{row.reason}</bdi>
      {row.ticket && (
        <>
          {" "}
          (ticket <bdi>{row.ticket}</bdi>)
        </>
      )}
    </small>
  );
}
