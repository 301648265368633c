import { ANNOTATED, DATA, className, conceptsOf, datasetOf } from "./data.js";
import { h, note } from "./dom.js";
import { preview } from "./gallery.js";
import { bySimulation, quoted } from "../../stages/mechanisms/views/scores.js";
import { link } from "./state.js";

export function sampleView({ sample }) {
  const i = Number(sample);
  if (DATA.anonymous || DATA.truth[i] === undefined) return note("This report has no such sample.");
  const [truth, predicted] = [DATA.truth[i], DATA.predicted[i]].map(className);
  const concepts = conceptsOf(i).map((name) => [link(name, "query", { query: quoted(name) }), " "]);
  const facts = [
    ["Sample", `${datasetOf(i)}, row ${DATA.rows[i]}${i in DATA.names ? `: ${DATA.names[i]}` : ""}`],
    ["True class", truth],
    ["Predicted", DATA.truth[i] < 0 ? predicted : link(predicted, "cell", { truth, predicted })],
    DATA.confidence[i] >= 0 && ["Confidence", `${DATA.confidence[i]}%`],
    DATA.rival && [`Predicted by ${DATA.rival[0]}`, className(DATA.rival[1][i])],
    ...Object.entries(DATA.subgroups).map(([name, [values, codes]]) => codes[i] >= 0 && [name, values[codes[i]]]),
    ["Concepts", ANNOTATED.has(i) ? concepts : "not annotated"],
  ];
  return [
    h("div", { className: "large" }, preview(i, false), i in DATA.maps && preview(i)),
    !(i in DATA.previews) && note("The report does not hold this sample's content."),
    h("table", {}, facts.filter(Boolean).map(([name, value]) => h("tr", {}, h("th", {}, name), h("td", {}, value)))),
    ANNOTATED.has(i) && bySimulation(),
  ];
}
