// The view of how the classes fall on the values of an attribute.
import { DATA, bySubgroup, className, datasetOf, groupBy, isLabelled, isRight, select, shareOf } from "../../report/explorer/data.js";
import { controls, note, percent } from "../../report/explorer/dom.js";
import { addView, choice, countLink } from "../../report/explorer/state.js";
import { table } from "../../report/explorer/tables.js";

const MAX_CLASSES = 6;
const ATTRIBUTES = [...new Set([...Object.keys(DATA.subgroups), "dataset"])];

// Each is [its name, its samples, the filter that selects them].
function strataOf(indices, attribute) {
  if (!(attribute in DATA.subgroups)) {
    const datasets = [...groupBy(indices, datasetOf)];
    return datasets.map(([dataset, members]) => [dataset, members, { dataset }]);
  }
  const subgroups = bySubgroup(indices).filter(([name]) => name.startsWith(`${attribute}=`));
  return subgroups.map(([subgroup, members]) => [subgroup, members, { subgroup }]);
}

function strataView({ dataset, by }) {
  const labelled = select({ dataset }).filter(isLabelled);
  const byClass = [...groupBy(labelled, (i) => DATA.truth[i])];
  const commonest = byClass.sort(([, a], [, b]) => b.length - a.length).slice(0, MAX_CLASSES);
  const codes = commonest.map(([code]) => code).sort((a, b) => a - b);

  function cellsOf([name, members, filter]) {
    const filters = { subgroup: "", ...filter };
    const countOf = (code) => members.filter((i) => DATA.truth[i] === code).length;
    return [
      name,
      countLink(members.length, { ...filters, outcome: "labelled" }),
      ...codes.map((code) => countLink(countOf(code), { ...filters, truth: className(code) })),
      percent(shareOf(members.filter(isRight), members)),
    ];
  }

  const header = ["Stratum", "Labelled", ...codes.map((code) => `“${className(code)}”`), "Accuracy"];
  const rows = strataOf(labelled, by).map((stratum) => () => cellsOf(stratum));
  return [
    controls(choice("By", "by", ATTRIBUTES, by)),
    table(`classes by ${by}`, header, rows),
    note("Where each stratum holds mostly one class, a model can be right by telling the strata."),
  ];
}

if (DATA.truth.some((code) => code >= 0)) {
  addView("strata", {
    title: "Strata",
    place: "good",
    draw: strataView,
    filters: ["dataset"],
    needsScores: true,
    fromCounts: true,
    settle: ({ by }) => ({ by: by || ATTRIBUTES[0] }),
  });
}
