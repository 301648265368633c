import { beforeAndAfter, titledCard } from "../../report/explorer/cards.js";
import { DATA, placeOf } from "../../report/explorer/data.js";
import { controls, count, counted, h } from "../../report/explorer/dom.js";
import { addView, choice, link } from "../../report/explorer/state.js";
import { table } from "../../report/explorer/tables.js";

const PROBES = DATA.probes ?? [];

function probeOf({ probe }) {
  const failed = PROBES.find(({ verdict }) => verdict === "failed");
  return PROBES.find(({ name }) => name === probe) ?? failed ?? PROBES[0];
}

function origin({ sample, row }) {
  if (sample !== undefined) return link(placeOf(sample), "sample", { sample });
  return row === null ? "a template" : `row ${row}`;
}

function casesTable({ name, cases }) {
  const hasTexts = cases.some(({ edited }) => edited);
  const header = ["From", ...(hasTexts ? ["As it is", "Edited"] : []), "Predicted before", "After"];
  const rows = cases.map((failure) => () => [
    origin(failure),
    ...(hasTexts ? [failure.original, failure.edited] : []),
    failure.predicted,
    failure.edited_predicted,
  ]);
  return table(`failed cases ${name}`, header, rows, 24);
}

function probesView(state) {
  const probe = probeOf(state);
  const options = PROBES.map(({ name, verdict }) => [name, `${name}: ${verdict}`]);
  const failures = `${count(probe.cases.length)} of ${counted(probe.n, "case")} failed.`;
  return [
    controls(choice("Probe", "probe", options, probe.name)),
    h("p", {}, probe.sentence),
    probe.examples.map(titledCard),
    h("h4", {}, failures),
    probe.cases.length > 0 && casesTable(probe),
  ];
}

if (PROBES.length) {
  addView("probes", {
    title: "Probes",
    place: "where",
    filters: [],
    draw: probesView,
    examples: (state) => probeOf(state).examples.slice(0, 1).map(beforeAndAfter),
  });
}
