import { DATA, bySubgroup, datasetOf, groupBy, isLabelled, isRight, rivalRight, select } from "./data.js";
import { h, off, percent } from "./dom.js";
import { gallery } from "./gallery.js";
import { addView, link, tally } from "./state.js";
import { table } from "./tables.js";

const comparedRow = (name, own, where) => () => {
  const labelled = own.filter(isLabelled), number = (test) => labelled.filter(test).length;
  const scores = !labelled.length ? ["–", "–", "–", "–"] : [
    link(percent(number(isRight) / labelled.length), "images", { ...where, outcome: "right" }),
    link(percent(number(rivalRight) / labelled.length), "images", { ...where, rival: "right" }),
    tally(number((i) => isRight(i) && !rivalRight(i)), { ...where, outcome: "right", rival: "wrong" }),
    tally(number((i) => !isRight(i) && rivalRight(i)), { ...where, outcome: "wrong", rival: "right" }),
  ];
  return [name, tally(labelled.length, { ...where, outcome: "labelled" }), ...scores];
};

function compareView(state) {
  const [rival, said] = DATA.rival, indices = select(state);
  const rows = [
    ...[...groupBy(indices, datasetOf)].map(([name, own]) => comparedRow(name, own, { dataset: name })),
    ...(state.subgroup ? [] : bySubgroup(indices)).map(([name, own]) => comparedRow(name, own, { subgroup: name })),
  ];
  return [
    table(["Among", "Labelled", `Accuracy of ${DATA.model}`, `Accuracy of ${rival}`, `Only ${DATA.model} right`, `Only ${rival} right`], rows),
    h("h4", {}, "Where they disagree"), gallery(indices.filter((i) => said[i] !== DATA.predicted[i])),
  ];
}

addView("compare", {
  title: "Compare", place: "good", draw: compareView, needsScores: true, fromCounts: true,
  off: () => !DATA.rival && off("No second model was named.", "compare: your_other_model"),
});
