// Runs an action in three steps: the form, the dry run with a question, and the outcome.

import { createContext } from "preact";
import { useContext, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Action, Person } from "./actions";
import { asFailure, type Failure } from "./api";
import { Attempt, findReceiver, type Input, type Result } from "./attempt";
import { EffectFacts } from "./effect";
import * as format from "./format";
import { useDesk } from "./load";
import { Badge, Fact, Field, Id, type Parent, Problem, submit } from "./parts";

const Opener = createContext<(action: Action) => void>(() => {});

/** Holds a view's dialog, which outlasts the button that opened it but never the view. */
export function ActionHost({ children }: Parent) {
  const [action, setAction] = useState<Action>();
  return (
    <Opener.Provider value={setAction}>
      {children}
      {action && <Dialog action={action} closed={() => setAction(undefined)} />}
    </Opener.Provider>
  );
}

interface ButtonProps extends Parent {
  action: Action;
  label?: string;
  primary?: boolean;
  small?: boolean;
}

export function ActionButton({ action, label, primary, small, children }: ButtonProps) {
  const open = useContext(Opener);
  return (
    <button
      type="button"
      class={primary ? "primary" : small ? "small" : undefined}
      aria-label={label}
      onClick={() => open(action)}
    >
      {children}
    </button>
  );
}

type Step = { name: "form" } | { name: "question" | "unknown" | "outcome"; attempt: Attempt; result: Result };

/** Any other refusal of a retry proves that no attempt went through, since that would have been a replay. */
const refusedBeforeReplay = ["not_operator", "unknown_user"];

/** The second click of a double click would land on the next step's button. */
function ignoreSecondClick(event: MouseEvent) {
  if (event.detail > 1 && event.target instanceof HTMLButtonElement) {
    event.preventDefault();
    event.stopPropagation();
  }
}

function Dialog({ action, closed }: { action: Action; closed(): void }) {
  const { session, refresh } = useDesk();
  const dialog = useRef<HTMLDialogElement>(null);
  const news = useRef<HTMLDivElement>(null);
  const [step, setStep] = useState<Step>({ name: "form" });
  const [failure, setFailure] = useState<Failure>();
  const [busy, setBusy] = useState(false);
  const working = useRef(false); // state would lag behind a second click

  useLayoutEffect(() => dialog.current?.showModal(), []);
  // Not useEffect, which runs late enough to take the focus from someone who has begun to type.
  useLayoutEffect(() => {
    // The focus goes to the text and not to a button, so that a held Enter key confirms nothing.
    (news.current ?? dialog.current?.querySelector("input"))?.focus();
    if (step.name === "outcome") step.attempt.acknowledge();
  }, [step]);

  async function work(task: () => Promise<void>) {
    if (working.current) return;
    working.current = true;
    setBusy(true);
    setFailure(undefined);
    await task().catch((error) => setFailure(asFailure(error)));
    working.current = false;
    setBusy(false);
  }

  async function rehearse(input: Input) {
    const attempt = new Attempt(session, action, input);
    try {
      const result = await attempt.dryRun();
      setStep({ name: result.repeat ? "outcome" : "question", attempt, result });
      if (result.repeat) refresh();
    } catch (error) {
      setStep({ name: "form" });
      if (asFailure(error).terminal) refresh(); // the page may be out of date
      throw error;
    }
  }

  const preview = ({ receiver, currency, amount, reason = "", ticket = "" }: Record<string, string>) =>
    work(async () =>
      rehearse({
        receiver: receiver ? await findReceiver(session, receiver) : undefined,
        amount: currency ? { [currency]: Number(amount) } : {},
        reason: reason.trim(),
        ticket: ticket.trim(),
      }),
    );

  const confirm = () =>
    work(async () => {
      if (step.name !== "question" && step.name !== "unknown") return;
      try {
        setStep({ ...step, name: "outcome", result: await step.attempt.run() });
      } catch (error) {
        const { terminal, reason } = asFailure(error);
        const refused = terminal && (step.name === "question" || !refusedBeforeReplay.includes(reason));
        if (refused) step.attempt.acknowledge();
        setStep(refused ? { name: "form" } : { ...step, name: "unknown" });
        throw error;
      } finally {
        refresh();
      }
    });

  const close = (
    <button type="button" disabled={busy && step.name !== "form"} onClick={() => dialog.current?.close()}>
      {step.name === "outcome" || step.name === "unknown" || action.obstacle ? "Close" : "Cancel"}
    </button>
  );
  const receiver = step.name === "form" ? undefined : step.attempt.input.receiver;
  return (
    <dialog
      ref={dialog}
      aria-labelledby="action-title"
      onClose={closed}
      onCancel={(event) => busy && step.name !== "form" && event.preventDefault()}
      onClickCapture={ignoreSecondClick}
    >
      <div class="stack">
        <h2 id="action-title">{action.title}</h2>
        <dl class="summary">
          {action.subject && <Fact name={action.subject.label}>{action.subject.text}</Fact>}
          {action.player && <PersonFact name={action.player.label} person={action.player} />}
          {receiver && <PersonFact name="To" person={receiver} />}
          {step.name !== "form" && <Figures step={step} />}
        </dl>

        {action.obstacle ? (
          <>
            <p class="note warn">{action.obstacle}</p>
            <div class="buttons">{close}</div>
          </>
        ) : (
          // Hidden and not removed, so that going back finds what was typed.
          <form class="stack" hidden={step.name !== "form"} onSubmit={submit(preview)}>
            <Inputs action={action} />
            {step.name === "form" && <Problem>{failure && `${failure.message} Nothing was changed.`}</Problem>}
            <div class="buttons">
              {step.name === "form" && close}
              <button type="submit" class="primary" aria-disabled={busy}>
                {busy ? "Checking…" : "Preview"}
              </button>
            </div>
          </form>
        )}

        {step.name !== "form" && (
          <>
            <div ref={news} tabIndex={-1} role="status">
              <News action={action} step={step} failure={failure} />
            </div>
            <div class="buttons">
              {close}
              {step.name === "outcome" && step.result.repeat && step.attempt.earlier && action.currencies && (
                <button type="button" aria-disabled={busy} onClick={() => work(() => rehearse(step.attempt.input))}>
                  This is a new one
                </button>
              )}
              {step.name === "question" && (
                <button type="button" disabled={busy} onClick={() => setStep({ name: "form" })}>
                  Back
                </button>
              )}
              {step.name !== "outcome" && (
                <button type="button" class="primary" aria-disabled={busy} onClick={confirm}>
                  {busy ? "Sending…" : step.name === "unknown" ? "Try again" : action.confirm(step.result.changes)}
                </button>
              )}
            </div>
          </>
        )}
      </div>
    </dialog>
  );
}

function Inputs({ action }: { action: Action }) {
  const { operator } = useDesk();
  return (
    <>
      {action.receiver && (
        <Field
          label="To"
          name="receiver"
          hint="The player's uid or email address."
          defaultValue={action.receiver.suggested}
          required
        />
      )}
      {action.currencies && (
        <div class="side-by-side">
          <Field
            label="Amount"
            name="amount"
            hint={`You have ${format.amounts(operator.remaining)} left today.`}
            required
            inputMode="numeric"
            pattern=" *[1-9][0-9]{0,14} *"
            title="A whole number above zero, in digits only"
          />
          <label class="field">
            Currency
            <select name="currency" required>
              {action.currencies.map((currency) => (
                <option key={currency}>{currency}</option>
              ))}
            </select>
          </label>
        </div>
      )}
      <Field
        label="Reason"
        name="reason"
        hint="What you checked. Leave out personal details."
        required
        pattern=".*\S.*"
      />
      <Field label="Ticket (optional)" name="ticket" />
    </>
  );
}

function PersonFact({ name, person: { uid, account } }: { name: string; person: Person }) {
  return (
    <Fact name={name}>
      <Id>{uid}</Id> {account?.guest && <Badge>Guest</Badge>}
      {account?.email && (
        <small>
          <bdi>{account.email}</bdi> {!account.emailVerified && <Badge tone="warn">Not verified</Badge>}
        </small>
      )}
    </Fact>
  );
}

type LaterStep = Exclude<Step, { name: "form" }>;

function Figures({ step: { name, attempt, result } }: { step: LaterStep }) {
  const whose = attempt.input.receiver ? "Receiver's balance" : "Balance";
  const known = Object.keys(result.balances).length > 0;
  return (
    <>
      <Fact name="Change">
        {!result.repeat && (
          <b>{format.isZero(result.changes) ? "No coins" : format.amounts(result.changes, format.signed)}</b>
        )}
      </Fact>
      {!result.repeat && attempt.effect && <EffectFacts effect={attempt.effect} />}
      <Fact name={`${whose} ${name === "outcome" ? "now" : "afterwards"}`}>
        {known && format.amounts(result.balances)}
      </Fact>
      <Fact name="Reason">{!result.repeat && <bdi>{attempt.input.reason}</bdi>}</Fact>
    </>
  );
}

function News({ action, step, failure }: { action: Action; step: LaterStep; failure?: Failure }) {
  if (step.name === "outcome") {
    if (!step.result.repeat) return <p class="note good">{action.done}</p>;
    const { earlier } = step.attempt;
    return (
      <div class="note plain">
        <div>
          <p>{action.repeated}</p>
          {earlier && (
            <p>
              You sent that one on {format.time(earlier.at)}, with the reason “<bdi>{earlier.reason}</bdi>”
              {earlier.ticket && <bdi> and the ticket {earlier.ticket}</bdi>}, and its answer was lost.
            </p>
          )}
        </div>
      </div>
    );
  }
  if (step.name === "unknown") {
    return (
      <p class="note bad">
        {failure?.message} It is not known whether this went through. Trying again is safe: it can take effect only
        once.
      </p>
    );
  }
  return (
    <div class="note warn">
      <p>
        <b>This is a dry run: nothing has changed yet.</b> {action.caution}
      </p>
    </div>
  );
}
