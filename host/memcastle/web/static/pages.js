// Fetch one of our pages, and put parts of it in the place of those that are shown.

export const FROM_SCRIPT = { "X-Requested-With": "fetch" };

/** Return a page as a document. Throws if the server does not answer, or the session has ended. */
export async function fetchPage(address, signal) {
  const response = await fetch(address, { headers: FROM_SCRIPT, redirect: "manual", signal });
  if (response.type === "opaqueredirect") throw new Error("the session has ended");
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

/** Give an element the children of another. What was unfolded stays so, and the focus stays where it was. */
export function replaceContent(shown, fresh) {
  const focused = shown.contains(document.activeElement) ? identity(document.activeElement) : null;
  const unfolded = new Set([...shown.querySelectorAll("details[open] > summary")].map(identity));
  shown.replaceChildren(...fresh.childNodes);
  for (const summary of shown.querySelectorAll("details > summary")) {
    if (unfolded.has(identity(summary))) summary.parentElement.open = true;
  }
  if (focused) {
    const controls = [...shown.querySelectorAll("a, button, input, select, textarea, summary")];
    controls.find((control) => identity(control) === focused)?.focus({ preventScroll: true });
  }
  announceChange(shown);
}

/** Tell the other modules that an element has new content. */
export function announceChange(element) {
  element.dispatchEvent(new Event("content-changed", { bubbles: true }));
}

/** Return what a control is known by, in this version of the page and in the next. */
function identity(control) {
  const target = control.getAttribute("href") ?? control.form?.getAttribute("action");
  const holder = control.closest("[id]").id;
  return [holder, control.tagName, target ?? control.textContent, control.name, control.value].join(" ");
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
