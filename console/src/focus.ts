// Keeps a keyboard user's place when the page changes under them.

/** Moves the focus to an element that isn't a control. */
export function focusOn(element: Element | null | undefined, options?: FocusOptions) {
  if (!(element instanceof HTMLElement)) return;
  if (element.tabIndex < 0) element.tabIndex = -1;
  element.focus(options);
}

/** When the focused control is removed, as a button is once its work is done, the focus goes to what held it. */
export function keepFocus() {
  let trail: Element[] = [];
  addEventListener("focusin", ({ target }) => {
    if (!(target instanceof Element) || target.closest("dialog")) return;
    trail = [];
    for (
      let at: Element | null | undefined = target;
      at;
      at = at.parentElement?.closest("li, fieldset, section, main")
    ) {
      trail.push(at);
    }
  });
  new MutationObserver(() => {
    if (document.activeElement !== document.body || trail[0]?.isConnected) return;
    focusOn(
      trail.find((element) => element.isConnected),
      { preventScroll: true },
    );
  }).observe(document.body, { childList: true, subtree: true });
}

/** Where the operator was in a view. The browser keeps it with the view's history entry, for Back and for a reload. */
interface Place {
  pages?: number;
  scrollY?: number;
  /** The position, among the view's links, of the one that was followed. */
  link?: number;
}

export const place = (): Place => history.state ?? {};

export const rememberPlace = (changes: Place) => history.replaceState({ ...place(), ...changes }, "");

const links = () => [...document.querySelectorAll("main a")];

/** Call this just before the operator leaves a view. */
export function leavePlace(link?: Element) {
  rememberPlace({ scrollY, link: link ? links().indexOf(link) : undefined });
}

/** Call this once the view's rows are shown again. */
export function returnToPlace() {
  const { scrollY, link = -1 } = place();
  if (scrollY === undefined) return;
  focusOn(links()[link], { preventScroll: true });
  scrollTo(0, scrollY);
  rememberPlace({ scrollY: undefined });
}
