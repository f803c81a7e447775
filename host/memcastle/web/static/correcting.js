// Show how a memory now stands, once that is no longer the version from which its correction began.

import "./app.js"; // It restores any draft first.
import { dropDraft } from "./drafts.js";

const form = document.getElementById("correction");
const meanwhile = document.getElementById("meanwhile");

function showIfChanged() {
  meanwhile.hidden = meanwhile.querySelector('[name="over"]').value === form.elements.seen.value;
}

meanwhile.addEventListener("content-changed", showIfChanged);
document.addEventListener("click", (event) => {
  if (event.target.closest("[data-discard]")) dropDraft(form);
});
showIfChanged();
