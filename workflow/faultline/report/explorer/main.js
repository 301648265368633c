import { cellView, imagesView } from "./cell.js";
import { compareView } from "./compare.js";
import { DATA, SUBGROUPS } from "./data.js";
import { h, note } from "./dom.js";
import { matrixView } from "./matrix.js";
import { notesView } from "./notes.js";
import { overviewView } from "./overview.js";
import { sampleView } from "./sample.js";
import { STAGE_VIEWS, changed, choice, current, to } from "./state.js";

// As in `addView`. The two that are not drawn are written into the page, and print.
const VIEWS = new Map(Object.entries({
  findings: ["Findings"], overview: ["Overview", overviewView, true, true], matrix: ["Confusion", matrixView, true, true],
  images: ["Samples", imagesView, true, true], ...STAGE_VIEWS, compare: ["Compare", compareView, true, true], notes: ["Notes", notesView],
  stages: ["Stages"], cell: ["A cell of the matrix", cellView, true, true], sample: ["One sample", sampleView, false, true],
}));
const NOT_IN_MENU = ["cell", "sample"];
const part = (id) => document.getElementById(id);

// The finding that is being followed, with its steps. Any can be taken, in any order.
function guide({ finding }) {
  const card = part(`finding-${finding}`);
  if (!card) return [];
  const steps = [...card.querySelectorAll("a")].map((a, k) => h("a", { href: a.getAttribute("href") }, `${k + 1}. ${a.textContent}`));
  return [card.querySelector("p").cloneNode(true), h("div", { className: "controls" }, steps, h("a", { href: changed({ finding: "" }) }, "Stop following"))];
}

let shownView;
function render() {
  const state = current(), name = VIEWS.has(state.view) ? state.view : "findings", [title, draw, filtered, needsScores] = VIEWS.get(name);
  const focused = document.activeElement?.id;
  const menu = [...VIEWS].filter(([key]) => !NOT_IN_MENU.includes(key)).map(([key, [text]]) =>
    h("a", { href: to(key, key === "notes" && name !== key ? { about: location.hash } : {}), "aria-current": key === name && "page" }, text));
  part("menu").replaceChildren(...menu);
  part("filters").replaceChildren(...(!filtered || !DATA.truth.length ? [] : [
    choice("Dataset", "dataset", [["", "all"], ...DATA.datasets]),
    ...(SUBGROUPS.size ? [choice("Subgroup", "subgroup", [["", "all"], ...SUBGROUPS.keys()])] : []),
  ]));
  part("guide").replaceChildren(...(name === "findings" ? [] : guide(state)));
  for (const id of ["findings", "stages"]) part(id).classList.toggle("away", name !== id);
  const possible = DATA.truth.length || !needsScores;
  const content = draw && (possible ? draw(state) : note("This needs a model's predictions. Add model to the audit, with a table of samples."));
  part("view").replaceChildren(...(draw ? [h("div", {}, h("h2", { id: "title", tabIndex: -1 }, title), content)] : []));
  if (shownView && shownView !== name) scrollTo(0, 0);
  (shownView === name ? part(focused) : shownView && part("title"))?.focus({ preventScroll: true });
  if (name === "stages") part(`section-${state.to === "decision" ? "regions" : state.to}`)?.scrollIntoView();
  shownView = name;
}

addEventListener("hashchange", render);
render();
