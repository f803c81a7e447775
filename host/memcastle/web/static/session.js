// The session's key is in every address. This origin's own storage has it too, so that a bookmark can find it again.

import { FROM_SCRIPT, ServerFailure } from "./pages.js";

const STORED_ROOT = "root";

/** The path under which this session's pages are. It is undefined on the pages for signing in. */
export const root = document.documentElement.dataset.root;

export function rememberSession() {
  localStorage.setItem(STORED_ROOT, root);
}

/** Return whether the session under a root still holds. Throws if the server fails or does not answer. */
export async function sessionHolds(someRoot) {
  const response = await fetch(`${someRoot}session`, { headers: FROM_SCRIPT, redirect: "manual" });
  if (response.status >= 500) throw new ServerFailure();
  return response.ok;
}

/** Go from the sign-in page to the place that was asked for, if this browser is signed in already. */
export async function resumeSession() {
  const place = document.documentElement.dataset.resume;
  const storedRoot = localStorage.getItem(STORED_ROOT);
  if (place === undefined || !storedRoot) return;
  if (await sessionHolds(storedRoot).catch(() => false)) {
    location.replace(storedRoot + place + location.hash);
  }
}
