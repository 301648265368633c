// The view of stated against observed probabilities, from the rows of the stage's tables.
import { DATA } from "../../report/explorer/data.js";
import { decimal, h, note, percent } from "../../report/explorer/dom.js";
import { addView, countLink } from "../../report/explorer/state.js";
import { table } from "../../report/explorer/tables.js";

const JUDGED = DATA.performance?.totals.map((row) => row.dataset) ?? [];

function riskTable(dataset) {
  const risks = DATA.performance.risks.filter((row) => row.dataset === dataset);
  const cellsOf = (row) => [
    row.subgroup,
    countLink(row.n, {
      dataset,
      subgroup: row.subgroup === "all" ? "" : row.subgroup,
      outcome: "labelled",
    }),
    ...[row.mean_risk, row.observed].map(percent),
    ...[row.intercept, row.slope].map(decimal),
  ];
  const header = ["Subgroup", "Labelled", "Mean risk", "Observed", "Intercept", "Slope"];
  const rows = risks.map((row) => () => cellsOf(row));
  return (
    risks.length > 0 && [
      h("h4", {}, `The risk of “${risks[0].class}”`),
      table(`risks ${dataset}`, header, rows, 12),
    ]
  );
}

function confidenceTable(dataset) {
  const filters = { dataset, subgroup: "", outcome: "labelled" };
  const total = DATA.performance.totals.find((row) => row.dataset === dataset);
  const bins = DATA.performance.curve.filter((row) => row.dataset === dataset);
  const rows = bins.map((row) => () => [
    `${10 * row.bin} to ${10 * row.bin + 10}%`,
    countLink(row.n, { ...filters, bin: row.bin }),
    ...[row.confidence, row.observed].map(percent),
  ]);
  rows.unshift(() => [
    "all",
    countLink(total.n, filters),
    ...[total.confidence, total.accuracy].map(percent),
  ]);
  const header = ["Probability of the likeliest class", "Labelled", "Stated", "Right"];
  return [h("h4", {}, "Its confidence"), table(`confidence ${dataset}`, header, rows)];
}

if (JUDGED.length) {
  addView("calibration", {
    title: "Calibration",
    place: "good",
    draw: ({ dataset }) => [
      riskTable(dataset),
      confidenceTable(dataset),
      note("A calibrated model is right as often as it states."),
    ],
    filters: ["dataset"],
    datasets: JUDGED,
    settle: ({ dataset }) => ({ dataset: JUDGED.includes(dataset) ? dataset : JUDGED[0] }),
  });
}
