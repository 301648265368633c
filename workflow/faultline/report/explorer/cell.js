import { ANNOTATED, DATA, groupBy, select } from "./data.js";
import { count, decimal, h, note, percent } from "./dom.js";
import { gallery } from "./gallery.js";
import { selectCell } from "./matrix.js";
import { annotatedAmong, bySimulation, quoted, ranked, readable } from "../../stages/mechanisms/views/scores.js";
import { addView, link } from "./state.js";
import { table } from "./tables.js";

function confidenceOf(indices) {
  const known = Int8Array.from(indices, (i) => DATA.confidence[i]).filter((value) => value >= 0).sort();
  return known.length ? `Median confidence ${known[known.length >> 1]}%, from ${known[0]}% to ${known.at(-1)}%.` : "";
}

function conceptsApart(inside, outside, names, where) {
  const sizes = [inside, outside].map((side) => annotatedAmong(side).length);
  if (!sizes[0] || !sizes[1]) return note("Too few of these images are annotated to compare their concepts.");
  const rows = ranked(inside, outside).sort((a, b) => (b.typicality || 0) - (a.typicality || 0)).map((row) => () =>
    [link(readable(row.name), "query", { query: quoted(row.name), ...where }), percent(row.coverage), percent(row.other), decimal(row.typicality)]);
  return [table(["Concept", ...names.map((name, i) => `${name} (${count(sizes[i])} annotated)`), "Typicality"], rows, 12), bySimulation()];
}

function cellView({ dataset, subgroup, truth: a, predicted: b }) {
  const cell = (truth, predicted) => select({ dataset, subgroup, truth, predicted });
  if (a === b) {
    const own = cell(a, a), inside = new Set(own);
    return [
      h("h3", {}, `${a}, rightly predicted`), note(confidenceOf(own)), gallery(own, 24),
      ANNOTATED.size > 0 && [h("h3", {}, "Its concepts"), conceptsApart(own, cell().filter((i) => !inside.has(i)), ["Here", "Elsewhere"], { truth: a })],
    ];
  }
  const quarters = [[a, b], [a, a], [b, a], [b, b]].map(([truth, predicted]) => h("section", {},
    h("h3", {}, link(`${truth} → ${predicted}`, "images", { truth, predicted })),
    note(confidenceOf(cell(truth, predicted))), gallery(cell(truth, predicted), 8)));
  return [
    h("div", { className: "halves" }, quarters),
    ANNOTATED.size > 0 && [
      h("h3", {}, `What tells the ${a} that is taken for ${b} from the rest?`),
      conceptsApart(cell(a, b), cell(a, a), [`${a} → ${b}`, `${a} → ${a}`], { truth: a }),
    ],
  ];
}

const byConfidence = (state) => [...groupBy(selectCell(state), (i) => DATA.confidence[i])].sort(([a], [b]) => b - a).flatMap(([, own]) => own);

function imagesView(state) {
  const found = byConfidence(state), said = confidenceOf(found);
  return [said && note(said, " Among those with a picture, and then the others, the most confident come first."), gallery(found)];
}

export const SAMPLE_FILTERS = ["dataset", "subgroup", "truth", "predicted", "outcome", "beyond"];
addView("images", { title: "Samples", place: "where", draw: imagesView, samples: byConfidence, filters: [...SAMPLE_FILTERS, "rival", "mapped"], needsScores: true, fromCounts: true, unlisted: DATA.anonymous });
addView("cell", {
  title: "A cell of the matrix", place: "where", draw: cellView, filters: ["dataset", "subgroup", "truth", "predicted"], needsScores: true, unlisted: true, fromCounts: true,
  settle: ({ truth = DATA.classes[0], predicted = truth }) => ({ truth, predicted }),
});
