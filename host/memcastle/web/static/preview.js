// Where the window is wide enough, show the chosen hit in its thread, beside the hits.

import { fetchPage } from "./pages.js";
import { markWords } from "./reading.js";

const WIDE = matchMedia("(min-width: 75rem)"); // The stylesheet has the same width.
const PAUSE_MS = 80;

let timer = null;
let request = null;

export function enablePreview() {
  const results = document.getElementById("results");
  if (!results || !document.getElementById("preview")) return;
  const chooseFirst = () => {
    if (!results.querySelector("[aria-current]")) choose(results.querySelector("[data-preview]"));
  };
  results.addEventListener("focusin", (event) => {
    if (event.target.matches("[data-preview]")) choose(event.target);
  });
  results.addEventListener("content-changed", chooseFirst);
  WIDE.addEventListener("change", chooseFirst);
  chooseFirst();
}

function choose(hit) {
  if (!WIDE.matches || hit?.hasAttribute("aria-current")) return;
  document.querySelector("[data-preview][aria-current]")?.removeAttribute("aria-current");
  clearTimeout(timer);
  request?.abort();
  request = new AbortController();
  if (!hit) {
    document.getElementById("preview").hidden = true;
    return;
  }
  hit.setAttribute("aria-current", "true");
  timer = setTimeout(show, PAUSE_MS, hit.href, request.signal);
}

async function show(href, signal) {
  const address = new URL(href);
  address.searchParams.set("brief", "1");
  const page = await fetchPage(address, signal).catch(() => null);
  if (signal.aborted) return;
  const preview = document.getElementById("preview");
  const messages = page?.getElementById("messages");
  preview.hidden = !messages;
  if (!messages) return;

  // Its title and its links to the rest all lead to the whole thread.
  const heading = page.getElementById("thread-heading");
  const title = document.createElement("h2");
  title.append(Object.assign(document.createElement("a"), { href, textContent: heading.firstElementChild.textContent }));
  heading.firstElementChild.replaceWith(title);
  for (const link of messages.querySelectorAll("[data-more]")) {
    link.href = href;
    for (const name of ["data-more", "data-when-near", "data-backwards"]) link.removeAttribute(name);
  }
  preview.replaceChildren(heading, messages);

  preview.scrollTop = 0;
  const spot = markWords(messages);
  const depth = spot ? spot.getBoundingClientRect().top - preview.getBoundingClientRect().top : 0;
  if (depth > preview.clientHeight * 0.7) preview.scrollTop = depth - preview.clientHeight / 3;
}
