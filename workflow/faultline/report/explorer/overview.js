import { DATA, SUBGROUPS, className, datasetOf, groupBy, isRight, isWrong, select } from "./data.js";
import { count, h, note, percent, table } from "./dom.js";
import { link, tally } from "./state.js";

function accuracyRow(name, own, where) {
  const [right, wrong] = [isRight, isWrong].map((test) => own.filter(test).length);
  const accuracy = right + wrong ? link(percent(right / (right + wrong)), "matrix", where) : "no labels";
  return [name, tally(own.length, where), count(right + wrong), accuracy, tally(wrong, { ...where, outcome: "wrong" })];
}

export function overviewView({ dataset, subgroup }) {
  const indices = select({ dataset, subgroup }), header = ["Samples", "Labelled", "Accuracy", "Errors"];
  const datasets = [...groupBy(indices, datasetOf)].map(([name, own]) => () => accuracyRow(name, own, { dataset: name }));
  const inDataset = select({ dataset });
  const subgroups = Object.entries(DATA.subgroups).flatMap(([attribute, [values, codes]]) =>
    [...groupBy(inDataset, (i) => codes[i])].filter(([code]) => code >= 0).sort(([a], [b]) => a - b).map(([code, own]) =>
      () => accuracyRow(`${attribute}=${values[code]}`, own, { subgroup: `${attribute}=${values[code]}` })));
  const said = groupBy(indices.filter((i) => DATA.truth[i] >= 0), (i) => DATA.predicted[i]);
  const classes = [...groupBy(indices, (i) => DATA.truth[i])].filter(([code]) => code >= 0)
    .map(([code, own]) => ({ code, own, right: own.filter(isRight).length }))
    .sort((a, b) => b.own.length - b.right - (a.own.length - a.right))
    .map(({ code, own, right }) => () => {
      const truth = className(code), precision = percent(right / (said.get(code)?.length ?? 0));
      const recall = link(percent(right / own.length), "cell", { truth, predicted: truth });
      return [truth, tally(own.length, { truth }), recall, link(precision, "images", { predicted: truth }), tally(own.length - right, { truth, outcome: "wrong" })];
    });
  return [
    h("h3", {}, "By dataset"), table(["Dataset", ...header], datasets),
    SUBGROUPS.size > 0 && [h("h3", {}, "By subgroup"), table(["Subgroup", ...header], subgroups)],
    classes.length > 0 && [h("h3", {}, "By class, most errors first"), table(["Class", "Samples", "Recall", "Precision", "Errors"], classes)],
    note("Small groups vary by chance. ", link("The intervals are under Stages.", "stages")),
  ];
}
