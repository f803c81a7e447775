// Keep the page current. An element with `data-live="job drawer"` is read again after a change of those kinds.
// It is read from the page's own address, or from that in its `data-live-from`.

import { fetchPage, replaceContent } from "./pages.js";
import { root, sessionHolds } from "./session.js";

const KINDS = ["job", "drawer", "wing", "room", "trigger", "entity"];
const ERASED = "erased"; // For what is to hold still while the palace grows, but must not show forgotten text.
const ALL_KINDS = [...KINDS, ERASED];
const RETRY_MS = 2000;
const OPENING_MS = 5000; // A stream does not open while the server waits for the palace's database.
const LEAST_PAUSE_MS = 400;
const PAUSE_FACTOR = 4; // A slow page is read less often, so that watching a mine does not hold it up.
const LABELS = { live: "Live", lost: "Offline", ended: "Signed out" };

let stream = null;
let timer = null; // It connects again, or tells that connecting takes too long.
let hasMissedChanges = false;
let isRefreshing = false;
const changedKinds = new Set();

export function followChanges() {
  // A browser has only six connections to a server, so a tab that is out of sight gives up its own.
  document.addEventListener("visibilitychange", () => (document.hidden ? disconnect() : connect()));
  addEventListener("pagehide", disconnect);
  addEventListener("pageshow", connect);
  connect();
}

function connect() {
  if (stream) return;
  if (document.hidden) return disconnect();
  clearTimeout(timer);
  // The stream starts from when the page was made, so that nothing is missed in between.
  const since = hasMissedChanges ? "" : `?after=${document.documentElement.dataset.position ?? ""}`;
  stream = new EventSource(`${root}events${since}`);
  timer = setTimeout(show, OPENING_MS, "lost");
  stream.onopen = () => {
    clearTimeout(timer);
    show("live");
    if (hasMissedChanges) noteChanges(ALL_KINDS);
    hasMissedChanges = false;
  };
  stream.onerror = () => {
    disconnect();
    timer = setTimeout(reconnect, LEAST_PAUSE_MS);
  };
  stream.addEventListener("resync", () => noteChanges(ALL_KINDS));
  for (const kind of KINDS) {
    stream.addEventListener(kind, (event) => {
      const isErasure = ["drawer", "wing", "room"].includes(kind) && JSON.parse(event.data).action === "deleted";
      noteChanges(isErasure ? [kind, ERASED] : [kind]);
    });
  }
}

function disconnect() {
  stream?.close();
  stream = null;
  hasMissedChanges = true;
  clearTimeout(timer);
}

async function reconnect() {
  try {
    if (!(await sessionHolds(root))) return show("ended");
    connect();
  } catch {
    show("lost");
    timer = setTimeout(reconnect, RETRY_MS);
  }
}

function show(state) {
  const indicator = document.getElementById("connection");
  indicator.dataset.state = state;
  indicator.textContent = LABELS[state];
  document.getElementById("connection-lost").hidden = state !== "lost";
  document.getElementById("session-ended").hidden = state !== "ended";
}

async function noteChanges(kinds) {
  for (const kind of kinds) changedKinds.add(kind);
  if (isRefreshing) return;
  isRefreshing = true;
  while (changedKinds.size) {
    const started = performance.now();
    const selector = [...changedKinds].map((kind) => `[data-live~="${kind}"]`).join();
    changedKinds.clear();
    await refresh(selector).catch(() => {}); // The stream fails too, and says so.
    const pause = Math.max(LEAST_PAUSE_MS, PAUSE_FACTOR * (performance.now() - started));
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
  isRefreshing = false;
}

async function refresh(selector) {
  const address = location.href;
  const pages = new Map();
  for (const shown of document.querySelectorAll(selector)) {
    const source = shown.dataset.liveFrom ?? address;
    if (!pages.has(source)) pages.set(source, await fetchPage(source));
    if (address !== location.href) return;
    const page = pages.get(source);
    const fresh = page.getElementById(shown.id);
    if (isInUse(shown)) continue;
    if (!fresh) return location.reload(); // It has become another page.
    if (shown.innerHTML !== fresh.innerHTML) replaceContent(shown, fresh);
  }
}

/** Return whether new content would take away something that the person has typed, selected or loaded. */
function isInUse(region) {
  const selection = getSelection();
  const hasSelection = !selection.isCollapsed && region.contains(selection.anchorNode);
  const isTyping = region.contains(document.activeElement) && document.activeElement.matches("input, select, textarea");
  const isExtended = "extended" in region.dataset;
  return hasSelection || isTyping || isExtended || region.querySelector("[data-edited], [aria-busy], .form-error");
}
