// The view that sets the model against the one that it is compared with.
import {
  DATA,
  bySubgroup,
  className,
  datasetOf,
  groupBy,
  isComparedRight,
  isLabelled,
  isRight,
  select,
  shareOf,
} from "./data.js";
import { h, off, percent } from "./dom.js";
import { gallery } from "./gallery.js";
import { addView, countLink, link } from "./state.js";
import { table } from "./tables.js";

const INITIAL_ROWS = 20;

function comparisonCells(name, indices, filters) {
  const labelled = indices.filter(isLabelled);
  if (!labelled.length) return [name, "0", "–", "–", "–", "–"];
  const right = labelled.filter(isRight);
  const comparedRight = labelled.filter(isComparedRight);
  const onlyRight = right.filter((i) => !isComparedRight(i));
  const onlyComparedRight = comparedRight.filter((i) => !isRight(i));
  const accuracy = (correct) => percent(shareOf(correct, labelled));
  return [
    name,
    countLink(labelled.length, { ...filters, outcome: "labelled" }),
    link(accuracy(right), "images", { ...filters, outcome: "right" }),
    link(accuracy(comparedRight), "images", { ...filters, rival: "right" }),
    countLink(onlyRight.length, { ...filters, outcome: "right", rival: "wrong" }),
    countLink(onlyComparedRight.length, { ...filters, outcome: "wrong", rival: "right" }),
  ];
}

// `groups` are [name, indices], where the name is a value of the filter `key`.
function comparisonRows(groups, key) {
  return groups.map(
    ([name, indices]) =>
      () =>
        comparisonCells(name, indices, { [key]: name }),
  );
}

// The rows of comparison.csv, on which the findings rest. An anonymous report has them above.
function testedMeasures({ dataset, subgroup }) {
  const rows = (DATA.comparison ?? []).filter(
    (row) => (!dataset || row[0] === dataset) && row[1] === (subgroup || "all"),
  );
  const header = ["Dataset", "Measure", DATA.model, DATA.compared.model, "Difference in points", "Verdict"];
  const cells = rows.map(([name, , ...rest]) => () => [name, ...rest]);
  return rows.length > 0 && [h("h4", {}, "Each measure, with its test"), table("compared measures", header, cells, INITIAL_ROWS)];
}

function compareView(state) {
  const indices = select(state);
  const models = [DATA.model, DATA.compared.model];
  const headerOf = (first, measure) => [
    first,
    "Labelled",
    ...models.map((model) => `${measure} of ${model}`),
    ...models.map((model) => `Only ${model} right`),
  ];
  const byDataset = groupBy(indices, datasetOf);
  const datasets = comparisonRows([...byDataset], "dataset");
  const subgroups = state.subgroup ? [] : comparisonRows(bySubgroup(indices), "subgroup");
  const byClass = groupBy(indices.filter(isLabelled), (i) => className(DATA.truth[i]));
  const lost = (members) => members.filter(isComparedRight).length - members.filter(isRight).length;
  const classes = [...byClass].sort(([, a], [, b]) => lost(b) - lost(a));
  const pooled = byDataset.size > 1 ? ", over all datasets together" : "";
  const disagreements = indices.filter((i) => DATA.compared.predicted[i] !== DATA.predicted[i]);
  return [
    testedMeasures(state),
    h("h4", {}, `By class${pooled}`),
    table("compared by class", headerOf("Class", "Recall"), comparisonRows(classes, "truth"), INITIAL_ROWS),
    h("h4", {}, "By dataset and subgroup"),
    table("compared by subgroup", headerOf("Among", "Accuracy"), [...datasets, ...subgroups]),
    h("h4", {}, "Where they disagree"),
    gallery(disagreements),
  ];
}

addView("compare", {
  title: "Compare",
  place: "good",
  draw: compareView,
  needsScores: true,
  fromCounts: true,
  off: () => !DATA.compared && off("No second model was named.", "compare: your_other_model"),
});
