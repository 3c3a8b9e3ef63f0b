// What a purchase's state means, and what support should do about it. docs/support.md has the longer version.

import { storeName, time } from "./format";
import type { Tone } from "./parts";
import type { InboxRow, Purchase } from "./types";

export interface Advice {
  tone: Tone;
  happened: string;
  next: string;
  /** Whether an operator's credit can succeed. */
  creditable?: boolean;
}

const creditByHand = "If they can't, make sure that they are the buyer, and credit it.";

export function holdAdvice(purchase: Purchase): { why: string; next: string; creditable?: boolean } {
  switch (purchase.heldFor) {
    case "unknown_product":
      return {
        why: "The catalog doesn't have this product or plan.",
        next: purchase.status
          ? "Ask the studio to add it to the catalog. The purchase is then credited by itself."
          : "Ask the studio to add it to the catalog. Then have the player open the app, or credit it here.",
      };
    case "too_old":
      return {
        why: "It was bought before this backend began to credit purchases.",
        next: "Look for it in the previous backend. It can't be credited here.",
      };
    case "test_limit_reached":
      return {
        why: "It is a test purchase, and the account has reached the limit for those.",
        next: "No money was taken. The studio can lift the limit for its own testers.",
      };
    case "app_not_allowed":
      return {
        why: "This project doesn't accept purchases from that app or environment.",
        next: "Tell whoever is on call: the configuration has to change.",
      };
    case "order_conflict":
      return {
        why: "Another receipt was already credited for the same order.",
        next: "Tell whoever is on call. It can't be credited a second time.",
      };
  }
  if (purchase.ownerErased) {
    return {
      why: "The buyer's account was deleted before collecting it.",
      next: "If the buyer has a new account, make sure that it is theirs, and credit it.",
      creditable: true,
    };
  }
  if (purchase.owner) {
    return {
      why: "The store has yet to confirm it.",
      next: "Wait: it is checked again by itself. Crediting it asks the store now.",
      creditable: true,
    };
  }
  return {
    why: "No account has collected it.",
    next: `Have the player open the app under the account that bought it. ${creditByHand}`,
    creditable: true,
  };
}

/** For a receipt that has arrived, and that the store has yet to be asked about. */
export const waitingAdvice = ({ store, at }: InboxRow): Advice => ({
  tone: "warn",
  happened: `Its receipt arrived on ${time(at)}, and waits until ${storeName(store)} can be asked about it.`,
  next: "Wait: it is tried again by itself for 30 days. Tell whoever is on call if it is over an hour old.",
});

export const refundedAt = ({ refunded, refundSeenAt }: Purchase) =>
  refunded?.parts ? (refunded.at ?? refundSeenAt) : undefined;

/** What a refund that moved no coins took away. */
export function removedByRefund({ credit, status }: Purchase): string {
  if (!credit) return "It had not been credited here, so nothing was removed.";
  const access = status === "refunded" ? credit.entitlements : undefined;
  return access ? `The access to ${access.join(", ")} was removed. No coins were taken.` : "No coins were taken.";
}

export interface Circumstances {
  /** Its receipt, if that is in the inbox. */
  waiting?: InboxRow;
  refundTookCoins: boolean;
}

export function advise(purchase: Purchase, { waiting, refundTookCoins }: Circumstances): Advice {
  const store = storeName(purchase.store);
  const { parts = 0, of = 1 } = purchase.refunded ?? {};
  const paid = purchase.test || purchase.source !== "sale" ? "valid" : "paid for";

  if (purchase.status === "refunded" || (parts > 0 && parts >= of)) {
    const at = refundedAt(purchase);
    const taken = purchase.previous ? "Its imported coins were taken back." : "What it gave was taken back.";
    return {
      tone: "bad",
      happened: `${store} refunded this purchase in full${at ? ` on ${time(at)}` : ""}. ${refundTookCoins ? taken : removedByRefund(purchase)}`,
      next: `There is nothing to credit. Tell the player that ${refundTookCoins ? "the coins went back with the money" : "the store has given the money back"}.`,
    };
  }
  if (purchase.status === "credited") {
    const when = purchase.credit ? ` on ${time(purchase.credit.at)}` : "";
    const partly = parts > 0 ? ` ${store} has since refunded ${Math.round((100 * parts) / of)}% of it.` : "";
    return {
      tone: "good",
      happened: `This purchase was credited${when}.${partly}`,
      next: purchase.owner?.startsWith("erased:")
        ? "Its owner has since deleted their account, and its coins went with it. They can't be transferred or credited again."
        : "Check that its owner is the account that the player uses. If not, have them sign in to that one. If it is lost, transfer its wallet from the owner's page.",
    };
  }
  if (purchase.state === "cancelled") {
    return {
      tone: "plain",
      happened: "This purchase was cancelled before it was paid.",
      next: "There is nothing to credit. A charge that the player's bank shows is a question for the store.",
    };
  }
  if (purchase.state === "pending") {
    return {
      tone: "warn",
      happened: `${store} is still waiting for the payment.`,
      next: "Ask the player to finish paying, and not to buy again. It is then credited by itself.",
    };
  }
  if (purchase.status === "held" || purchase.heldFor) {
    const { why, ...rest } = holdAdvice(purchase);
    const access = purchase.heldAccess ? ` The player has ${purchase.heldAccess.join(", ")} meanwhile.` : "";
    return { tone: "warn", happened: `This purchase is ${paid}, but has not been credited. ${why}${access}`, ...rest };
  }
  if (waiting) return waitingAdvice(waiting);
  return {
    tone: "warn",
    happened: `${store} says that this purchase is ${paid}, but we have no record of it, so it has not been credited.`,
    next: `Have the player open the app, which sends the receipt again. ${creditByHand}`,
    creditable: true,
  };
}
