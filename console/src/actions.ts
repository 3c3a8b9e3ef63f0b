// What each action asks for, sends and says. action-dialog.tsx runs them.

import { Failure, lookUp, type Session } from "./api";
import * as format from "./format";
import type { Account, Amounts, Effect, Operator, Purchase, PurchaseStory } from "./types";

export interface Person {
  uid: string;
  account?: Account | null;
}

/** How the operator functions are told which purchase is meant. */
export interface Subject {
  receiptId?: string;
  store?: string;
  orderId?: string;
  productId?: string;
}

export interface Action {
  title: string;
  /** What it acts on. */
  subject?: { label: string; text: string };
  /** The player whose wallet it starts from, if that is fixed. */
  player?: Person & { label: string };
  /** Asks for the player who receives it. */
  receiver?: { suggested?: string };
  /** Asks for an amount of one of these currencies. */
  currencies?: string[];
  /** Why this operator can't do it. */
  obstacle?: string;
  caution: string;

  function: "adminCredit" | "adminAdjust" | "adminTransfer";
  /** The request, without its reason, ticket and key. */
  request(input: { receiver: string; amount: Amounts }): object;
  /** Throws if the dry run shows that the page was out of date, and that this is no longer the action that it offered. */
  check?(session: Session, effect: Effect): Promise<void>;
  /** The text of the button that does it. */
  confirm(changes: Amounts): string;
  done: string;
  repeated: string;
}

const noAllowance = (operator: Operator) =>
  format.isZero(operator.allowance)
    ? "Your account has no allowance, so it can't give, take back or reverse anything. An administrator can give you one."
    : undefined;

export function adjust(player: Person, operator: Operator, sign: 1 | -1): Action {
  const verb = sign > 0 ? "Give" : "Take back";
  const unsigned = (n: number) => format.number(Math.abs(n));
  return {
    title: sign > 0 ? "Give free coins" : "Take coins back",
    player: { ...player, label: sign > 0 ? "To" : "From" },
    currencies: format
      .byCurrency(operator.allowance)
      .flatMap(([id, n]) => (n > 0 && operator.currencies.includes(id) ? id : [])),
    obstacle: noAllowance(operator),
    caution:
      sign > 0
        ? "A gift counts against your allowance. Don't use one to make up for a purchase: credit the purchase instead."
        : "This counts against your allowance. To undo one whole grant or gift, reverse it in the timeline instead.",
    function: "adminAdjust",
    request: ({ amount }) => ({
      uid: player.uid,
      amount: Object.fromEntries(Object.entries(amount).map(([currency, n]) => [currency, sign * n])),
    }),
    confirm: (changes) => `${verb} ${format.amounts(changes, unsigned)}`,
    done: sign > 0 ? "The gift was given." : "The coins were taken back.",
    repeated: "An earlier attempt had already done this. Nothing was changed a second time.",
  };
}

export function reverse(
  player: Person,
  operator: Operator,
  operation: { id: string; name: string; at: string; changes: Amounts },
): Action {
  const amounts = format.amounts(operation.changes, format.signed);
  return {
    title: "Reverse an entry",
    subject: { label: "Entry", text: `${operation.name}, ${amounts}, ${format.time(operation.at)}` },
    player: { ...player, label: "Player" },
    obstacle: noAllowance(operator),
    caution: "This undoes the entry exactly, with whatever it gave or unlocked. A reversal can't be reversed.",
    function: "adminAdjust",
    request: () => ({ uid: player.uid, reverse: operation.id }),
    confirm: () => "Reverse the entry",
    done: "The entry was reversed.",
    repeated: "An earlier attempt had already reversed this entry. Nothing was changed a second time.",
  };
}

export function transfer(from: Person): Action {
  return {
    title: "Transfer a whole wallet",
    player: { ...from, label: "From" },
    receiver: {},
    caution:
      "This moves every balance, debt, entitlement and purchase, and can't be undone. Make sure that both accounts belong to one person.",
    function: "adminTransfer",
    request: ({ receiver }) => ({ from: from.uid, to: receiver }),
    confirm: () => "Transfer the wallet",
    done: "The wallet was transferred.",
    repeated: "An earlier attempt had already made this transfer. Nothing was moved a second time.",
  };
}

export function credit(purchase: Purchase, subject: Subject, suggested?: string): Action {
  const details = [format.lines(purchase.lines), format.storeName(purchase.store), purchase.orderId ?? subject.orderId];
  if (purchase.purchasedAt) details.push(format.time(purchase.purchasedAt));
  return {
    title: "Credit a purchase",
    subject: { label: "Purchase", text: details.filter(Boolean).join(", ") },
    receiver: { suggested },
    caution:
      "A credit can't be undone. An order number shows that somebody paid, not who: make sure that this player is the buyer.",
    function: "adminCredit",
    request: ({ receiver }) => ({ uid: receiver, ...subject }),
    // The same request moves the access of a purchase that is credited already.
    async check(session, { owners, receiptId }) {
      if (!owners) return;
      const { purchases } = await lookUp<PurchaseStory>(session, { ...subject, pageSize: 200 });
      if (purchases.some(({ id, credit }) => id === receiptId && credit)) {
        const owner = owners[0]?.from;
        throw new Failure(
          `This purchase has just been credited, and ${owner} has it. Look at its page again.`,
          "",
          true,
        );
      }
    },
    confirm: (changes) => (format.isZero(changes) ? "Credit the purchase" : `Credit ${format.amounts(changes)}`),
    done: "The purchase was credited.",
    repeated: "This purchase had already been credited. Nothing was added a second time.",
  };
}

/** Crediting a subscription or a permanent product that is credited already moves its access. */
export function moveLicense(purchase: Purchase): Action {
  return {
    ...credit(purchase, { receiptId: purchase.id }),
    title: "Move access to another player",
    check: undefined,
    caution:
      "The entitlement and any later periods move. Coins that were credited stay. Make sure that both accounts belong to one person.",
    confirm: () => "Move the access",
    done: "The access was moved.",
    repeated: "This player already has the access. Nothing was changed.",
  };
}
