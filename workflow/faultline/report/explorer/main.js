import { cellView, imagesView } from "./cell.js";
import { compareView } from "./compare.js";
import { conceptsView } from "./concepts.js";
import { DATA, SUBGROUPS } from "./data.js";
import { h, note } from "./dom.js";
import { knowledgeView } from "./knowledge.js";
import { leakageView } from "./leakage.js";
import { matrixView } from "./matrix.js";
import { notesView } from "./notes.js";
import { overviewView } from "./overview.js";
import { queryView } from "./query.js";
import { regionsView } from "./regions.js";
import { sampleView } from "./sample.js";
import { shiftView } from "./shift.js";
import { changed, choice, current, to } from "./state.js";

// A title, and how it is drawn. The two with none are written into the page, and print.
const VIEWS = new Map(Object.entries({
  findings: ["Findings"], overview: ["Overview", overviewView], matrix: ["Confusion", matrixView],
  images: ["Samples", imagesView], concepts: ["Concepts", conceptsView], query: ["Query", queryView],
  regions: ["Regions", regionsView], shift: ["Shift", shiftView], leakage: ["Leakage", leakageView],
  compare: ["Compare", compareView], knowledge: ["Knowledge", knowledgeView], notes: ["Notes", notesView],
  stages: ["Stages"], cell: ["A cell of the matrix", cellView], sample: ["One sample", sampleView],
}));
const NOT_IN_MENU = ["cell", "sample"], UNFILTERED = ["findings", "stages", "notes", "sample", "regions"];
const NEEDS_NO_SCORES = ["notes", "shift", "leakage", "regions", "concepts", "query"];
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
  const state = current(), name = VIEWS.has(state.view) ? state.view : "findings", [title, draw] = VIEWS.get(name);
  const focused = document.activeElement?.id;
  const menu = [...VIEWS].filter(([key]) => !NOT_IN_MENU.includes(key)).map(([key, [text]]) =>
    h("a", { href: to(key, key === "notes" && name !== key ? { about: location.hash } : {}), "aria-current": key === name && "page" }, text));
  part("menu").replaceChildren(...menu);
  part("filters").replaceChildren(...(UNFILTERED.includes(name) || !DATA.truth.length ? [] : [
    choice("Dataset", "dataset", [["", "all"], ...DATA.datasets]),
    ...(SUBGROUPS.size ? [choice("Subgroup", "subgroup", [["", "all"], ...SUBGROUPS.keys()])] : []),
  ]));
  part("guide").replaceChildren(...(name === "findings" ? [] : guide(state)));
  for (const id of ["findings", "stages"]) part(id).classList.toggle("away", name !== id);
  const possible = DATA.truth.length || NEEDS_NO_SCORES.includes(name);
  const content = draw && (possible ? draw(state) : note("This needs a model's predictions. Add model to the audit, with a table of samples."));
  part("view").replaceChildren(...(draw ? [h("div", {}, h("h2", { id: "title", tabIndex: -1 }, title), content)] : []));
  if (shownView && shownView !== name) scrollTo(0, 0);
  (shownView === name ? part(focused) : shownView && part("title"))?.focus({ preventScroll: true });
  if (name === "stages") part(`section-${state.to}`)?.scrollIntoView();
  shownView = name;
}

addEventListener("hashchange", render);
render();
