// Keep what is typed into a form until that has been sent, so that it outlasts a reload and a new sign-in.
// It is kept for this tab alone, and goes when the tab is closed.

import { root } from "./session.js";

const POSTED = 'form[method="post"]';
const TYPED = 'textarea[name], input[name]:is(:not([type]), [type="text"])';

export function keepDrafts() {
  document.addEventListener("input", (event) => {
    const form = event.target.closest(POSTED);
    if (!form) return;
    form.dataset.edited = "";
    const values = [...form.querySelectorAll(TYPED)].map((field) => [field.name, field.value]);
    try {
      sessionStorage.setItem(nameOf(form), JSON.stringify(Object.fromEntries(values)));
    } catch {
      // The storage is full. The form still has the text.
    }
  });
  document.querySelectorAll(POSTED).forEach(restoreDraft);
}

export function dropDraft(form) {
  sessionStorage.removeItem(nameOf(form));
  form.reset();
}

function restoreDraft(form) {
  const draft = JSON.parse(sessionStorage.getItem(nameOf(form)));
  for (const field of draft ? form.querySelectorAll(TYPED) : []) {
    if (!Object.hasOwn(draft, field.name) || draft[field.name] === field.value) continue;
    field.value = draft[field.name];
    form.dataset.edited = "";
    field.closest("details")?.setAttribute("open", "");
  }
}

/** Return what a form is known by in any session. */
function nameOf(form) {
  return `draft ${form.getAttribute("action").replace(root, "")}`;
}
