// Every page works as plain links and forms. These modules make it quicker, and keep it current.

import { enableCopying } from "./copy.js";
import { keepDrafts } from "./drafts.js";
import { enableFilters } from "./filters.js";
import { sendFormsInPlace } from "./forms.js";
import { enableKeys } from "./keys.js";
import { followChanges } from "./live.js";
import { enableMore } from "./more.js";
import { keepPlace } from "./place.js";
import { enablePreview } from "./preview.js";
import { openAtHit } from "./reading.js";
import { rememberSession, resumeSession, root } from "./session.js";

sendFormsInPlace();
enableCopying();
if (root) {
  rememberSession();
  keepDrafts();
  enableFilters();
  enableKeys();
  enableMore();
  enablePreview();
  openAtHit();
  keepPlace();
  followChanges();
} else {
  resumeSession();
}
document.documentElement.classList.add("scripted");
