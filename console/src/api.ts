// Calls the operator functions as whoever is signed in.

import { settings } from "./settings";

const timeoutMs = 70_000; // longer than a lookup may run

export interface Session {
  /** How to name the operator on the page. */
  name: string;
  uid: string;
  idToken(): Promise<string>;
  signOut(why?: string): void;
}

/** A call that failed. Unless it is terminal, the call may have taken effect, and may be repeated. */
export class Failure extends Error {
  constructor(
    message: string,
    readonly reason = "",
    readonly terminal = false,
    readonly details: Record<string, unknown> = {},
  ) {
    super(message);
  }
}

export function asFailure(error: unknown): Failure {
  return error instanceof Failure ? error : new Failure(error instanceof Error ? error.message : String(error));
}

export async function call<Result>(session: Session, name: string, data: object): Promise<Result> {
  const response = await fetch(settings.functions + name, {
    method: "POST",
    headers: { "Content-Type": "application/json", Authorization: `Bearer ${await session.idToken()}` },
    body: JSON.stringify({ data }),
    credentials: "omit",
    signal: AbortSignal.timeout(timeoutMs),
  }).catch(() => {
    throw new Failure("The server did not answer. Check your connection.");
  });
  const body = await response.json().catch(() => undefined);
  if (body?.result) return body.result;

  const details = body?.error?.details;
  if (!details)
    throw new Failure(`${name} answered with HTTP ${response.status}. If that lasts, tell whoever is on call.`);
  if (details.reason === "unauthenticated") session.signOut(sessionEnded);
  throw new Failure(sentence(body.error.message), details.reason, details.terminal, details);
}

export const sessionEnded = "Your session has ended or was revoked. Sign in again.";

export const lookUp = <Result>(session: Session, data: object) => call<Result>(session, "adminLookup", data);

/** The functions' messages are phrases, which may start with a field's name. */
function sentence(phrase: string): string {
  return `${phrase.replace(/^[a-z](?=[a-z]*\b)/, (letter) => letter.toUpperCase())}.`;
}
