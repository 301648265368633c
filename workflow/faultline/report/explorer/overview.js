import { DATA, bySubgroup, className, datasetOf, groupBy, isLabelled, isRight, select } from "./data.js";
import { h, note, percent } from "./dom.js";
import { addView, link, tally } from "./state.js";
import { table } from "./tables.js";

const accuracyRow = (name, own, where) => () => {
  const [right, labelled] = [isRight, isLabelled].map((test) => own.filter(test).length);
  const scores = labelled ? [link(percent(right / labelled), "matrix", where), tally(labelled - right, { ...where, outcome: "wrong" })] : ["–", "–"];
  return [name, tally(own.length, where), tally(labelled, { ...where, outcome: "labelled" }), ...scores];
};

function classRows(labelled) {
  const said = groupBy(labelled, (i) => DATA.predicted[i]);
  return [...groupBy(labelled, (i) => DATA.truth[i])]
    .map(([code, own]) => ({ code, size: own.length, right: own.filter(isRight).length }))
    .sort((a, b) => b.size - b.right - (a.size - a.right))
    .map(({ code, size, right }) => () => {
      const truth = className(code), named = said.get(code)?.length ?? 0;
      return [
        truth, tally(size, { truth }), link(percent(right / size), "cell", { truth, predicted: truth }), tally(size - right, { truth, outcome: "wrong" }),
        tally(named, { predicted: truth, outcome: "labelled" }), percent(right / named),
      ];
    });
}

function overviewView(state) {
  const indices = select(state), header = ["Samples", "Labelled", "Accuracy", "Errors"], byDataset = groupBy(indices, datasetOf);
  if (!indices.length) return note("No sample passes these filters.");
  const subgroups = bySubgroup(indices).map(([name, own]) => accuracyRow(name, own, { subgroup: name })), classes = classRows(indices.filter(isLabelled));
  const together = byDataset.size > 1 ? ", over all datasets together" : "";
  return [
    h("h4", {}, "By dataset"), table(["Dataset", ...header], [...byDataset].map(([name, own]) => accuracyRow(name, own, { dataset: name }))),
    !state.subgroup && subgroups.length > 0 && [h("h4", {}, `By subgroup${together}`), table(["Subgroup", ...header], subgroups, 20)],
    classes.length > 0 && [h("h4", {}, `By class${together}`), table(["Class", "Labelled", "Recall", "Errors", "Predicted", "Precision"], classes, 20)],
    note("Scores and errors count labelled samples only. Small groups vary by chance: ", link("see the intervals", "stages", { to: "performance" }), "."),
  ];
}

addView("overview", { title: "Overview", place: "good", draw: overviewView, needsScores: true, fromCounts: true });
