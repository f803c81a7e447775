// Keep each `data-progress` element current. A job announces a change of its state, but not each step that it takes.

import { fetchPage, replaceContent } from "./pages.js";

const LEAST_PAUSE_MS = 1000;
const PAUSE_FACTOR = 4; // A slow page is read less often, so that watching a job does not hold it up.

async function refresh() {
  const shownParts = document.querySelectorAll("[data-progress]");
  const isConnected = document.getElementById("connection").dataset.state === "live";
  if (!shownParts.length || !isConnected || document.hidden) return;
  const page = await fetchPage(location.href);
  for (const shown of shownParts) {
    const fresh = page.getElementById(shown.id);
    if (fresh && shown.isConnected && shown.innerHTML !== fresh.innerHTML) replaceContent(shown, fresh);
  }
}

async function keepRefreshing() {
  const started = performance.now();
  await refresh().catch(() => {}); // The event stream fails too, and says so.
  setTimeout(keepRefreshing, Math.max(LEAST_PAUSE_MS, PAUSE_FACTOR * (performance.now() - started)));
}

keepRefreshing();
