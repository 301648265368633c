// The view of one sample.
import { whoNamed, quoted, readable } from "../../stages/mechanisms/views/scores.js";
import {
  ANNOTATED,
  DATA,
  className,
  conceptsOf,
  dateOf,
  hasPrediction,
  idOf,
  isLabelled,
  keyOf,
  placeOf,
  rowOf,
  subgroupsOf,
} from "./data.js";
import { h, note } from "./dom.js";
import { GIVEN_LABELS, preview } from "./gallery.js";
import { addView, link } from "./state.js";

const factRow = (name, value) => h("tr", {}, h("th", {}, name), h("td", {}, value));

function predictionRows(i) {
  const truth = className(DATA.truth[i]);
  const predicted = className(DATA.predicted[i]);
  const compared = DATA.compared;
  return [
    factRow("True class", GIVEN_LABELS.get(i) ?? truth),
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
    idOf(i) && factRow("Id", idOf(i)),
    keyOf(i) && factRow("Key", keyOf(i)),
    dateOf(i) && factRow("Date", dateOf(i)),
    hasPrediction(i) && predictionRows(i),
    subgroups.length > 0 && factRow("Subgroups", subgroups.join(", ")),
    ANNOTATED.size > 0 && factRow("Concepts", conceptLinks(i)),
  ];
  const cells = Object.entries(DATA.cells[i] ?? {});
  const features = cells.map(([name, cell]) => factRow(name, cell || "(blank)"));
  const content = [preview(i, false), i in DATA.maps && preview(i)];
  return [
    !cells.length && h("div", { className: "large" }, content),
    !(i in DATA.previews) && note("The report does not hold this sample's content."),
    h("table", {}, facts),
    features.length > 0 && [h("h4", {}, "Its features"), h("table", {}, features)],
    ANNOTATED.has(i) && whoNamed(),
  ];
}

addView("sample", {
  title: "One sample",
  place: "where",
  draw: sampleView,
  filters: [],
  unlisted: true,
});
