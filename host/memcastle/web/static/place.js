// After Back, Forward or a reload, which ends many forms, bring the person to where they were on the page.
// The browser alone knows neither the pages that were added to a list, nor the control that had the focus.

import { showsItsAddress } from "./filters.js";
import { extendAgain } from "./more.js";
import { focusIn, refocus } from "./pages.js";

const MOST_ADDED_PAGES = 20;

export function keepPlace() {
  addEventListener("pagehide", save);
  const [navigation] = performance.getEntriesByType("navigation");
  const place = JSON.parse(sessionStorage.getItem(nameOfPlace()));
  sessionStorage.removeItem(nameOfPlace());
  if (place && navigation.type !== "navigate") restore(place);
}

function save() {
  if (!showsItsAddress()) return;
  const lists = [...document.querySelectorAll("[data-extended]")].map((list) => [list.id, list.dataset.extended.split(" ")]);
  if (lists.some(([, directions]) => directions.length > MOST_ADDED_PAGES)) return;
  const focused = focusIn(document.getElementById("content"));
  try {
    sessionStorage.setItem(nameOfPlace(), JSON.stringify({ lists, focused, top: scrollY }));
  } catch {
    // The storage is full.
  }
}

async function restore({ lists, focused, top }) {
  for (const [id, directions] of lists) {
    const list = document.getElementById(id);
    if (list) await extendAgain(list, directions);
  }
  if (lists.length) scrollTo({ top, behavior: "instant" });
  refocus(document.getElementById("content"), focused);
}

function nameOfPlace() {
  return `place ${location.pathname}${location.search}`;
}
