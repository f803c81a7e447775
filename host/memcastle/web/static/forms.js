// Send forms without leaving the page, so that an error is shown in the form and nothing typed is lost.

import { dropDraft } from "./drafts.js";
import { FROM_SCRIPT } from "./pages.js";

const UNREACHABLE = {
  error: "memcastle does not answer",
  help: "What you typed is kept. If it has stopped, run `memcastle ui`, and then reload this page.",
};

export function sendFormsInPlace() {
  document.addEventListener("submit", (event) => {
    if (event.target.getAttribute("method") !== "post") return;
    event.preventDefault();
    if (!event.target.hasAttribute("aria-busy")) send(event.target, event.submitter);
  });
  document.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.target.closest("textarea")?.form?.requestSubmit();
  });
}

async function send(form, button) {
  const address = button?.getAttribute("formaction") ?? form.getAttribute("action");
  const body = new URLSearchParams(new FormData(form, button));
  form.querySelector(".form-error")?.remove();
  form.setAttribute("aria-busy", "true");
  const answer = await fetch(address, { method: "POST", headers: FROM_SCRIPT, body })
    .then((response) => response.json())
    .catch(() => UNREACHABLE);
  form.removeAttribute("aria-busy");
  if (answer.location) {
    dropDraft(form);
    goTo(new URL(answer.location, location.href));
  } else {
    showError(form, answer);
  }
}

function goTo(address) {
  const isThisPage = address.pathname === location.pathname && address.search === location.search;
  if (isThisPage) {
    location.reload(); // This keeps the place on the page, and adds no step for Back.
  } else {
    location.assign(address);
  }
}

function showError(form, { error, help }) {
  const cause = document.createElement("strong");
  cause.className = "sentence";
  cause.append(...withCodeSpans(error));
  const remedy = document.createElement("p");
  remedy.append(...withCodeSpans(help));
  const box = document.createElement("div");
  box.className = "callout bad form-error";
  box.setAttribute("role", "alert");
  box.append(cause, remedy);
  form.append(box);
  box.scrollIntoView({ block: "nearest" });
}

/** Return a message as nodes, with what it has in backticks set as code. */
function withCodeSpans(message) {
  return message.split(/`([^`]+)`/).map((text, place) => {
    if (place % 2 === 0) return text;
    const code = document.createElement("code");
    code.textContent = text;
    return code;
  });
}
