// The views of a cell of the confusion matrix, and of any selection of samples.
import {
  annotatedAmong,
  whoNamed,
  quoted,
  ranked,
  readable,
} from "../../stages/mechanisms/views/scores.js";
import { ANNOTATED, DATA, groupBy, select } from "./data.js";
import { count, decimal, h, note, percent } from "./dom.js";
import { gallery } from "./gallery.js";
import { selectCell } from "./matrix.js";
import { addView, link } from "./state.js";
import { table } from "./tables.js";

export const SAMPLE_FILTERS = ["dataset", "subgroup", "truth", "predicted", "outcome", "beyond"];

function describeConfidence(indices) {
  const confidences = Int8Array.from(indices, (i) => DATA.confidence[i]);
  const sorted = confidences.filter((confidence) => confidence >= 0).sort();
  if (!sorted.length) return "";
  const median = sorted[Math.floor(sorted.length / 2)];
  return `Median confidence ${median}%, from ${sorted[0]}% to ${sorted.at(-1)}%.`;
}

// The concepts that tell two sets of images apart. Each set is { name, indices }.
function conceptTable(inside, outside, filters) {
  const nAnnotated = ({ indices }) => annotatedAmong(indices).length;
  if (!nAnnotated(inside) || !nAnnotated(outside)) {
    return note("Too few of these images are annotated to compare their concepts.");
  }
  const concepts = ranked(inside.indices, outside.indices);
  concepts.sort((a, b) => (b.typicality || 0) - (a.typicality || 0));
  const rows = concepts.map((concept) => () => [
    link(readable(concept.name), "query", { query: quoted(concept.name), ...filters }),
    percent(concept.coverage),
    percent(concept.other),
    decimal(concept.typicality),
  ]);
  const heading = (side) => `${side.name} (${count(nAnnotated(side))} annotated)`;
  const header = ["Concept", heading(inside), heading(outside), "Typicality"];
  return [table("concepts of a cell", header, rows, 12), whoNamed()];
}

function diagonalCellView({ dataset, subgroup, truth }) {
  const indices = select({ dataset, subgroup, truth, predicted: truth });
  const elements = [
    h("h3", {}, `${truth}, rightly predicted`),
    note(describeConfidence(indices)),
    gallery(indices, 24),
  ];
  if (ANNOTATED.size) {
    const inCell = new Set(indices);
    const others = select({ dataset, subgroup }).filter((i) => !inCell.has(i));
    const here = { name: "Here", indices };
    const elsewhere = { name: "Elsewhere", indices: others };
    elements.push(h("h3", {}, "Its concepts"), conceptTable(here, elsewhere, { truth }));
  }
  return elements;
}

function cellSection({ name, filters, indices }) {
  const heading = h("h3", {}, link(name, "images", filters));
  return h("section", {}, heading, note(describeConfidence(indices)), gallery(indices, 8));
}

// An error is shown beside the other three cells of its two classes.
function errorCellView({ dataset, subgroup, truth, predicted }) {
  function cell(trueClass, predictedClass) {
    const filters = { truth: trueClass, predicted: predictedClass };
    const indices = select({ dataset, subgroup, ...filters });
    return { name: `${trueClass} → ${predictedClass}`, filters, indices };
  }
  const wrong = cell(truth, predicted);
  const right = cell(truth, truth);
  const cells = [wrong, right, cell(predicted, truth), cell(predicted, predicted)];
  const elements = [h("div", { className: "halves" }, cells.map(cellSection))];
  if (ANNOTATED.size) {
    const question = `What tells the ${truth} that is taken for ${predicted} from the rest?`;
    elements.push(h("h3", {}, question), conceptTable(wrong, right, { truth }));
  }
  return elements;
}

// Confidences are whole percentages, so grouping is faster than sorting the samples.
function mostConfidentFirst(state) {
  const groups = [...groupBy(selectCell(state), (i) => DATA.confidence[i])];
  return groups.sort(([a], [b]) => b - a).flatMap(([, indices]) => indices);
}

function samplesView(state) {
  const indices = mostConfidentFirst(state);
  const confidence = describeConfidence(indices);
  const order = " Among those with a picture, and then the others, the most confident come first.";
  return [confidence && note(confidence, order), gallery(indices)];
}

addView("images", {
  title: "Samples",
  place: "where",
  draw: samplesView,
  samples: mostConfidentFirst,
  filters: [...SAMPLE_FILTERS, "rival", "mapped", "bin"],
  needsScores: true,
  fromCounts: true,
  unlisted: DATA.anonymous,
});

addView("cell", {
  title: "A cell of the matrix",
  place: "where",
  draw: (state) =>
    state.truth === state.predicted ? diagonalCellView(state) : errorCellView(state),
  filters: ["dataset", "subgroup", "truth", "predicted"],
  needsScores: true,
  unlisted: true,
  fromCounts: true,
  settle: ({ truth = DATA.classes[0], predicted = truth }) => ({ truth, predicted }),
});
