// A term explains itself under the pointer or a finger. The summary also lists them all.
import { DATA } from "./data.js";
import { h } from "./dom.js";

const MEANINGS = new Map(Object.entries(DATA.terms).map(([term, meaning]) => [term.toLowerCase(), meaning]));
const TERM = new RegExp(`(?<![\\w“=/])(${[...MEANINGS.keys()].sort((a, b) => b.length - a.length).join("|")})(?:s|ed)?(?![\\w”=/])`, "gi");
const tip = document.querySelector("#tip");

// Each term once in a panel's prose, and again in its headings and tables.
export function explainTerms(root) {
  const seenIn = new Map();
  for (const holder of root.querySelectorAll("p, li, thead th, h3, h4, figcaption")) {
    if (holder.querySelector(".term") || holder.closest("#terms, .matrix")) continue;
    const walker = document.createTreeWalker(holder, NodeFilter.SHOW_TEXT), texts = [];
    const scope = holder.matches("p, li, figcaption") ? holder.closest("details, .finding, .panel") ?? root : holder;
    const seen = seenIn.get(scope) ?? seenIn.set(scope, new Set()).get(scope);
    while (walker.nextNode()) if (!walker.currentNode.parentElement.closest("a, code, strong, .badge")) texts.push(walker.currentNode);
    for (const text of texts) {
      const first = [...text.data.matchAll(TERM)].filter(([, term]) => !seen.has(term.toLowerCase()) && seen.add(term.toLowerCase()));
      for (const { 0: word, 1: term, index } of first.reverse()) {
        const own = text.splitText(index);
        own.splitText(word.length);
        own.replaceWith(h("span", { className: "term", tabIndex: -1, "aria-description": MEANINGS.get(term.toLowerCase()) }, word));
      }
    }
  }
}

function showTip({ target }) {
  tip.hidden = !target.matches?.(".term");
  if (tip.hidden) return;
  tip.textContent = target.getAttribute("aria-description");
  const { left, top, bottom } = target.getBoundingClientRect(), below = bottom + tip.offsetHeight + 8 < innerHeight;
  tip.style.left = `${Math.max(8, Math.min(left, innerWidth - tip.offsetWidth - 8))}px`;
  tip.style.top = `${below ? bottom + 6 : top - tip.offsetHeight - 6}px`;
}

for (const event of ["mouseover", "focusin"]) addEventListener(event, showTip);
addEventListener("wheel", () => (tip.hidden = true), { passive: true });
