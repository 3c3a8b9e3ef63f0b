import { useEffect } from "preact/hooks";
import { storeName } from "./format";
import { useDesk, useLookup } from "./load";
import { Id, Progress, Title } from "./parts";
import { to } from "./routes";
import type { Found } from "./types";
import { listsFor } from "./worklists";

interface Kind {
  name: string;
  missing: string;
}

const kinds: Record<string, Kind> = {
  uid: { name: "uid", missing: "No player has this uid." },
  email: {
    name: "email address",
    missing: "That is an email address, but no account has it. Guests have none, so ask for an order number.",
  },
  receipt_id: { name: "receipt id", missing: "That looks like a receipt id, but nothing is stored under it." },
  transaction_id: { name: "transaction id", missing: "No purchase has this transaction id." },
};

function describe(kind: string): Kind | undefined {
  const store = /^(\w{1,64})_order$/.exec(kind)?.[1];
  if (!store) return Object.hasOwn(kinds, kind) ? kinds[kind] : undefined;
  return {
    name: `${storeName(store)} order number`,
    missing: `No player has this uid, and ${storeName(store)} knows no such order in your apps. A store may not find test orders. Ask for the store's email itself.`,
  };
}

export function FoundBy({ kind }: { kind: string }) {
  const name = describe(kind)?.name;
  return name ? <p class="soft">Found by {name}</p> : null;
}

export function Home() {
  const { operator } = useDesk();
  const catalog = {
    name: "catalog",
    title: "Catalog",
    about: "The shop's items, products and currencies, and its sales.",
  };
  return (
    <>
      <Title name="Find a player or a purchase" />
      <p class="soft">
        Paste a uid, an email address, the order number from a store's email, a transaction id or a receipt id into the
        search box. An order is found even if its receipt never reached us.
      </p>
      <ul class="tiles">
        {[...listsFor(operator), catalog].map(({ name, title, about }) => (
          <li key={name} class="card">
            <h2>
              <a href={to.list(name)}>{title}</a>
            </h2>
            <p class="soft">{about}</p>
          </li>
        ))}
      </ul>
    </>
  );
}

export function SearchPage({ text }: { text: string }) {
  const loading = useLookup<Found>({ view: "search", query: text });
  const { kind, matches } = loading.value ?? {};
  const only = matches?.length === 1 ? matches[0] : undefined;
  useEffect(() => {
    if (only) location.replace(to.match(only)); // so that Back skips this page
  }, [only]);

  return (
    <>
      <Title name={`Search for ${text}`}>
        Search for <Id>{text}</Id>
      </Title>
      <Progress of={loading} what="the results" />
      {matches?.length === 0 && (
        <div class="note warn" role="status">
          <p>
            <b>Nothing was found.</b>{" "}
            {describe(kind ?? "")?.missing ??
              "That is not a known uid, an email address, an order number or a receipt id."}
          </p>
        </div>
      )}
      {matches && matches.length > 1 && (
        <ul class="card rows">
          {matches.map((match) => (
            <li key={to.match(match)}>
              <span class="soft">By {describe(match.kind)?.name}</span>
              <a href={to.match(match)}>
                <Id>{match.uid ?? match.receiptId ?? match.orderId}</Id>
              </a>
            </li>
          ))}
        </ul>
      )}
    </>
  );
}
