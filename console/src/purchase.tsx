import { ActionButton } from "./action-dialog";
import { credit, moveLicense, type Subject } from "./actions";
import { type Advice, advise, holdAdvice, refundedAt, waitingAdvice } from "./advice";
import { lookUp, type Session } from "./api";
import * as format from "./format";
import { useDesk, useLoad } from "./load";
import { Badge, Card, Empty, Fact, Id, PlayerLink, Progress, Status, Time, Title } from "./parts";
import { to } from "./routes";
import { Events } from "./timeline";
import type { License, Purchase, PurchaseStory, TimelineEvent } from "./types";

const lists = ["purchases", "entries", "rejections", "inbox", "audit"] as const;

/** Reads every page. Only a subscription of many years has more than one. */
async function loadStory(session: Session, subject: Subject): Promise<PurchaseStory> {
  const page = (pageToken?: string) => lookUp<PurchaseStory>(session, { ...subject, pageSize: 200, pageToken });
  const story = await page();
  for (let token = story.nextPageToken; token; ) {
    const next = await page(token);
    for (const name of lists) story[name].push(...(next[name] as never[]));
    token = next.nextPageToken;
  }
  return story;
}

const refundTookCoins = (story: PurchaseStory, { id }: Purchase) =>
  story.entries.some(({ kind, receiptId }) => kind === "refund" && receiptId === id);

/** What no entry tells of a purchase: that it was made, or refunded, without moving coins. */
function withoutEntries(story: PurchaseStory, purchase: Purchase): TimelineEvent[] {
  const at = refundedAt(purchase);
  const hasEntry = story.entries.some(({ receiptId }) => receiptId === purchase.id);
  return [
    ...(at && !refundTookCoins(story, purchase) ? [{ at, refund: purchase }] : []),
    ...(hasEntry ? [] : [{ at: purchase.purchasedAt ?? purchase.createdAt, purchase }]),
  ];
}

function events(story: PurchaseStory): TimelineEvent[] {
  const all: TimelineEvent[] = [
    ...story.entries.toReversed().map((entry) => ({ at: entry.at, entry })),
    ...story.purchases.flatMap((purchase) => withoutEntries(story, purchase)),
    ...story.audit.map((action) => ({ at: action.at, action })),
    ...story.rejections.map((rejection) => ({ at: rejection.at, rejection })),
    ...story.inbox.map((inbox) => ({ at: inbox.at, inbox })),
  ];
  return all.sort((a, b) => Date.parse(b.at) - Date.parse(a.at));
}

export function PurchasePage({ subject }: { subject: Subject }) {
  const { session, revision } = useDesk();
  const loading = useLoad(() => loadStory(session, subject), revision);
  const story = loading.value;
  return (
    <>
      <Title name={subject.orderId ? `Order ${subject.orderId}` : `Purchase ${subject.receiptId?.slice(0, 8)}`}>
        {subject.orderId ? "Order" : "Purchase"} {subject.orderId && <Id>{subject.orderId}</Id>}
      </Title>
      <Progress of={loading} what="the purchase" />
      {story && <Story story={story} subject={subject} />}
    </>
  );
}

function Story({ story, subject }: { story: PurchaseStory; subject: Subject }) {
  // A subscription's id names no one period, so all of them are shown.
  const named = story.purchases.filter((purchase) => purchase.named);
  const purchases = named.length > 0 || subject.orderId ? [...named, ...(story.unrecorded ?? [])] : story.purchases;
  const history = events(story);
  const [waiting] = story.inbox;
  return (
    <>
      {purchases.map((purchase) => (
        <Details
          key={purchase.id}
          purchase={purchase}
          subject={
            purchase.status ? { receiptId: purchase.id } : { ...subject, productId: purchase.lines?.[0]?.productId }
          }
          advice={advise(purchase, { waiting, refundTookCoins: refundTookCoins(story, purchase) })}
          buyer={story.buyers?.[purchase.accountToken ?? ""]}
          license={story.licenses.find(({ id }) => id === purchase.licenseId)}
        />
      ))}
      {purchases.length === 0 && waiting && (
        <div class="note warn">
          <AdviceText advice={waitingAdvice(waiting)} />
        </div>
      )}
      {purchases.length === 0 && !waiting && (
        <div class="note warn">
          <p>
            {story.storeError
              ? `We have no record of this order, and the store could not describe it: ${story.storeError}. Try again later.`
              : "The store has not confirmed a purchase for this receipt. Ask the player for the order number, and search for that."}
          </p>
        </div>
      )}
      {story.licenses.map(
        (license) => license.ref.kind === "subscription" && <Periods key={license.id} license={license} />,
      )}
      <Card title="History">
        {history.length > 0 ? <Events events={history} /> : <Empty>Nothing has happened here yet.</Empty>}
      </Card>
    </>
  );
}

interface DetailsProps {
  purchase: Purchase;
  subject: Subject;
  advice: Advice;
  buyer?: string;
  license?: License;
}

const sources: Record<string, string> = { promo: "Free code", trial: "Free trial", plan_change: "Change of plan" };

function AdviceText({ advice }: { advice: Advice }) {
  return (
    <div>
      <p>
        <b>{advice.happened}</b>
      </p>
      <p>{advice.next}</p>
    </div>
  );
}

function Details({ purchase, subject, advice, buyer, license }: DetailsProps) {
  const product = format.lines(purchase.lines) || "Unknown product";
  const badges = (
    <span class="tools">
      {purchase.test && <Badge>Test purchase</Badge>}
      {purchase.shared && <Badge>Shared by a family</Badge>}
      <Status status={purchase.status} />
    </span>
  );
  return (
    <Card title={product} tools={badges}>
      <div class={`note ${advice.tone}`}>
        <AdviceText advice={advice} />
        {advice.creditable && (
          <ActionButton primary action={credit(purchase, subject, purchase.owner ?? buyer)}>
            Credit…
          </ActionButton>
        )}
        {purchase.status === "credited" && license && !license.replaced && (
          <ActionButton action={moveLicense(purchase)}>Move to another player…</ActionButton>
        )}
      </div>
      <dl class="facts">
        <Fact name="Product">{product}</Fact>
        <Fact name="Bought">{purchase.purchasedAt && <Time at={purchase.purchasedAt} />}</Fact>
        <Fact name="Price">{sources[purchase.source] ?? (format.price(purchase) || "Not known")}</Fact>
        <Fact name="Store">{format.storeName(purchase.store) + (purchase.country ? `, ${purchase.country}` : "")}</Fact>
        <Fact name="Owner">{purchase.owner ? <PlayerLink uid={purchase.owner} /> : "Nobody yet"}</Fact>
        <Fact name="Bought under the account">{buyer && buyer !== purchase.owner && <PlayerLink uid={buyer} />}</Fact>
        <Fact name="Access now belongs to">
          {license?.owner && license.owner !== purchase.owner && <PlayerLink uid={license.owner} />}
        </Fact>
        <Fact name="Reason for the hold">
          {purchase.status === "held" && (
            <>
              {holdAdvice(purchase).why}{" "}
              <small>
                <code>{purchase.heldFor}</code>
              </small>
            </>
          )}
        </Fact>
        <Fact name="Paid coins not yet spent">{purchase.unused && format.amounts(purchase.unused)}</Fact>
        <Fact name="Access ends">{purchase.expiresAt && <Time at={purchase.expiresAt} />}</Fact>
        <Fact name="Order number">{purchase.orderId && <Id>{purchase.orderId}</Id>}</Fact>
        <Fact name="Transaction id">{purchase.transactionId && <Id>{purchase.transactionId}</Id>}</Fact>
        <Fact name="Receipt id">
          <Id>{purchase.id}</Id>
        </Fact>
      </dl>
    </Card>
  );
}

function Periods({ license }: { license: License }) {
  return (
    <Card title="Periods of this subscription">
      <ul class="rows">
        {license.periods?.toReversed().map((period) => (
          <li key={period.receiptId}>
            <Time at={period.from} />
            <div>
              <a href={to.purchase(period.receiptId)}>{period.productId}</a>
              {period.until && <small>Until {format.time(period.until)}</small>}
            </div>
            <span class="amount">
              <Status status={period.status} />
            </span>
          </li>
        ))}
      </ul>
    </Card>
  );
}
