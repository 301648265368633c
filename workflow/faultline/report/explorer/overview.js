// The view of accuracy by dataset, subgroup and class.
import {
  DATA,
  bySubgroup,
  className,
  datasetOf,
  groupBy,
  isLabelled,
  isRight,
  select,
  shareOf,
} from "./data.js";
import { h, note, percent } from "./dom.js";
import { addView, countLink, link } from "./state.js";
import { table } from "./tables.js";

const ACCURACY_HEADER = ["Samples", "Labelled", "Accuracy", "Errors"];
const CLASS_HEADER = ["Class", "Labelled", "Recall", "Errors", "Predicted", "Precision"];
const INITIAL_ROWS = 20;

function accuracyCells(name, indices, filters) {
  const labelled = indices.filter(isLabelled);
  const right = indices.filter(isRight);
  const nLabelled = labelled.length;
  return [
    name,
    countLink(indices.length, filters),
    countLink(nLabelled, { ...filters, outcome: "labelled" }),
    nLabelled ? link(percent(shareOf(right, labelled)), "matrix", filters) : "–",
    nLabelled ? countLink(nLabelled - right.length, { ...filters, outcome: "wrong" }) : "–",
  ];
}

// `groups` are [name, indices], where the name is a value of the filter `key`.
function accuracyRows(groups, key) {
  return groups.map(
    ([name, indices]) =>
      () =>
        accuracyCells(name, indices, { [key]: name }),
  );
}

function classCells({ name, nTrue, nWrong, nPredicted, recall, precision }) {
  return [
    name,
    countLink(nTrue, { truth: name }),
    link(percent(recall), "cell", { truth: name, predicted: name }),
    countLink(nWrong, { truth: name, outcome: "wrong" }),
    countLink(nPredicted, { predicted: name, outcome: "labelled" }),
    percent(precision),
  ];
}

// The classes with most errors come first.
function classRows(labelled) {
  const byTruth = groupBy(labelled, (i) => DATA.truth[i]);
  const byPrediction = groupBy(labelled, (i) => DATA.predicted[i]);
  const classes = [...byTruth].map(([code, indices]) => {
    const right = indices.filter(isRight);
    return {
      name: className(code),
      nTrue: indices.length,
      recall: shareOf(right, indices),
      precision: shareOf(right, byPrediction.get(code)),
      nWrong: indices.length - right.length,
      nPredicted: byPrediction.get(code)?.length ?? 0,
    };
  });
  classes.sort((a, b) => b.nWrong - a.nWrong);
  return classes.map((counts) => () => classCells(counts));
}

function overviewView(state) {
  const indices = select(state);
  if (!indices.length) return note("No sample passes these filters.");
  const datasets = accuracyRows([...groupBy(indices, datasetOf)], "dataset");
  const subgroups = state.subgroup ? [] : accuracyRows(bySubgroup(indices), "subgroup");
  const classes = classRows(indices.filter(isLabelled));
  const pooled = datasets.length > 1 ? ", over all datasets together" : "";
  return [
    h("h4", {}, "By dataset"),
    table("accuracy by dataset", ["Dataset", ...ACCURACY_HEADER], datasets),
    subgroups.length > 0 && [
      h("h4", {}, `By subgroup${pooled}`),
      table("accuracy by subgroup", ["Subgroup", ...ACCURACY_HEADER], subgroups, INITIAL_ROWS),
    ],
    classes.length > 0 && [
      h("h4", {}, `By class${pooled}`),
      table("recall by class", CLASS_HEADER, classes, INITIAL_ROWS),
    ],
    note(
      DATA.weighted && !DATA.weights ? "The weights are withheld, so only counts are shown. " : "",
      "Scores and errors count labelled samples only. Small groups vary by chance: ",
      link("see the intervals", "stages", { to: "performance" }),
      ".",
    ),
  ];
}

addView("overview", {
  title: "Overview",
  place: "good",
  draw: overviewView,
  needsScores: true,
  fromCounts: true,
});
