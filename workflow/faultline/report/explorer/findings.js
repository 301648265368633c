// Findings beside the explorer: their samples in place, and the one being followed.
import { DATA } from "./data.js";
import { controls, count, h, note } from "./dom.js";
import { bestFirst, tile } from "./gallery.js";
import { VIEWS, changed, parseAddress } from "./state.js";

const MAX_EXAMPLES = DATA.kind === "image" ? 6 : 2;

const evidenceLinks = (card) => [...card.querySelectorAll(":scope > .controls a")];

// The elements that show what a link leads to, or null if there is nothing to show.
function examplesAt(address) {
  const state = parseAddress(address);
  const view = VIEWS.get(state.view);
  if (view?.examples) return view.examples(state);
  const indices = view?.samples?.(state) ?? [];
  const shown = bestFirst(indices)
    .filter((i) => i in DATA.previews)
    .slice(0, MAX_EXAMPLES);
  if (!shown.length) return null;
  const noun = state.outcome === "wrong" ? "errors" : (view.samplesAre ?? "samples");
  return [
    h("div", { className: `tiles ${DATA.kind}` }, shown.map(tile)),
    note(`${shown.length} of `, h("a", { href: address }, `${count(indices.length)} ${noun}`)),
  ];
}

// Fills a finding's card from the first of its links that has examples.
export function showExamples(card) {
  for (const link of evidenceLinks(card)) {
    const examples = examplesAt(link.hash);
    if (examples?.length) {
      card.querySelector(".examples").append(...examples);
      return;
    }
  }
}

// Names the finding that is being followed. Its links can be taken in any order.
export function findingGuide({ finding }) {
  const card = document.getElementById(`finding-${finding}`);
  if (!card) return [];
  const title = h("strong", {}, card.querySelector(".title").textContent);
  const links = evidenceLinks(card).map((link) => h("a", { href: link.hash }, link.textContent));
  const stop = h("a", { href: changed({ finding: "" }) }, "Stop following");
  return [h("p", {}, "Following the finding: ", title), controls(links, stop)];
}
