// A button with `data-copy` copies the element before it.

import { toast } from "./pages.js";

export function enableCopying() {
  document.addEventListener("click", async (event) => {
    const text = event.target.closest("[data-copy]")?.previousElementSibling;
    if (!text) return;
    try {
      await navigator.clipboard.writeText(text.textContent);
      toast("Copied.");
    } catch {
      getSelection().selectAllChildren(text); // The browser does not allow it, so the person has to.
    }
  });
}
