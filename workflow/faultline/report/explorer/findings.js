// Findings beside the explorer: their samples in place, and the one being followed.
import { DATA } from "./data.js";
import { controls, count, h, note } from "./dom.js";
import { bestFirst, tile } from "./gallery.js";
import { VIEWS, changed } from "./state.js";

const stepsOf = (card) => [...card.querySelectorAll(":scope > .controls a")];

export function showExamples(card) {
  for (const step of stepsOf(card)) {
    const state = Object.fromEntries(new URLSearchParams(step.hash.slice(1))), view = VIEWS.get(state.view);
    if (view?.examples) return card.querySelector(".examples").append(...view.examples(state));
    const all = view?.samples?.(state) ?? [], shown = bestFirst(all).filter((i) => i in DATA.previews).slice(0, DATA.kind === "image" ? 6 : 2);
    if (!shown.length) continue;
    const what = state.outcome === "wrong" ? "errors" : view.samplesAre ?? "samples";
    const about = note(`${shown.length} of `, h("a", { href: step.hash }, `${count(all.length)} ${what}`));
    return card.querySelector(".examples").append(h("div", { className: `tiles ${DATA.kind}` }, shown.map(tile)), about);
  }
}

// Its steps can be taken in any order.
export function guide({ finding }) {
  const card = document.getElementById(`finding-${finding}`);
  if (!card) return [];
  const steps = stepsOf(card).map((a) => h("a", { href: a.hash }, a.textContent));
  return [h("p", {}, "Following the finding: ", h("strong", {}, card.querySelector(".title").textContent)), controls(steps, h("a", { href: changed({ finding: "" }) }, "Stop following"))];
}
