// The view of one sample.
import { bySimulation, quoted, readable } from "../../stages/mechanisms/views/scores.js";
import {
  ANNOTATED,
  DATA,
  className,
  conceptsOf,
  hasPrediction,
  isLabelled,
  placeOf,
  rowOf,
  subgroupsOf,
} from "./data.js";
import { h, note } from "./dom.js";
import { preview } from "./gallery.js";
import { addView, link } from "./state.js";

const factRow = (name, value) => h("tr", {}, h("th", {}, name), h("td", {}, value));

function predictionRows(i) {
  const truth = className(DATA.truth[i]);
  const predicted = className(DATA.predicted[i]);
  const compared = DATA.compared;
  return [
    factRow("True class", truth),
    factRow("Predicted", isLabelled(i) ? link(predicted, "cell", { truth, predicted }) : predicted),
    DATA.confidence[i] >= 0 && factRow("Confidence", `${DATA.confidence[i]}%`),
    compared && factRow(`Predicted by ${compared.model}`, className(compared.predicted[i])),
  ];
}

function conceptLinks(i) {
  if (!ANNOTATED.has(i)) return "not annotated";
  return conceptsOf(i).map((name) => {
    const settings = { query: quoted(name), dataset: "", subgroup: "" };
    return [link(readable(name), "query", settings), " "];
  });
}

function sampleView({ sample }) {
  const i = Number(sample);
  if (rowOf(i) === undefined) return note("This report has no such sample.");
  const subgroups = subgroupsOf(i);
  const facts = [
    factRow("Sample", i in DATA.names ? `${placeOf(i)}: ${DATA.names[i]}` : placeOf(i)),
    hasPrediction(i) && predictionRows(i),
    subgroups.length > 0 && factRow("Subgroups", subgroups.join(", ")),
    ANNOTATED.size > 0 && factRow("Concepts", conceptLinks(i)),
  ];
  return [
    h("div", { className: "large" }, preview(i, false), i in DATA.maps && preview(i)),
    !(i in DATA.previews) && note("The report does not hold this sample's content."),
    h("table", {}, facts),
    ANNOTATED.has(i) && bySimulation(),
  ];
}

addView("sample", {
  title: "One sample",
  place: "where",
  draw: sampleView,
  filters: [],
  unlisted: true,
});
