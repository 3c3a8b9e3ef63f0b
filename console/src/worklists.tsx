import type { ComponentChildren } from "preact";
import { holdAdvice } from "./advice";
import * as format from "./format";
import { usePages } from "./load";
import { Id, ListEnd, PlayerLink, Time, Title } from "./parts";
import { to } from "./routes";
import { AuditText, auditAmounts } from "./timeline";
import type { AuditRow, Operator, Purchase, UnmatchedRefund, WalletRow } from "./types";

interface List {
  /** The view that adminLookup is asked for, and the page's address. */
  name: string;
  title: string;
  about: string;
  empty: string;
  cells(row: never): ComponentChildren;
}

const whyUnmatched: Record<string, string> = {
  no_player: "No imported account token names the buyer.",
  unknown_product: "The catalog doesn't have this product.",
  unknown_purchase: "The store no longer describes this purchase.",
  not_delivered: "The purchase was never acknowledged, so it may not have been delivered.",
  before_cut_over: "The refund came just before the cut-over, so the previous backend may have taken the coins.",
  reversed:
    "The store reversed a refund that was never taken here. If the previous backend took the coins, give them back.",
};

export const workLists: List[] = [
  {
    name: "held",
    title: "Held purchases",
    about:
      "Paid for, and not credited yet. Some stores refund an unfinished purchase after a few days, and others keep the money.",
    empty: "No purchase is held.",
    cells: (purchase: Purchase) => (
      <>
        <Time at={purchase.purchasedAt ?? purchase.createdAt} />
        <div>
          <a href={to.purchase(purchase.id)}>
            <bdi>{format.lines(purchase.lines)}</bdi> on {format.storeName(purchase.store)}
          </a>
          <small>{holdAdvice(purchase).why}</small>
        </div>
        <span class="amount">{format.price(purchase)}</span>
      </>
    ),
  },
  {
    name: "debts",
    title: "Wallets in debt",
    about: "Players who had already spent the coins that a refund or a reversal took back.",
    empty: "No wallet is in debt.",
    cells: (wallet: WalletRow) => (
      <>
        {wallet.debtSince ? <Time at={wallet.debtSince} /> : <span class="soft">Date unknown</span>}
        <div>
          <PlayerLink uid={wallet.id} />
          {wallet.refunds ? <small>Refunded purchases: {wallet.refunds}</small> : null}
        </div>
        <span class="amount bad">{format.amounts(debts(wallet))}</span>
      </>
    ),
  },
  {
    name: "refunders",
    title: "Repeat refunders",
    about: "Players with two or more refunded purchases. Those with the most come first.",
    empty: "No player has more than one refund.",
    cells: (wallet: WalletRow) => (
      <>
        <b>{wallet.refunds} refunds</b>
        <div>
          <PlayerLink uid={wallet.id} />
        </div>
        <span class={wallet.debtSince ? "amount bad" : "amount"}>{format.amounts(format.totals(wallet.balances))}</span>
      </>
    ),
  },
  {
    name: "unmatchedRefunds",
    title: "Unmatched refunds",
    about:
      "Refunds of the previous backend's purchases for which nothing was taken back. Find the order there. If the player still has its coins, take them back.",
    empty: "No refund is unmatched.",
    cells: (refund: UnmatchedRefund) => (
      <>
        <Time at={refund.at} />
        <div>
          {refund.receiptId ? (
            <a href={to.purchase(refund.receiptId)}>
              <Id>{refund.orderId}</Id>
            </a>
          ) : (
            <Id>{refund.orderId}</Id>
          )}{" "}
          on {format.storeName(refund.store)}
          <small>{whyUnmatched[refund.why] ?? refund.why}</small>
        </div>
        <bdi class="amount">{refund.productId}</bdi>
      </>
    ),
  },
  {
    name: "actions",
    title: "Operator actions",
    about: "Everything that operators did or were refused. The newest comes first.",
    empty: "No operator has acted yet.",
    cells: (row: AuditRow) => (
      <>
        <Time at={row.at} />
        <div>
          <AuditText row={row} />
        </div>
        <span class="amount">
          {format.isZero(auditAmounts(row)) ? "" : format.amounts(auditAmounts(row), format.signed)}
        </span>
      </>
    ),
  },
];

/** The lists that can have rows in this project. */
export const listsFor = ({ movedIn }: Operator) =>
  workLists.filter(({ name }) => movedIn || name !== "unmatchedRefunds");

function debts(wallet: WalletRow) {
  return Object.fromEntries(Object.entries(format.totals(wallet.balances)).filter(([, n]) => n < 0));
}

export function WorkList({ list }: { list: List }) {
  const pages = usePages<{ id: string }>({ view: list.name });
  return (
    <>
      <Title name={list.title} />
      <p class="soft">{list.about}</p>
      <div class="card">
        <ul class="rows">
          {pages.value?.rows.map((row) => (
            <li key={row.id}>{list.cells(row as never)}</li>
          ))}
        </ul>
        <ListEnd of={pages} what="the list" empty={list.empty} />
      </div>
    </>
  );
}
