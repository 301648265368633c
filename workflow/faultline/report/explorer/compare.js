// The view that sets the model against the one that it is compared with.
import {
  DATA,
  bySubgroup,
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

function compareView(state) {
  const indices = select(state);
  const models = [DATA.model, DATA.compared.model];
  const header = [
    "Among",
    "Labelled",
    ...models.map((model) => `Accuracy of ${model}`),
    ...models.map((model) => `Only ${model} right`),
  ];
  const datasets = comparisonRows([...groupBy(indices, datasetOf)], "dataset");
  const subgroups = state.subgroup ? [] : comparisonRows(bySubgroup(indices), "subgroup");
  const disagreements = indices.filter((i) => DATA.compared.predicted[i] !== DATA.predicted[i]);
  return [
    table(header, [...datasets, ...subgroups]),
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
