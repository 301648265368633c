import { DATA, datasetOf, inSubgroup, placeOf, rowOf } from "../../report/explorer/data.js";
import { count, counted, h, note, off, percent } from "../../report/explorer/dom.js";
import { tile } from "../../report/explorer/gallery.js";
import { addView } from "../../report/explorer/state.js";
import { table } from "../../report/explorer/tables.js";

function suspectsOf({ dataset, subgroup }) {
  return DATA.wrong_labels.suspects.filter(
    ([sample]) => (!dataset || datasetOf(sample) === dataset) && inSubgroup(sample, subgroup),
  );
}

function suspectCells([sample, label, suggested, score]) {
  const preview =
    sample in DATA.previews && h("div", { className: `tiles ${DATA.kind}` }, tile(sample));
  return [[placeOf(sample), preview], label, suggested, percent(score)];
}

// A sheet of corrections, with `corrected` left for the user to fill in.
function suspectsForDownload(suspects) {
  const cells = ([sample, label, suggested, score, source, id, identity]) => [
    datasetOf(sample), rowOf(sample), label, suggested, score, source, "", id, identity,
  ];
  return [
    ["dataset", "row", "label", "suggested", "score", "source", "corrected", "id", "identity"],
    ...suspects.map(cells),
  ];
}

function labelsView(state) {
  const suspects = suspectsOf(state);
  const listed = counted(suspects.length, "suspect");
  const totals = Object.entries(DATA.wrong_labels.totals);
  const chosen = totals.filter(([dataset]) => !state.dataset || dataset === state.dataset);
  const total = count(chosen.reduce((sum, [, n]) => sum + n, 0));
  const where = state.dataset ? `for ${state.dataset}` : "in all";
  const header = ["Sample", "Label", "Suggested", "Chance that the label is wrong"];
  const rows = suspects.map((suspect) => () => suspectCells(suspect));
  return [
    h("p", {}, `${listed}, the likeliest first. wrong_labels.csv has ${total} ${where}.`),
    note(
      "A suspect may be the model's error and not the label's. " +
        "Many that look alike point at the model.",
    ),
    table("suspect labels", header, rows, 24, () => suspectsForDownload(suspects)),
  ];
}

function noSuspects() {
  if (!DATA.wrong_labels) return off("The labels were not reviewed.", "wrong_labels: {}");
  return !DATA.wrong_labels.suspects.length && h("p", {}, "No label is suspect.");
}

addView("labels", {
  title: "Suspect labels",
  place: "why",
  draw: labelsView,
  off: noSuspects,
  samples: (state) => suspectsOf(state).map(([sample]) => sample),
  samplesAre: "suspects",
});
