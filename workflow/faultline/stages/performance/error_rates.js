// The view of a binary model's two kinds of error, by subgroup.
import { DATA, bySubgroup, isLabelled, isWrong, select, shareOf } from "../../report/explorer/data.js";
import { note, percent } from "../../report/explorer/dom.js";
import { addView, countLink, link } from "../../report/explorer/state.js";
import { table } from "../../report/explorer/tables.js";

const [NEGATIVE, POSITIVE] = DATA.classes;
const HEADER = [
  "Subgroup",
  "Negatives",
  "False alarms",
  "False-positive rate",
  "Positives",
  "Misses",
  "False-negative rate",
  "Base rate",
  "Precision",
];

function errorCells(members, filters) {
  const errors = members.filter(isWrong);
  return [
    countLink(members.length, filters),
    countLink(errors.length, { ...filters, outcome: "wrong" }),
    percent(shareOf(errors, members)),
  ];
}

function rateCells(subgroup, labelled) {
  const negatives = labelled.filter((i) => DATA.truth[i] === 0);
  const positives = labelled.filter((i) => DATA.truth[i] === 1);
  const flagged = labelled.filter((i) => DATA.predicted[i] === 1);
  const found = flagged.filter((i) => DATA.truth[i] === 1);
  return [
    subgroup || "all",
    ...errorCells(negatives, { subgroup, truth: NEGATIVE }),
    ...errorCells(positives, { subgroup, truth: POSITIVE }),
    percent(shareOf(positives, labelled)),
    percent(shareOf(found, flagged)),
  ];
}

function ratesView({ dataset }) {
  const labelled = select({ dataset }).filter(isLabelled);
  if (!labelled.length) return note("This dataset has no labels.");
  const groups = [["", labelled], ...bySubgroup(labelled)];
  const rows = groups.map(([subgroup, members]) => () => rateCells(subgroup, members));
  return [
    table("error rates", HEADER, rows),
    note(
      `The positive class is “${POSITIVE}”. Small groups vary by chance: `,
      link("see the intervals", "stages", { to: "performance" }),
      ".",
    ),
  ];
}

if (DATA.binary) {
  addView("rates", {
    title: "Error rates",
    place: "good",
    draw: ratesView,
    filters: ["dataset"],
    needsScores: true,
    fromCounts: true,
  });
}
