import { DATA, datasetOf, inSubgroup, placeOf, rowOf } from "../../report/explorer/data.js";
import { count, counted, h, note, off, percent } from "../../report/explorer/dom.js";
import { tile } from "../../report/explorer/gallery.js";
import { addView } from "../../report/explorer/state.js";
import { table } from "../../report/explorer/tables.js";

const suspectsOf = ({ dataset, subgroup }) =>
  DATA.wrong_labels.suspects.filter(([i]) => (!dataset || datasetOf(i) === dataset) && inSubgroup(i, subgroup));

function labelsView(state) {
  const suspects = suspectsOf(state);
  const shown = (i) => [placeOf(i), i in DATA.previews && h("div", { className: `tiles ${DATA.kind}` }, tile(i))];
  const plain = () => [
    ["dataset", "row", "label", "suggested", "score", "source", "corrected", "id", "identity"],
    ...suspects.map(([i, label, suggested, score, source, id, identity]) => [datasetOf(i), rowOf(i), label, suggested, score, source, "", id, identity]),
  ];
  return [
    h("p", {}, `${counted(suspects.length, "suspect")}, the likeliest first. wrong_labels.csv has ${count(DATA.wrong_labels.total)} in all.`),
    note("A suspect may be the model's error and not the label's. Many that look alike point at the model."),
    table(["Sample", "Label", "Suggested", "Chance that the label is wrong"], suspects.map(([i, label, suggested, score]) => () => [shown(i), label, suggested, percent(score)]), 24, plain),
  ];
}

function noSuspects() {
  if (!DATA.wrong_labels) return off("The labels were not reviewed.", "wrong_labels: {}");
  return !DATA.wrong_labels.suspects.length && h("p", {}, DATA.wrong_labels.total ? "This report leaves out the samples themselves." : "No label is suspect.");
}

addView("labels", {
  title: "Suspect labels", place: "why", draw: labelsView, off: noSuspects,
  samples: (state) => suspectsOf(state).map(([i]) => i), samplesAre: "suspects",
});
