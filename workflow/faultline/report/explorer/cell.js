import { ANNOTATED, DATA, groupBy, select } from "./data.js";
import { count, decimal, h, note, percent, table } from "./dom.js";
import { gallery } from "./gallery.js";
import { selectCell } from "./matrix.js";
import { annotatedAmong, bySimulation, quoted, ranked } from "../../stages/mechanisms/views/scores.js";
import { choice, controls, link } from "./state.js";

function confidenceOf(indices) {
  const known = Int8Array.from(indices, (i) => DATA.confidence[i]).filter((value) => value >= 0).sort();
  return known.length ? `Median confidence ${known[known.length >> 1]}%, from ${known[0]}% to ${known.at(-1)}%.` : "";
}

function conceptsApart(inside, outside, names, where) {
  const sizes = [inside, outside].map((side) => annotatedAmong(side).length);
  if (!ANNOTATED.size) return note("No image has been annotated. ", link("See how to get concepts.", "concepts"));
  if (!sizes[0] || !sizes[1]) return note("Too few of these images are annotated to compare their concepts.");
  const rows = ranked(inside, outside).sort((a, b) => (b.typicality || 0) - (a.typicality || 0)).map((row) => () =>
    [link(row.name, "query", { query: quoted(row.name), ...where }), percent(row.coverage), percent(row.other), decimal(row.typicality)]);
  return [table(["Concept", ...names.map((name, i) => `${name} (${count(sizes[i])} annotated)`), "Typicality"], rows, 12), bySimulation()];
}

export function cellView({ dataset, subgroup, truth: a, predicted: b }) {
  const cell = (truth, predicted) => select({ dataset, subgroup, truth, predicted });
  if (a === b) {
    const own = cell(a, a), inside = new Set(own);
    return [
      h("h3", {}, `${a}, rightly predicted`), note(confidenceOf(own)), gallery(own, 24),
      h("h3", {}, "Its concepts"), conceptsApart(own, cell().filter((i) => !inside.has(i)), ["Here", "Elsewhere"], { truth: a }),
    ];
  }
  const quarters = [[a, a], [a, b], [b, a], [b, b]].map(([truth, predicted]) => h("section", {},
    h("h3", {}, link(`${truth} → ${predicted}`, "images", { truth, predicted })),
    note(confidenceOf(cell(truth, predicted))), gallery(cell(truth, predicted), 8)));
  return [
    h("div", { className: "halves" }, quarters),
    h("h3", {}, `What tells the ${a} that is taken for ${b} from the rest?`),
    conceptsApart(cell(a, b), cell(a, a), [`${a} → ${b}`, `${a} → ${a}`], { truth: a }),
  ];
}

export const classChoice = (label, key) => choice(label, key, [["", "any"], ...DATA.classes]);
export const outcomeChoice = () => choice("Predictions", "outcome", [["", "all"], "right", "wrong", "unlabelled"]);

export function imagesView(state) {
  const found = [...groupBy(selectCell(state), (i) => DATA.confidence[i])].sort(([a], [b]) => b - a).flatMap(([, own]) => own);
  return [
    controls(classChoice("True class", "truth"), classChoice("Predicted", "predicted"), outcomeChoice()),
    note(`${confidenceOf(found)} Those with a saliency map come first, then the most confident.`), gallery(found),
  ];
}
