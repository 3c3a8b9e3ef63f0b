// The filters of a player's timeline. They are kept in the address, so that a link or a reload shows the same rows.

import { useId } from "preact/hooks";
import { replaceQuery } from "./routes";

const kinds: Record<string, { label: string; kinds: string[] }> = {
  purchases: { label: "Purchases", kinds: ["purchase"] },
  refunds: { label: "Refunds", kinds: ["refund", "refund_reversal"] },
  spends: { label: "Spends", kinds: ["spend"] },
  charges: { label: "Charges by a server", kinds: ["charge"] },
  grants: { label: "Grants by a server", kinds: ["grant"] },
  refills: { label: "Refills", kinds: ["refill"] },
  expiries: { label: "Expiries", kinds: ["expiry"] },
  debts: { label: "Settled debts", kinds: ["settlement"] },
  imports: { label: "Imports", kinds: ["import"] },
  support: { label: "Operators' actions", kinds: ["action", "adjustment", "reversal", "transfer"] },
  receipts: { label: "Refused or waiting receipts", kinds: ["receipt"] },
};

/** The start of a day in the browser's time zone, or of the day so many later. */
function midnight(day: string | null, later = 0): string | undefined {
  const at = new Date(`${day}T00:00`);
  at.setDate(at.getDate() + later);
  // A year that is still being typed, such as 0020, is no filter yet.
  return at.getFullYear() > 1970 && at.getFullYear() < 9999 ? at.toISOString() : undefined;
}

/** The fields of adminLookup's request that an address asks for. */
export function filterOf(query: URLSearchParams) {
  return {
    kinds: kinds[query.get("kind") ?? ""]?.kinds,
    currency: query.get("currency") ?? undefined,
    from: midnight(query.get("from")),
    until: midnight(query.get("to"), 1),
  };
}

export function TimelineFilter({ query, currencies }: { query: URLSearchParams; currencies: string[] }) {
  const id = useId();
  const control = (name: string) => ({
    id: id + name,
    value: query.get(name) ?? "",
    onChange: (event: Event) => replaceQuery(name, (event.currentTarget as HTMLInputElement).value),
  });
  const chosen = query.get("currency");
  return (
    <div class="filters">
      <div class="field">
        <label for={`${id}kind`}>Kind</label>
        <select {...control("kind")}>
          <option value="">All</option>
          {Object.entries(kinds).map(([value, { label }]) => (
            <option key={value} value={value}>
              {label}
            </option>
          ))}
        </select>
      </div>
      {(currencies.length > 1 || chosen) && (
        <div class="field">
          <label for={`${id}currency`}>In currency</label>
          <select {...control("currency")}>
            <option value="">All</option>
            {[...new Set([...currencies, chosen ?? "coins"])].map((currency) => (
              <option key={currency}>{currency}</option>
            ))}
          </select>
        </div>
      )}
      <div class="field">
        <label for={`${id}from`}>First day</label>
        <input type="date" {...control("from")} />
      </div>
      <div class="field">
        <label for={`${id}to`}>Last day</label>
        <input type="date" {...control("to")} />
      </div>
    </div>
  );
}
