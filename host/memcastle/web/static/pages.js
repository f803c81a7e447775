// Fetch one of our pages, and put parts of it in the place of those that are shown.

export const FROM_SCRIPT = { "X-Requested-With": "fetch" };

const CONTROLS = "a, button, input, select, textarea, summary";

/** The server answers, but cannot make the page, as when the palace's database is away. */
export class ServerFailure extends Error {}

/** Return a page as a document. Throws if the server fails or does not answer, or the session has ended. */
export async function fetchPage(address, signal) {
  const response = await fetch(address, { headers: FROM_SCRIPT, redirect: "manual", signal });
  if (response.type === "opaqueredirect") throw new Error("the session has ended");
  if (response.status >= 500) throw new ServerFailure();
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

/** Give an element the children of another. What was unfolded stays so, and the focus stays where it was. */
export function replaceContent(shown, fresh) {
  const focused = focusIn(shown);
  const unfolded = new Set([...shown.querySelectorAll("details[open] > summary")].map(identity));
  shown.replaceChildren(...fresh.childNodes);
  for (const summary of shown.querySelectorAll("details > summary")) {
    if (unfolded.has(identity(summary))) summary.parentElement.open = true;
  }
  refocus(shown, focused);
  announceChange(shown);
}

/** Return what `refocus` needs to find the control of an element that has the focus, if one has. */
export function focusIn(element) {
  const control = document.activeElement;
  if (!element.contains(control) || !control.matches(CONTROLS)) return null;
  return { identity: identity(control), value: control.value, holder: control.closest("[id]").id };
}

/** Give the focus back. If its control has gone, it goes to what held that, so that Tab goes on from there. */
export function refocus(element, focused) {
  if (!focused) return;
  const alike = [...element.querySelectorAll(CONTROLS)].filter((control) => identity(control) === focused.identity);
  // A switch, such as Pin, has another value once it has been pressed.
  const control = alike.find((other) => other.value === focused.value) ?? alike[0];
  const target = control ?? document.getElementById(focused.holder);
  if (target && !control) target.tabIndex = -1;
  target?.focus({ preventScroll: true });
}

/** Tell the other modules that an element has new content. */
export function announceChange(element) {
  element.dispatchEvent(new Event("content-changed", { bubbles: true }));
}

/** Return what a control is known by, in this version of the page and in the next. */
function identity(control) {
  const target = control.getAttribute("href") ?? control.getAttribute("formaction") ?? control.form?.getAttribute("action");
  const holder = control.closest("[id]").id;
  return [holder, control.tagName, target ?? control.textContent, control.name].join(" ");
}

/** Show a short message, which fades by itself. */
export function toast(message) {
  const shown = document.getElementById("toast");
  if (!shown) return;
  shown.textContent = message;
  for (const animation of shown.getAnimations()) {
    animation.cancel();
    animation.play();
  }
}

export const NO_ANSWER = "memcastle does not answer, or this browser is no longer signed in.";
