// A term explains itself under the pointer, a finger or the focus. The summary also lists them all.
import { DATA } from "./data.js";
import { h } from "./dom.js";

const MEANINGS = new Map(
  Object.entries(DATA.terms).map(([term, meaning]) => [term.toLowerCase(), meaning]),
);
const LONGEST_FIRST = [...MEANINGS.keys()].sort((a, b) => b.length - a.length);
// A whole word, which may be inflected, and is not part of a quoted name, a subgroup or a path.
const TERM = new RegExp(`(?<![\\w“=/])(${LONGEST_FIRST.join("|")})(?:s|ed)?(?![\\w”=/])`, "gi");
const EDGE_MARGIN = 8; // in pixels
const GAP = 6;

const tooltip = document.querySelector("#tip");

// Marks each term once in a panel's prose, and again in each of its headings.
export function explainTerms(root) {
  const markedByScope = new Map();
  for (const element of root.querySelectorAll("p, li, thead th, h3, h4, figcaption")) {
    if (element.querySelector(".term") || element.closest("#terms, .matrix")) continue;
    const isProse = element.matches("p, li, figcaption");
    const scope = isProse ? (element.closest("details, .finding, .panel") ?? root) : element;
    if (!markedByScope.has(scope)) markedByScope.set(scope, new Set());
    for (const node of plainTextNodes(element)) markNewTerms(node, markedByScope.get(scope));
  }
}

function plainTextNodes(element) {
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  const nodes = [];
  while (walker.nextNode()) nodes.push(walker.currentNode);
  return nodes.filter((node) => !node.parentElement.closest("a, code, strong, .badge"));
}

function markNewTerms(node, marked) {
  const matches = [];
  for (const match of node.data.matchAll(TERM)) {
    const term = match[1].toLowerCase();
    if (!marked.has(term)) matches.push({ term, word: match[0], index: match.index });
    marked.add(term);
  }
  // From the end, so that a split does not move the other matches.
  for (const { term, word, index } of matches.reverse()) {
    const wordNode = node.splitText(index);
    wordNode.splitText(word.length);
    const properties = { className: "term", tabIndex: 0, "aria-description": MEANINGS.get(term) };
    wordNode.replaceWith(h("span", properties, word));
  }
}

function updateTooltip({ target }) {
  tooltip.hidden = !target.matches?.(".term");
  if (tooltip.hidden) return;
  tooltip.textContent = target.getAttribute("aria-description");
  const { left, top, bottom } = target.getBoundingClientRect();
  const fitsBelow = bottom + tooltip.offsetHeight + EDGE_MARGIN < innerHeight;
  const maxLeft = innerWidth - tooltip.offsetWidth - EDGE_MARGIN;
  tooltip.style.left = `${Math.max(EDGE_MARGIN, Math.min(left, maxLeft))}px`;
  tooltip.style.top = `${fitsBelow ? bottom + GAP : top - tooltip.offsetHeight - GAP}px`;
}

function hideTooltip() {
  tooltip.hidden = true;
}

addEventListener("mouseover", updateTooltip);
addEventListener("focusin", updateTooltip);
addEventListener("wheel", hideTooltip, { passive: true });
