// Sends an action so that it takes effect once, however often it is sent, and only as its dry run showed.

import type { Action, Person } from "./actions";
import { asFailure, call, Failure, lookUp, type Session } from "./api";
import type { Amounts, Effect, Found, Outcome, Player } from "./types";

export interface Result {
  /** What this request changes. */
  changes: Amounts;
  balances: Amounts;
  repeat: boolean;
}

/** A request whose answer never arrived. */
export interface Unanswered {
  idempotencyKey: string;
  at: number;
  reason: string;
  ticket: string;
}

export interface Input {
  receiver?: Person;
  amount: Amounts;
  reason: string;
  ticket: string;
}

/** An action with everything filled in. */
export class Attempt {
  /** The same request from before, which this one is taken to repeat. */
  readonly earlier?: Unanswered;
  /** What the dry run showed. The server refuses any other. */
  effect?: Effect;

  private readonly storageKey: string;
  private readonly idempotencyKey: string;
  private readonly request: object;

  constructor(
    private readonly session: Session,
    private readonly action: Action,
    readonly input: Input,
  ) {
    this.request = action.request({ receiver: input.receiver?.uid ?? "", amount: input.amount });
    // While a request's outcome is unknown its key is kept. If the operator
    // reloads and enters the same thing again, that is a retry and not a second gift.
    this.storageKey = `coinledger.unanswered ${JSON.stringify([session.uid, action.function, this.request])}`;
    this.earlier = JSON.parse(sessionStorage.getItem(this.storageKey) ?? "null") ?? undefined;
    this.idempotencyKey = this.earlier?.idempotencyKey ?? crypto.getRandomValues(new Uint32Array(4)).join("-");
  }

  async dryRun(): Promise<Result> {
    const result = await this.send(true);
    if (this.effect) await this.action.check?.(this.session, this.effect);
    return result;
  }

  async run(): Promise<Result> {
    const { reason, ticket } = this.input;
    const unanswered: Unanswered = { idempotencyKey: this.idempotencyKey, at: Date.now(), reason, ticket };
    sessionStorage.setItem(this.storageKey, JSON.stringify(unanswered));
    return this.send(false);
  }

  /** Says that the operator has seen the outcome, so that the same request is a new action from now on. */
  acknowledge() {
    sessionStorage.removeItem(this.storageKey);
  }

  private async send(dryRun: boolean): Promise<Result> {
    const { action, input } = this;
    // A purchase's record is what makes a credit happen once, so that takes no key.
    const key = action.function === "adminCredit" ? {} : { idempotencyKey: this.idempotencyKey };
    const grounds = { reason: input.reason, ticket: input.ticket, dryRun, expectedEffect: this.effect?.fingerprint };
    try {
      const outcome = await call<Outcome>(this.session, action.function, { ...this.request, ...key, ...grounds });
      this.effect ??= outcome.effect;
      const changes = outcome.replayed ? {} : (outcome.credited ?? outcome.changed ?? outcome.moved ?? {});
      return { changes, balances: outcome.balances, repeat: outcome.replayed };
    } catch (error) {
      // The earlier attempt went through, with another reason or ticket.
      if (asFailure(error).reason === "key_reused") return { changes: {}, balances: {}, repeat: true };
      throw error;
    }
  }
}

/** Finds the one player with a uid or an email address. */
export async function findReceiver(session: Session, text: string): Promise<Person> {
  let uids = [text.trim()];
  if (text.includes("@")) {
    const { matches } = await lookUp<Found>(session, { view: "search", query: text });
    uids = [...new Set(matches.flatMap((match) => match.uid ?? []))];
  }
  const [uid, another] = uids;
  if (another) throw new Failure("Several players match that. Enter the uid of the one that you mean.");
  const player = uid && (await lookUp<Player>(session, { view: "player", uid }));
  if (!player || player.account?.exists === false) throw new Failure("No player has that uid or email address.");
  return { uid: player.uid, account: player.account };
}
