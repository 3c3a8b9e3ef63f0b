// The inputs for an entry's fields. They are drawn from the server's list, so no field is named here.

import { createContext } from "preact";
import { useContext, useId, useState } from "preact/hooks";
import * as format from "../format";
import { More } from "../parts";
import { currenciesOf, type Entry, entryOf, type Field, isEntry, type Json, valueAt, zoneOf } from "./book";
import { useEditor } from "./editor";
import { type ByPath, type Path, pathKey } from "./typed";
import { help, labelOf, nounOf, showValue } from "./words";
import { wallTime } from "./zone";

export interface Form {
  typed: ByPath;
  problems: ByPath;
  type(path: Path, text: string): void;
  /** Adds an id to a map, or removes one. */
  list(path: Path, listed: boolean): void;
}

export const FormContext = createContext<Form>(undefined as never);

interface Props {
  field: Field;
  path: Path;
  value: Json | undefined;
  /** In a sale: the value outside it. */
  usual?: Json;
  inSale?: boolean;
}

const mostCurrencies = 3;
const rowsAtOnce = 25;

export function Inputs({
  fields,
  entry,
  path = [],
  usual,
  inSale,
}: { fields: Field[]; entry: Entry } & Partial<Props>) {
  function input(field: Field) {
    const { key, type } = field;
    const props = { field, path: [...path, key], value: valueAt(entry, key), usual: valueAt(usual, key), inSale };
    const Input = type === "amounts" ? Amounts : type === "group" ? Group : type === "map" ? Listed : Single;
    return <Input key={key} {...props} />;
  }
  // A sale seldom sets an amount that isn't set outside it, so those are folded away.
  const [seldom] = useState(() =>
    fields.filter(({ key, type }) => inSale && type === "amounts" && !valueAt(usual, key) && !valueAt(entry, key)),
  );
  const keys = seldom.map(({ key }) => key);
  return (
    <>
      {fields.filter(({ key }) => !keys.includes(key)).map(input)}
      {seldom.length > 0 && (
        <details>
          <summary>{keys.map(labelOf).join(", ")}</summary>
          <div class="inputs">{seldom.map(input)}</div>
        </details>
      )}
    </>
  );
}

function ProblemAt({ path, id }: { path: Path; id?: string }) {
  const problem = useContext(FormContext).problems.get(pathKey(path));
  return problem ? (
    <p id={id} class="problem bad">
      {problem}
    </p>
  ) : null;
}

interface ControlProps {
  label: string;
  /** The name for a screen reader, if the label makes sense only where it stands. */
  fullLabel?: string;
  type: Field["type"];
  path: Path;
  stored: string;
  hint?: string;
  choices?: string[];
}

export function Control({ label, fullLabel, type, path, stored, hint, choices }: ControlProps) {
  const form = useContext(FormContext);
  const id = useId();
  const text = form.typed.get(pathKey(path)) ?? stored;
  const common = {
    id,
    "aria-label": fullLabel,
    "aria-invalid": form.problems.has(pathKey(path)),
    "aria-describedby": `${id}-problem ${id}-hint`,
  };
  const read = ({ currentTarget: input }: { currentTarget: HTMLInputElement }) =>
    form.type(path, type === "switch" ? (input.checked ? "yes" : "") : input.value);
  return (
    <div class="field">
      {type === "switch" ? (
        <label class="switch">
          <input type="checkbox" {...common} checked={text !== ""} onChange={read} /> {label}
        </label>
      ) : (
        <label for={id}>{label}</label>
      )}
      {type === "time" && (
        <input type="datetime-local" max="9999-12-31T23:59" {...common} value={text} onInput={read} />
      )}
      {type !== "time" && type !== "switch" && (
        <input
          type="text"
          {...common}
          value={text}
          onInput={read}
          inputMode={type === "number" ? "numeric" : undefined}
          list={choices && `${id}-choices`}
          autoComplete="off"
          autocapitalize="off"
        />
      )}
      {choices && <Choices id={`${id}-choices`} choices={choices} />}
      <ProblemAt path={path} id={`${id}-problem`} />
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

function Choices({ id, choices }: { id: string; choices: string[] }) {
  return (
    <datalist id={id}>
      {choices.map((choice) => (
        <option key={choice} value={choice} />
      ))}
    </datalist>
  );
}

function Single({ field: { key, type }, path, value }: Props) {
  const zone = zoneOf(useEditor().book);
  const { hint, choices } = help[key] ?? {};
  const isTime = type === "time";
  const stored = isTime && value ? wallTime(Date.parse(String(value)), zone).slice(0, 16) : String(value ?? "");
  const hints = isTime ? `In ${zone}. ${hint ?? ""}` : hint;
  return <Control label={labelOf(key)} type={type} path={path} stored={stored} hint={hints} choices={choices} />;
}

function Amounts({ field, path, value, usual, inSale }: Props) {
  const { book } = useEditor();
  const [added, setAdded] = useState<string[]>([]);
  const all = currenciesOf(book);
  const used = ["coins", ...Object.keys(value ?? {}), ...Object.keys(usual ?? {}), ...added];
  const shown = [...new Set(all.length <= mostCurrencies && !inSale ? [...all, ...used] : used)];
  const isNothing = isEntry(value) && Object.keys(value).length === 0;
  const name = [...path.slice(1, -1).filter((_, i) => i % 2 === 0), labelOf(field.key)].join(" ");
  return (
    <fieldset>
      <legend>{labelOf(field.key)}</legend>
      {inSale && (
        <p>
          <span class="soft">Was</span> {showValue(field, usual, "UTC") || "not set"}{" "}
          <span class="soft">and becomes</span>
        </p>
      )}
      <div class="currencies">
        {shown.map((currency) => (
          <Control
            key={currency}
            label={currency}
            fullLabel={`${name} in ${currency}`}
            type="number"
            path={[...path, currency]}
            stored={String(valueAt(value, currency) ?? (isNothing && currency === "coins" ? 0 : ""))}
          />
        ))}
        {all.some((currency) => !shown.includes(currency)) && (
          <select
            aria-label={`Add a currency to ${name}`}
            value=""
            onChange={(event) => setAdded([...added, event.currentTarget.value])}
          >
            <option value="">Add a currency…</option>
            {all.map((currency) => !shown.includes(currency) && <option key={currency}>{currency}</option>)}
          </select>
        )}
      </div>
      <ProblemAt path={path} />
      {!inSale && help[field.key]?.hint && <small>{help[field.key]?.hint}</small>}
    </fieldset>
  );
}

function Group({ field, path, value, usual, inSale }: Props) {
  return (
    <fieldset class="boxed">
      <legend>{labelOf(field.key)}</legend>
      <ProblemAt path={path} />
      <div class="inputs">
        <Inputs
          fields={field.fields ?? []}
          entry={isEntry(value) ? value : {}}
          path={path}
          usual={usual}
          inSale={inSale}
        />
      </div>
    </fieldset>
  );
}

/** The same fields for each of several ids, such as a product's plans or a sale's items. */
function Listed({ field, path, value, usual, inSale }: Props) {
  const form = useContext(FormContext);
  const { book } = useEditor();
  const [most, setMost] = useState(rowsAtOnce);
  const [wanted, setWanted] = useState("");
  const [problem, setProblem] = useState("");
  const id = useId();
  const noun = nounOf(field.key);
  const ids = Object.keys(value ?? {});
  // A sale can change only what there is: the catalog's own entries, and below those what each one lists.
  const section = inSale && path.length === 1 ? book[field.key as "items" | "products"] : undefined;
  const known = section ?? (inSale ? new Map(Object.entries(usual ?? {})) : undefined);
  if (known?.size === 0 && ids.length === 0) return null;

  const choices: string[] = [];
  for (const other of known?.keys() ?? []) {
    if (other.includes(wanted.trim()) && choices.push(other) === rowsAtOnce) break;
  }
  function add() {
    const next = wanted.trim();
    if (ids.includes(next)) return setProblem(`This ${noun} is listed already.`);
    if (next === "" || known?.has(next) === false)
      return setProblem(`Enter the id of ${known ? "an existing" : "the"} ${noun}.`);
    form.list([...path, next], true);
    setWanted("");
    setProblem("");
    setMost(Math.max(most, ids.length + 1));
  }
  const hasProblem = (other: string) =>
    [...form.problems.keys()].some((at) => at.startsWith(pathKey([...path, other]).slice(0, -1)));
  const shown = ids.filter((other, i) => i < most || hasProblem(other));
  return (
    <fieldset class="boxed">
      <legend>{labelOf(field.key)}</legend>
      <ProblemAt path={path} />
      <ul class="rows listed">
        {shown.map((other) => (
          <li key={other}>
            <div class="card-head">
              <b>
                {format.capitalize(noun)} <bdi>{other}</bdi>
              </b>
              <button
                type="button"
                class="small"
                aria-label={`Remove ${other}`}
                onClick={() => form.list([...path, other], false)}
              >
                Remove
              </button>
            </div>
            <ProblemAt path={[...path, other]} />
            <div class="inputs">
              <Inputs
                fields={field.fields ?? []}
                entry={entryOf(value, other)}
                path={[...path, other]}
                usual={known?.get(other)}
                inSale={inSale}
              />
            </div>
          </li>
        ))}
      </ul>
      <More shown={shown.length} more={shown.length < ids.length ? () => setMost(most + rowsAtOnce) : undefined} />
      <div class="field">
        <label for={id}>{format.capitalize(noun)} to add</label>
        <div class="tools">
          <input
            id={id}
            type="text"
            list={`${id}-choices`}
            autoComplete="off"
            autocapitalize="off"
            value={wanted}
            onInput={(event) => setWanted(event.currentTarget.value)}
            onKeyDown={(event) => {
              if (event.key !== "Enter") return;
              event.preventDefault(); // or it would save the form
              add();
            }}
          />
          <button type="button" onClick={add}>
            Add {noun}
          </button>
        </div>
        <Choices id={`${id}-choices`} choices={choices} />
        {problem && (
          <p class="problem bad" role="alert">
            {problem}
          </p>
        )}
      </div>
    </fieldset>
  );
}
