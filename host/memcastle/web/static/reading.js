// Open a thread at its hit, and highlight the words that were searched for.

const LETTER = /[\p{Script=Latin}\p{Script=Cyrillic}\p{Script=Greek}]/u;

export function openAtHit() {
  const messages = document.getElementById("messages");
  if (!messages) return;
  showRunningHead();
  const spot = markWords(messages);
  messages.addEventListener("content-changed", () => markWords(messages));
  const [navigation] = performance.getEntriesByType("navigation");
  const isOutOfSight = spot && spot.getBoundingClientRect().bottom > innerHeight * 0.75;
  if (isOutOfSight && navigation.type === "navigate" && !location.hash) {
    scrollBy(0, spot.getBoundingClientRect().top - innerHeight / 3);
  }
}

/** Show the thread's title at the top of the window whenever its heading is out of sight. */
function showRunningHead() {
  const head = document.querySelector(".running-head");
  const observer = new IntersectionObserver((entries) => head.classList.toggle("shown", !entries.at(-1).isIntersecting));
  observer.observe(document.querySelector(".tabs"));
}

/** Highlight the words of `data-mark` in some messages. Return the first in the hit, or else the hit, if there is one. */
export function markWords(messages) {
  const words = messages.dataset.mark.split(" ").filter(Boolean);
  const ranges = words.length ? findWords(messages, words) : [];
  CSS.highlights?.set("match", ranges.reduce((all, range) => all.add(range), new Highlight()));
  const hit = messages.querySelector("#hit");
  return ranges.find((range) => hit?.contains(range.startContainer)) ?? hit;
}

function findWords(messages, words) {
  const escaped = words.map((word) => word.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&"));
  const pattern = new RegExp(`(?:${escaped.sort((one, other) => other.length - one.length).join("|")})(?:e?s|e?d|ing)?`, "giu");
  const ranges = [];
  for (const block of messages.querySelectorAll(".prose, .listing, .step-lines")) {
    const texts = document.createTreeWalker(block, NodeFilter.SHOW_TEXT);
    while (texts.nextNode()) {
      const text = texts.currentNode;
      for (const match of text.data.matchAll(pattern)) {
        const end = match.index + match[0].length;
        if (isInsideWord(text.data, match.index) || isInsideWord(text.data, end)) continue;
        const range = new Range();
        range.setStart(text, match.index);
        range.setEnd(text, end);
        ranges.push(range);
      }
    }
  }
  return ranges;
}

/** Return whether a place is in the middle of a word. A capital starts a word, as in `resetTimer`. */
function isInsideWord(text, place) {
  const letter = text[place] ?? "";
  return LETTER.test(text[place - 1] ?? "") && LETTER.test(letter) && letter === letter.toLowerCase();
}
