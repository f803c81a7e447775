// `/` goes to the search box. The arrows, or `j` and `k`, move through the links that have `data-item`.

import { settled } from "./filters.js";
import { root } from "./session.js";

const STEPS = { ArrowDown: 1, ArrowUp: -1, j: 1, k: -1 };

export function enableKeys() {
  document.addEventListener("keydown", (event) => {
    if (event.altKey || event.isComposing) return;
    if (event.ctrlKey || event.metaKey) {
      if (event.key === "k") goToSearchBox(event);
    } else if (event.target.matches("[data-search-box]")) {
      inSearchBox(event);
    } else if (!event.target.matches("input, textarea, select")) {
      onPage(event);
    }
  });
}

async function inSearchBox(event) {
  const leavesForHits = event.key === "ArrowDown" || (event.key === "Enter" && "asYouType" in event.target.dataset);
  if (!leavesForHits) return;
  event.preventDefault();
  await settled();
  document.querySelector("[data-item]")?.focus();
}

function onPage(event) {
  const isOnItem = event.target.matches("[data-item]");
  if (event.key === "/" || (event.key === "Escape" && isOnItem)) return goToSearchBox(event);
  const step = STEPS[event.key];
  const onlyScrolls = event.key.startsWith("Arrow") && !isOnItem;
  if (!step || onlyScrolls) return;
  event.preventDefault();
  const items = [...document.querySelectorAll("[data-item], [data-more]:not([data-backwards])")];
  const next = items[items.indexOf(event.target) + step];
  if (next?.matches("[data-more]")) {
    next.focus();
    next.click();
  } else if (next) {
    next.focus();
  } else if (step < 0) {
    document.querySelector("[data-search-box]")?.focus();
  }
}

function goToSearchBox(event) {
  event.preventDefault();
  const box = document.querySelector("[data-search-box]");
  if (!box) return location.assign(`${root}search`);
  box.focus();
  box.select();
}
