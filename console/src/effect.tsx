// Says all that an action changes, as its dry run found it.

import * as format from "./format";
import { Fact, Id } from "./parts";
import type { Effect } from "./types";

const mostNames = 12;
const verbs = { gained: "gains", lost: "loses", longer: "has more time on", shorter: "has less time on" };

function names(access: NonNullable<Effect["access"]>): string {
  const shown = access.slice(0, mostNames).map(({ id, until }) => (until ? `${id} (until ${format.time(until)})` : id));
  return shown.join(", ") + (access.length > mostNames ? ` and ${format.number(access.length - mostNames)} more` : "");
}

export function EffectFacts({ effect: { coins = [], access = [], owners = [] } }: { effect: Effect }) {
  const groups = new Map<string, typeof access>();
  for (const change of access) {
    const key = `${change.change} ${change.uid}`;
    groups.get(key)?.push(change) ?? groups.set(key, [change]);
  }
  return (
    <>
      <Fact name="Paid and free">
        {coins.length > 0 &&
          coins.map(({ uid, currency, paid, free, debt }) => (
            <p key={`${currency} ${uid}`}>
              <Id>{uid}</Id>: {format.parts({ paid, free })} {currency}
              {paid < 0 && <b class="bad">. This takes coins that the player paid for</b>}
              {debt && <b class="bad">. This adds a debt of {format.number(debt)}</b>}
            </p>
          ))}
      </Fact>
      <Fact name="Access">
        {groups.size > 0 &&
          [...groups].map(([key, [first, ...rest]]) => (
            <p key={key}>
              <Id>{first?.uid}</Id> {first && verbs[first.change]} <bdi>{first && names([first, ...rest])}</bdi>
            </p>
          ))}
      </Fact>
      <Fact name="Taken from">
        {owners.length > 0 &&
          owners.map(({ from }) => (
            <p key={from}>
              <Id>{from}</Id>, who owns it now. Later periods move too.
            </p>
          ))}
      </Fact>
    </>
  );
}
