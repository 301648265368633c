import { ANNOTATED, DATA, className, conceptsOf, hasPrediction, placeOf, rowOf, subgroupsOf } from "./data.js";
import { h, note } from "./dom.js";
import { preview } from "./gallery.js";
import { bySimulation, quoted, readable } from "../../stages/mechanisms/views/scores.js";
import { addView, link } from "./state.js";

function sampleView({ sample }) {
  const i = Number(sample);
  if (rowOf(i) === undefined) return note("This report has no such sample.");
  const [truth, predicted] = [DATA.truth[i], DATA.predicted[i]].map(className);
  const concepts = conceptsOf(i).map((name) => [link(readable(name), "query", { query: quoted(name), dataset: "", subgroup: "" }), " "]);
  const answers = !hasPrediction(i) ? [] : [
    ["True class", truth],
    ["Predicted", DATA.truth[i] < 0 ? predicted : link(predicted, "cell", { truth, predicted })],
    DATA.confidence[i] >= 0 && ["Confidence", `${DATA.confidence[i]}%`],
    DATA.rival && [`Predicted by ${DATA.rival[0]}`, className(DATA.rival[1][i])],
  ];
  const facts = [
    ["Sample", placeOf(i) + (i in DATA.names ? `: ${DATA.names[i]}` : "")], ...answers,
    subgroupsOf(i).length > 0 && ["Subgroups", subgroupsOf(i).join(", ")],
    ANNOTATED.size > 0 && ["Concepts", ANNOTATED.has(i) ? concepts : "not annotated"],
  ];
  return [
    h("div", { className: "large" }, preview(i, false), i in DATA.maps && preview(i)),
    !(i in DATA.previews) && note("The report does not hold this sample's content."),
    h("table", {}, facts.filter(Boolean).map(([name, value]) => h("tr", {}, h("th", {}, name), h("td", {}, value)))),
    ANNOTATED.has(i) && bySimulation(),
  ];
}

addView("sample", { title: "One sample", place: "where", draw: sampleView, filters: [], unlisted: true });
