// A form with `data-updates="results"` renews those elements as its fields change, and puts them in the address.

import { NO_ANSWER, ServerFailure, fetchPage, replaceContent, toast } from "./pages.js";

const TYPING_PAUSE_MS = 120;

let timer = null;
let request = null;
let pending = Promise.resolve();
let isTyping = false; // A run of keystrokes makes one step for Back.
let shownQuery = location.search;

export function enableFilters() {
  const form = document.querySelector("form[data-updates]");
  if (!form) return;
  const box = form.querySelector("[data-as-you-type]");
  box?.setSelectionRange(box.value.length, box.value.length);
  box?.addEventListener("input", (event) => {
    if (event.isComposing) return;
    clearTimeout(timer);
    timer = setTimeout(() => update(form, { byTyping: true }), TYPING_PAUSE_MS);
  });
  box?.addEventListener("compositionend", () => update(form, { byTyping: true }));
  form.addEventListener("change", (event) => {
    if (event.target === box) {
      isTyping = false;
    } else {
      update(form, { byTyping: false });
    }
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    update(form, { byTyping: false });
  });
  if (box && box.value !== box.defaultValue) update(form, { byTyping: true }); // It was typed in as the page loaded.
  addEventListener("popstate", () => {
    if (!showsItsAddress()) location.reload();
  });
}

/** Return false once Back or Forward has led to other filters than those that are shown. */
export function showsItsAddress() {
  return location.search === shownQuery;
}

/** Wait until the page shows what the fields now ask for. */
export async function settled() {
  if (timer) update(document.querySelector("form[data-updates]"), { byTyping: true });
  await pending;
}

function update(form, { byTyping }) {
  clearTimeout(timer);
  timer = null;
  request?.abort();
  request = new AbortController();
  const address = new URL(form.getAttribute("action"), location.href);
  address.search = new URLSearchParams([...new FormData(form)].filter(([, value]) => value !== ""));
  if (address.search !== location.search) {
    const isSameStep = byTyping && isTyping;
    history[isSameStep ? "replaceState" : "pushState"](null, "", address);
    shownQuery = location.search;
  }
  isTyping = byTyping && form.contains(document.activeElement);
  pending = show(form, address, request.signal);
}

async function show(form, address, signal) {
  try {
    const page = await fetchPage(address, signal);
    document.title = page.title;
    for (const id of form.dataset.updates.split(" ")) {
      const shown = document.getElementById(id);
      const fresh = page.getElementById(id);
      if (!fresh) return location.reload(); // It is a page that tells of an error.
      delete shown.dataset.extended;
      replaceContent(shown, fresh);
    }
  } catch (error) {
    if (error instanceof ServerFailure) return location.reload(); // That page says what is wrong.
    if (!signal.aborted) toast(NO_ANSWER);
  }
}
