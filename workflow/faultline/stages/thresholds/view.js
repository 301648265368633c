import { DATA } from "../../report/explorer/data.js";
import { controls, h, note, percent } from "../../report/explorer/dom.js";
import { addView, changed, choice } from "../../report/explorer/state.js";
import { table } from "../../report/explorer/tables.js";

const SWEEP = DATA.thresholds ?? []; // the rows of thresholds.csv, by ascending threshold
const POSITIVES = [...new Set(SWEEP.map((row) => row.class))];

const threeDigits = (value) => (value === null ? "–" : `${Number(value.toPrecision(3))}`);
const perThousand = (value) => threeDigits(value === null ? null : 1000 * value);

function withInterval(row, key, style = percent) {
  if (row[key] === null) return "–";
  return `${style(row[key])} (${style(row[`${key}_low`])} to ${style(row[`${key}_high`])})`;
}

const MEASURES = {
  Flagged: (row) => percent(row.flagged),
  Sensitivity: (row) => withInterval(row, "recall"),
  Specificity: (row) => withInterval(row, "specificity"),
  Precision: (row) => withInterval(row, "precision"),
  NPV: (row) => withInterval(row, "npv"),
  "Found, per 1,000": (row) => threeDigits(row.tp_per_1000),
  "Missed, per 1,000": (row) => threeDigits(row.fn_per_1000),
  "False alarms, per 1,000": (row) => threeDigits(row.fp_per_1000),
  "Net benefit, per 1,000": (row) => withInterval(row, "net_benefit", perThousand),
};

const csvRows = (rows) => [Object.keys(rows[0]), ...rows.map(Object.values)];

// The numbers are redrawn in place, so that the slider keeps the pointer and the focus.
function thresholdView({ dataset, positive, threshold }) {
  const rows = SWEEP.filter((row) => row.dataset === dataset && row.class === positive);
  if (!rows.length) return note("This dataset has no scores of that class.");
  const inForce = rows.find((row) => row.in_force);
  const start = rows.find((row) => `${row.threshold}` === threshold) ?? inForce;
  const numbers = h("div", { id: "at-threshold", "aria-live": "polite" });
  const slider = h("input", {
    id: "threshold",
    type: "range",
    min: 0,
    max: rows.length - 1,
    value: rows.indexOf(start),
    oninput: () => show(rows[slider.value]),
    onchange() {
      const address = changed({ threshold: rows[slider.value].threshold });
      history.replaceState(history.state, "", address);
    },
  });

  function show(row) {
    slider.setAttribute("aria-valuetext", row.threshold);
    const header = ["Measure", `At ${row.threshold}`, `At ${inForce.threshold}, in force`];
    const cells = Object.entries(MEASURES).map(([name, of]) => () => [name, of(row), of(inForce)]);
    numbers.replaceChildren(...table(`threshold ${dataset}`, header, cells, cells.length, () => csvRows([row, inForce])));
  }

  show(start);
  const basis =
    inForce.prevalence === null
      ? "This dataset has no labels."
      : `The counts and predictive values are for a prevalence of ${percent(inForce.prevalence)}.`;
  return [
    controls(
      POSITIVES.length > 1 && choice("Class", "positive", POSITIVES, positive),
      h("label", {}, "Threshold ", slider),
    ),
    numbers,
    note(
      `These count ${inForce.unit}s. ${basis} Moving the threshold changes nothing else here. ` +
        "Where ids repeat, these intervals are rougher than the summary's, so go by those.",
    ),
  ];
}

if (SWEEP.length) {
  addView("threshold", {
    title: "Move the threshold",
    place: "good",
    draw: thresholdView,
    filters: ["dataset"],
    needsScores: true,
    settle: ({ dataset, positive }) => ({
      dataset: dataset || DATA.datasets[0],
      positive: positive || POSITIVES[0],
    }),
  });
}
