import { useState } from "preact/hooks";
import { ActionButton } from "./action-dialog";
import { adjust, type Person, transfer } from "./actions";
import { Chart } from "./chart";
import * as format from "./format";
import { useDesk, useLookup, usePages } from "./load";
import { Badge, Card, Empty, Id, ListEnd, PlayerLink, Progress, Time, Title, type Tone } from "./parts";
import { to } from "./routes";
import { Events } from "./timeline";
import { filterOf, TimelineFilter } from "./timeline-filter";
import type { Account, Balance, License, Period, Player, Refill, Renewal, TimelineEvent } from "./types";

export function PlayerPage({ uid, query }: { uid: string; query: URLSearchParams }) {
  const { operator } = useDesk();
  const loading = useLookup<Player>({ view: "player", uid });
  const filter = filterOf(query);
  const timeline = usePages<TimelineEvent>({ view: "timeline", uid, pageSize: 200, ...filter });
  const player = loading.value;
  const person: Person = { uid, account: player?.account };
  const others = uid !== operator.uid; // an operator can't act on their own account

  return (
    <>
      <div class="page-head">
        <div>
          <Title name={`Player ${uid}`}>
            Player <Id>{uid}</Id>
          </Title>
          {player && <AccountLine account={player.account} refunds={player.wallet?.refunds} />}
        </div>
        {player && others && (
          <div class="tools">
            <ActionButton action={adjust(person, operator, 1)}>Give…</ActionButton>
            <ActionButton action={adjust(person, operator, -1)}>Take back…</ActionButton>
            <ActionButton action={transfer(person)}>Transfer wallet…</ActionButton>
          </div>
        )}
      </div>
      <Progress of={loading} what="the player" />
      {player?.wallet?.movingTo && (
        <p class="note warn">
          <span>
            This wallet is being moved to <PlayerLink uid={player.wallet.movingTo} />. That finishes by itself.
          </span>
        </p>
      )}
      {player && (
        <div class="columns">
          <div class="stack">
            <Balances player={player} />
            <Access player={player} />
          </div>
          <div class="stack">
            <History player={player} />
            <Card title="Timeline">
              <TimelineFilter query={query} currencies={format.byCurrency(player.balances).map(([id]) => id)} />
              {timeline.value?.incomplete && (
                <p class="note warn">
                  This player has too many records to list. Every change of balance is shown, but other events may be
                  missing.
                </p>
              )}
              <Events
                events={timeline.value?.rows ?? []}
                person={others ? person : undefined}
                reservations={player.reservations}
              />
              <ListEnd
                of={timeline}
                what="the timeline"
                empty={
                  Object.values(filter).some(Boolean)
                    ? "Nothing matches these filters."
                    : "Nothing has happened to this player yet."
                }
              />
            </Card>
          </div>
        </div>
      )}
    </>
  );
}

function AccountLine({ account, refunds = 0 }: { account: Account | null; refunds?: number }) {
  return (
    <p class="tools soft">
      {!account && <Badge tone="warn">Firebase could not be asked about this account</Badge>}
      {account?.exists === false && <Badge tone="bad">No such account: deleted or mistyped</Badge>}
      {account?.email && <bdi>{account.email}</bdi>}
      {account?.email && !account.emailVerified && <Badge tone="warn">Email not verified</Badge>}
      {account?.guest && <Badge>Guest</Badge>}
      {refunds > 1 && <Badge tone="bad">{refunds} refunds</Badge>}
      {account?.lastSignIn && <span>Last signed in {format.time(account.lastSignIn)}</span>}
    </p>
  );
}

function Balances({ player }: { player: Player }) {
  const refills = new Map(Object.entries(player.refills ?? {}));
  const debt = (balance: Balance) => Math.max(0, -format.total(balance));
  return (
    <Card title="Balances">
      {!player.wallet && <Empty>This player has no wallet yet.</Empty>}
      {player.wallet &&
        format.byCurrency(player.balances).map(([currency, balance]) => (
          <div key={currency} class="balance">
            <p class={debt(balance) ? "total bad" : "total"}>
              <b>{format.number(format.total(balance))}</b> {currency}
            </p>
            <dl>
              {Object.entries({ Paid: balance.paid, Free: balance.free, Debt: debt(balance) }).map(([part, n]) => (
                <div key={part}>
                  <dt>{part}</dt>
                  <dd>{format.number(n)}</dd>
                </div>
              ))}
            </dl>
            {player.expiring
              ?.filter((lot) => lot.currency === currency)
              .map((lot) => (
                <small key={lot.expiresAt}>
                  {format.number(lot.amount)} expire on {format.time(lot.expiresAt)}
                </small>
              ))}
            <RefillLine refill={refills.get(currency)} />
            {player.reservations?.map(
              ({ entryId, settleBy, amounts }) =>
                amounts?.[currency] && (
                  <small key={entryId}>
                    {format.number(amounts[currency])} more are reserved, and come back on {format.time(settleBy)}{" "}
                    unless the charge is settled
                  </small>
                ),
            )}
          </div>
        ))}
      {player.wallet?.debtSince && (
        <small>In debt since {format.time(player.wallet.debtSince)}. New coins pay the debt first.</small>
      )}
    </Card>
  );
}

function RefillLine({ refill }: { refill?: Refill }) {
  if (!refill) return null;
  const { amount, upTo, nextAt, fullAt } = refill;
  return (
    <small>
      Refills up to {format.number(upTo)}
      {nextAt &&
        fullAt &&
        `: ${format.number(amount)} more on ${format.time(nextAt)}, and full on ${format.time(fullAt)}`}
    </small>
  );
}

function History({ player }: { player: Player }) {
  const currencies = format.byCurrency(player.history).map(([currency]) => currency);
  const [chosen, choose] = useState<string>();
  const currency = chosen ?? currencies[0] ?? "coins";
  const points = player.history[currency];
  const picker = currencies.length > 1 && (
    <select aria-label="Currency of the chart" value={currency} onChange={(event) => choose(event.currentTarget.value)}>
      {currencies.map((id) => (
        <option key={id}>{id}</option>
      ))}
    </select>
  );
  return (
    <Card title="Balance over time" tools={picker}>
      {points ? <Chart points={points} currency={currency} /> : <Empty>The balance has never changed.</Empty>}
      {player.historyCut && <small>The chart covers only the latest 500 entries. The timeline has them all.</small>}
    </Card>
  );
}

function subscriptionState(license: License, period: Period, now: string): [Tone, string] {
  if (license.replaced) return ["plain", "Replaced"];
  if (period.status !== "credited")
    return [period.status === "refunded" ? "bad" : "warn", format.capitalize(period.status)];
  return period.until && Date.parse(period.until) <= Date.parse(now) ? ["plain", "Ended"] : ["good", "Active"];
}

/** Only the store knows whether a running subscription will renew, so it is asked. */
function RenewalBadge({ license }: { license: License }) {
  const { value, failure } = useLookup<Renewal>({ view: "subscription", licenseId: license.id });
  if (!value)
    return <Badge>{failure ? "Active; the store could not say if it renews" : "Active; asking the store…"}</Badge>;
  if (value.inGrace) return <Badge tone="warn">In grace: the payment failed</Badge>;
  return (
    <Badge tone={value.renewalOff ? "warn" : "good"}>
      {value.trial ? "Free trial" : "Active"}, {value.renewalOff ? "renewal off" : "renews"}
    </Badge>
  );
}

function Access({ player }: { player: Player }) {
  const subscriptions = player.licenses.filter((license) => license.ref.kind === "subscription");
  const ended = (at: string | null) => at !== null && Date.parse(at) <= Date.parse(player.now);
  return (
    <>
      <Card title="Subscriptions">
        {subscriptions.length === 0 && <Empty>None.</Empty>}
        <ul class="pairs">
          {subscriptions.map((license) => {
            const period = license.periods?.at(-1);
            if (!period) return null;
            const [tone, state] = subscriptionState(license, period, player.now);
            return (
              <li key={license.id}>
                <div>
                  <a href={to.purchase(period.receiptId)}>{period.productId}</a>
                  <small>
                    {format.storeName(license.ref.store)}
                    {period.until && `, until ${format.time(period.until)}`}
                  </small>
                </div>
                {state === "Active" ? <RenewalBadge license={license} /> : <Badge tone={tone}>{state}</Badge>}
              </li>
            );
          })}
        </ul>
      </Card>
      <Card title="Entitlements">
        {player.entitlements.length === 0 && <Empty>None.</Empty>}
        {player.incomplete && <p class="note warn">There are too many to list them all.</p>}
        <ul class="pairs">
          {player.entitlements.map(({ id, expiresAt }) => (
            <li key={id}>
              <bdi>{id}</bdi>
              <small>
                {expiresAt === null ? "Permanent" : ended(expiresAt) ? "Ended " : "Until "}
                {expiresAt && <Time at={expiresAt} />}
              </small>
            </li>
          ))}
        </ul>
      </Card>
    </>
  );
}
