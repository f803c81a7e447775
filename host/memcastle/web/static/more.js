// A link with `data-more="list"` adds the page that it leads to, to the element of that id.
// That element's `data-extended` has a word for each page that was added: `earlier` or `later`.

import { NO_ANSWER, announceChange, fetchPage, toast } from "./pages.js";

const NEAR = "1200px";

const LINKS = { earlier: "[data-backwards]", later: "[data-more]:not([data-backwards])" };

const nearness = new IntersectionObserver(
  (entries) => entries.filter((entry) => entry.isIntersecting).forEach((entry) => extend(entry.target)),
  { rootMargin: NEAR },
);
const underWay = new WeakMap();

export function enableMore() {
  document.addEventListener("click", (event) => {
    const link = event.target.closest("[data-more]");
    if (link && !event.ctrlKey && !event.metaKey && !event.shiftKey) {
      event.preventDefault();
      extend(link);
    }
    const button = event.target.closest("[data-load-all]");
    if (button) loadAll(button);
  });
  observeLinks();
}

function observeLinks() {
  document.querySelectorAll("[data-when-near]").forEach((link) => nearness.observe(link));
}

async function loadAll(button) {
  const list = document.getElementById(button.dataset.loadAll);
  button.disabled = true;
  while (list.querySelector("[data-more]")) {
    if (!(await extend(list.querySelector("[data-more]")))) break;
  }
  button.disabled = false;
  button.hidden = !list.querySelector("[data-more]");
}

/** Add pages to a list again, as its `data-extended` once named them. */
export async function extendAgain(list, directions) {
  for (const direction of directions) {
    const link = list.querySelector(LINKS[direction]);
    if (link) await extend(link);
  }
}

/** Put what a link leads to in its place, and return whether that worked. */
function extend(link) {
  if (!underWay.has(link)) underWay.set(link, fetchAndInsert(link));
  return underWay.get(link);
}

async function fetchAndInsert(link) {
  const list = document.getElementById(link.dataset.more);
  link.setAttribute("aria-busy", "true");
  const page = await fetchPage(link.href).catch(() => null);
  link.removeAttribute("aria-busy");
  const fresh = page?.getElementById(list.id);
  if (!fresh) {
    underWay.delete(link);
    toast(page ? "That is no longer there. Reload the page." : NO_ANSWER);
    return false;
  }
  if (link.isConnected) insert(link, list, fresh);
  return true;
}

function insert(link, list, fresh) {
  const isBackwards = "backwards" in link.dataset;
  fresh.querySelector(isBackwards ? LINKS.later : LINKS.earlier)?.remove();
  const hadFocus = document.activeElement === link;
  const firstItem = fresh.querySelector(isBackwards ? "[data-more]" : "[data-item]");
  const held = isBackwards ? link.nextElementSibling : null; // It is to stay where the eye has it.
  const heldTop = held?.getBoundingClientRect().top;

  joinGroups(link.previousElementSibling, fresh.firstElementChild);
  nearness.unobserve(link);
  link.replaceWith(...fresh.childNodes);
  list.dataset.extended = `${list.dataset.extended ?? ""} ${isBackwards ? "earlier" : "later"}`.trim();

  if (held) scrollBy(0, held.getBoundingClientRect().top - heldTop);
  if (hadFocus) firstItem?.focus({ preventScroll: isBackwards });
  observeLinks();
  announceChange(list);
}

/** Make one group of the last of a page and the first of the next, if they have the same `data-group`. */
function joinGroups(last, first) {
  if (!last?.dataset.group || last.dataset.group !== first?.dataset.group) return;
  last.querySelector("ul").append(...first.querySelector("ul").children);
  first.remove();
}
