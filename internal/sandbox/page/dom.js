// Building and wiring elements. Strings only ever become text nodes.

/** @typedef {Node | string} Child */

/**
 * @param {string} id
 * @returns {HTMLElement}
 */
export function byId(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`the page has no #${id}`);
  return element;
}

/** @param {string} id */
export const field = (id) => /** @type {HTMLInputElement} */ (byId(id));

/**
 * @param {string} tag
 * @param {Record<string, string | boolean>} attributes true stands for one with no value, false for none
 * @param {Child[]} children
 */
export function h(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...children);
  return element;
}

/**
 * @param {string} text
 * @param {string} [tone] good, warn or bad
 */
export const badge = (text, tone = "") => h("span", { class: `badge ${tone}` }, text);

/**
 * Replaces an element's children if they differ. The keyboard's focus stays on
 * the control with the same data-key, or else on the container.
 * @param {string} id
 * @param {Child[]} children
 */
export function fill(id, ...children) {
  const container = byId(id);
  const fresh = /** @type {HTMLElement} */ (container.cloneNode());
  fresh.append(...children);
  if (fresh.isEqualNode(container)) return;
  const key = container.querySelector(":focus")?.getAttribute("data-key");
  container.replaceChildren(...fresh.childNodes);
  if (key) {
    const same = /** @type {HTMLElement | null} */ (container.querySelector(`[data-key="${CSS.escape(key)}"]`));
    (same ?? container).focus();
  }
}

/**
 * Reports a click on any button inside an element, with the button's data attributes.
 * @param {string} id
 * @param {(data: Record<string, string>) => void} handle
 */
export function onPress(id, handle) {
  byId(id).addEventListener("click", (event) => {
    const button = /** @type {Element} */ (event.target).closest("button");
    if (button && button.ariaDisabled !== "true") handle(/** @type {Record<string, string>} */ ({ ...button.dataset }));
  });
}

/**
 * @param {string} id a form's
 * @param {HTMLElement | null} [submitter]
 */
export function formValues(id, submitter) {
  const data = new FormData(/** @type {HTMLFormElement} */ (byId(id)), submitter);
  return /** @type {Record<string, string>} */ (Object.fromEntries(data));
}

/**
 * @param {string} id a form's
 * @param {(values: Record<string, string>) => void} handle
 */
export function onSubmit(id, handle) {
  byId(id).addEventListener("submit", (event) => {
    event.preventDefault();
    handle(formValues(id, event.submitter));
  });
}

/**
 * Makes a double click one action. Its second click could otherwise land on
 * the button that has replaced the first, such as Reverse after Refund. A button
 * inside a data-repeats element stays in its place, and is meant to be clicked quickly.
 */
export function ignoreDoubleClicks() {
  document.addEventListener("click", (event) => {
    if (event.detail < 2 || !(/** @type {Element} */ (event.target).closest("button:not([data-repeats] *)"))) return;
    event.preventDefault();
    event.stopPropagation();
  }, { capture: true });
}

/** Makes the tabs work by click, by the arrow keys, and by Home and End. */
export function wireTabs() {
  const tabs = /** @type {HTMLElement[]} */ ([...document.querySelectorAll("[role=tab]")]);
  /** @param {HTMLElement} chosen */
  const select = (chosen) => {
    for (const tab of tabs) {
      tab.setAttribute("aria-selected", String(tab === chosen));
      tab.tabIndex = tab === chosen ? 0 : -1;
      byId(tab.getAttribute("aria-controls") ?? "").hidden = tab !== chosen;
    }
    chosen.focus();
  };
  for (const tab of tabs) {
    tab.addEventListener("click", () => select(tab));
    tab.addEventListener("keydown", (event) => {
      const shown = tabs.filter((t) => !t.hidden);
      const i = shown.indexOf(tab);
      /** @type {Record<string, number>} */
      const moves = { ArrowLeft: i - 1, ArrowRight: i + 1, Home: 0, End: -1 };
      if (!(event.key in moves)) return;
      event.preventDefault();
      select(shown[(moves[event.key] + shown.length) % shown.length]);
    });
  }
}
