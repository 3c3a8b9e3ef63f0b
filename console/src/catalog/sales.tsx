// The sales, on a calendar and in lists.

import { useState } from "preact/hooks";
import { useDesk } from "../load";
import { Badge, Card, Empty, More, Title } from "../parts";
import { to } from "../routes";
import { type Entry, equal, zoneOf } from "./book";
import { useEditor } from "./editor";
import { describe, saleName, saleTimes, usualOf } from "./words";
import { showTime, wallTime } from "./zone";

interface Sale {
  id: string;
  entry: Entry;
  from: number;
  until: number;
  drafted: boolean;
}

export function SalesPage() {
  const { operator } = useDesk();
  const { book, base } = useEditor();
  const sales = [...book.sales]
    .map(([id, entry]) => ({
      id,
      entry,
      from: Date.parse(String(entry.from)),
      until: Date.parse(String(entry.until)),
      drafted: !equal(entry, base.book.sales.get(id)),
    }))
    .sort((a, b) => a.from - b.from);
  const { now } = base;
  return (
    <>
      <div class="page-head">
        <div>
          <Title name="Sales" />
          <p class="soft">
            It is {showTime(now, zoneOf(book))} in {zoneOf(book)}.
          </p>
        </div>
        {operator.mayPublish && (
          <a class="button primary" href={to.catalog("new", "sales")}>
            Schedule a sale
          </a>
        )}
      </div>
      <Calendar sales={sales} />
      <SaleList title="Running" sales={sales.filter(({ from, until }) => from <= now && now < until)} />
      <SaleList title="Coming" sales={sales.filter(({ from }) => now < from)} />
      <SaleList title="Ended" sales={sales.filter(({ from, until }) => from <= now && until <= now).reverse()} />
    </>
  );
}

const rowsAtOnce = 20;
const mostValues = 3;

function SaleList({ title, sales }: { title: string; sales: Sale[] }) {
  const { book, base } = useEditor();
  const [most, setMost] = useState(rowsAtOnce);
  const shown = sales.slice(0, most);
  return (
    <Card title={title}>
      {sales.length === 0 && <Empty>None.</Empty>}
      <ul class="rows entries">
        {shown.map(({ id, entry, drafted }) => {
          const { from: _, until: __, ...changes } = entry;
          const values = describe(base.fields.sales, changes, zoneOf(book), usualOf(book, entry));
          return (
            <li key={id}>
              <div>
                <a href={to.catalog("sales", id)}>
                  <bdi>{saleName(entry)}</bdi>
                </a>{" "}
                {drafted && <Badge tone="warn">In your draft</Badge>}
                <small>{saleTimes(entry, book)}</small>
              </div>
              <div class="soft">
                {values.slice(0, mostValues).map(([label, { text, usual }]) => (
                  <p key={label}>
                    <bdi>{label}</bdi> was {usual || "not set"}, becomes {text}
                  </p>
                ))}
                {values.length > mostValues && <p>and {values.length - mostValues} more</p>}
              </div>
            </li>
          );
        })}
      </ul>
      <More shown={shown.length} more={shown.length < sales.length ? () => setMost(most + rowsAtOnce) : undefined} />
    </Card>
  );
}

const weekdays = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];
const monthNames = new Intl.DateTimeFormat("en-GB", { month: "long", year: "numeric", timeZone: "UTC" });
const mostInADay = 4;

/** Days are dates in the catalog's zone, such as 2027-02-01. UTC only does the arithmetic on them. */
function Calendar({ sales }: { sales: Sale[] }) {
  const { book, base } = useEditor();
  const [ahead, setAhead] = useState(0);
  const dayOf = (at: number) => wallTime(at, zoneOf(book)).slice(0, 10);
  const today = dayOf(base.now);
  const date = (day: number) =>
    new Date(Date.UTC(Number(today.slice(0, 4)), Number(today.slice(5, 7)) - 1 + ahead, day));
  const blanks = (date(1).getUTCDay() + 6) % 7;
  const days = 32 - date(32).getUTCDate(); // the 32nd falls in the next month
  const spans = sales.map((sale) => ({ ...sale, first: dayOf(sale.from), last: dayOf(sale.until - 1) }));

  function cell(number: number) {
    if (number < 1 || number > days) return <td key={number} />;
    const day = date(number).toISOString().slice(0, 10);
    const on = spans.filter(({ first, last }) => first <= day && day <= last);
    return (
      <td key={number} aria-current={day === today ? "date" : undefined}>
        <time dateTime={day}>{number}</time>
        {on.slice(0, mostInADay).map(({ id, entry, drafted }) => (
          // The lists below lead to each sale once, which is quicker by keyboard.
          <a
            key={id}
            class={drafted ? "warn" : "good"}
            href={to.catalog("sales", id)}
            tabIndex={-1}
            title={saleTimes(entry, book)}
          >
            {saleName(entry)}
          </a>
        ))}
        {on.length > mostInADay && <small>+{on.length - mostInADay}</small>}
      </td>
    );
  }
  const turn = (
    <span class="tools">
      <button type="button" class="small" onClick={() => setAhead(ahead - 1)}>
        Previous month
      </button>
      <button type="button" class="small" onClick={() => setAhead(ahead + 1)}>
        Next month
      </button>
    </span>
  );
  return (
    <Card title={monthNames.format(date(1))} tools={turn}>
      <table class="calendar">
        <thead>
          <tr>
            {weekdays.map((name) => (
              <th key={name} scope="col">
                {name}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {Array.from({ length: Math.ceil((blanks + days) / 7) }, (_, week) => week * 7 - blanks).map((before) => (
            <tr key={before}>{weekdays.map((_, i) => cell(before + i + 1))}</tr>
          ))}
        </tbody>
      </table>
    </Card>
  );
}
