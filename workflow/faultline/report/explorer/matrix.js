// The confusion matrix. Where there are many classes, those not shown are pooled as "other".
import { CLASS, DATA, className, groupBy, isWrong, select, shareOf } from "./data.js";
import { controls, count, h, note, percent } from "./dom.js";
import { addView, changed, choice, link } from "./state.js";
import { csvButton, tableRows, withNumbers } from "./tables.js";

const MAX_CLASSES = 10;
// Codes beside those of the classes.
const UNLABELLED = -1;
const OTHER = -2;
const ANY = undefined; // all classes, as in a total

const GREY = "120 120 120";
const BLUE = "0 114 178";
const ORANGE = "213 94 0";
const MODES = [
  ["", "counts"],
  ["row", "shares of the true class"],
  ["column", "shares of the predicted class"],
  ["all", "shares of all"],
];

// The codes of the classes named in the address, one a line, or else of those with most errors.
export function shownClasses(indices, names) {
  if (names)
    return names
      .split("\n")
      .map((name) => CLASS.get(name))
      .filter((code) => code >= 0);
  const codes = [...DATA.classes.keys()];
  if (codes.length <= MAX_CLASSES) return codes;
  const weights = codes.map(() => 0);
  for (const i of indices) {
    if (isWrong(i)) {
      weights[DATA.predicted[i]] += 1;
      weights[DATA.truth[i]] += 1;
    } else {
      weights[DATA.predicted[i]] += 0.001; // breaks ties
    }
  }
  const occurring = codes.filter((code) => weights[code]);
  return occurring.sort((a, b) => weights[b] - weights[a]).slice(0, MAX_CLASSES);
}

const pooledCode = (shown, code) => (code < 0 || shown.includes(code) ? code : OTHER);
const labelOf = (code) => (code === OTHER ? "other" : className(code));

// The filters that select a cell's samples.
function cellFilters(shown, trueCode, predictedCode) {
  const filters = { truth: DATA.classes[trueCode], predicted: DATA.classes[predictedCode] };
  if (trueCode === UNLABELLED) filters.outcome = "unlabelled";
  const pooledSides = [];
  if (trueCode === OTHER) pooledSides.push("truth");
  if (predictedCode === OTHER) pooledSides.push("predicted");
  if (pooledSides.length) {
    filters.beyond = pooledSides.join(" ");
    filters.classes = shown.map(className).join("\n");
  }
  return filters;
}

// The samples behind a cell, which may be in the row or column "other".
export function selectCell(state) {
  if (!state.beyond) return select(state);
  const shown = shownClasses([], state.classes);
  const pooledSides = ["truth", "predicted"].filter((side) => state.beyond.includes(side));
  const isPooled = (i) => pooledSides.every((side) => pooledCode(shown, DATA[side][i]) === OTHER);
  return select(state).filter(isPooled);
}

function cellColour(trueCode, predictedCode, shareOfRow) {
  let colour = trueCode === predictedCode ? BLUE : ORANGE;
  if (trueCode < 0 || predictedCode < 0) colour = GREY;
  return `rgb(${colour} / ${0.4 * Math.sqrt(shareOfRow)})`;
}

// `mode` is one of MODES, and `makeLink(text, filters)` gives what a cell with samples holds.
export function matrixTable(indices, shown, mode, makeLink) {
  const rowCodeOf = (i) => pooledCode(shown, DATA.truth[i]);
  const columnCodeOf = (i) => pooledCode(shown, DATA.predicted[i]);
  const rows = groupBy(indices, rowCodeOf);
  const columns = groupBy(indices, columnCodeOf);
  const rowCodes = [...shown, OTHER, UNLABELLED].filter((code) => rows.has(code));
  const columnCodes = columns.has(OTHER) ? [...shown, OTHER] : shown;

  function cellContent(members, trueCode, predictedCode, whole) {
    if (!members?.length) return "0";
    const text = whole ? percent(shareOf(members, whole)) : count(members.length);
    return makeLink(text, cellFilters(shown, trueCode, predictedCode));
  }

  function totalCell(members, trueCode, predictedCode) {
    return h("td", { className: "total" }, cellContent(members, trueCode, predictedCode));
  }

  function bodyRow(trueCode) {
    const row = rows.get(trueCode);
    const byColumn = groupBy(row, columnCodeOf);
    const cells = columnCodes.map((predictedCode) => {
      const members = byColumn.get(predictedCode);
      const whole = { row, column: columns.get(predictedCode), all: indices }[mode];
      const cell = h("td", {}, cellContent(members, trueCode, predictedCode, whole));
      cell.style.background = cellColour(trueCode, predictedCode, shareOf(members, row));
      return cell;
    });
    const heading = h("th", { scope: "row" }, labelOf(trueCode));
    return h("tr", {}, heading, cells, totalCell(row, trueCode, ANY));
  }

  const labels = [...columnCodes.map(labelOf), "Total"];
  const headings = labels.map((label) => h("th", { scope: "col" }, label));
  const head = h("tr", {}, h("th", {}, "True ↓  Predicted →"), headings);
  const totals = columnCodes.map((code) => totalCell(columns.get(code), ANY, code));
  const foot = h(
    "tr",
    {},
    h("th", { scope: "row" }, "Total"),
    totals,
    totalCell(indices, ANY, ANY),
  );
  const element = h(
    "table",
    { className: "matrix" },
    h("thead", {}, head),
    h("tbody", {}, rowCodes.map(bodyRow)),
    h("tfoot", {}, foot),
  );
  function csvRows() {
    const [header, ...body] = tableRows(element);
    return [header, ...body.map(withNumbers)];
  }
  return [
    h("div", { className: "scroll" }, element),
    controls(csvButton("confusion matrix", csvRows)),
  ];
}

function showClasses(names) {
  location.hash = changed({ classes: names.join("\n") });
}

function addClassMenu(shownNames) {
  const hidden = DATA.classes.filter((name) => !shownNames.includes(name));
  const options = hidden.map((name) => h("option", { value: name }, name));
  const onchange = (event) => showClasses([...shownNames, event.target.value]);
  const menu = h("select", { id: "add-class", onchange }, h("option", {}, "…"), options);
  return h("label", {}, "Add a class ", menu);
}

function hideClassButton(name, shownNames) {
  const onclick = () => showClasses(shownNames.filter((other) => other !== name));
  return h("button", { "aria-label": `Hide ${name}`, onclick }, `${name} ×`);
}

function cellLink(text, filters) {
  return link(text, filters.truth && filters.predicted ? "cell" : "images", filters);
}

function matrixView({ dataset, subgroup, classes, mode }) {
  const indices = select({ dataset, subgroup });
  const shown = shownClasses(indices, classes);
  const names = shown.map(className);
  return [
    controls(
      choice("Show", "mode", MODES),
      names.length < DATA.classes.length && addClassMenu(names),
      names.length > 1 && names.map((name) => hideClassButton(name, names)),
    ),
    matrixTable(indices, shown, mode, cellLink),
    note("Open a cell for its samples and concepts."),
  ];
}

addView("matrix", {
  title: "Confusion",
  place: "where",
  draw: matrixView,
  needsScores: true,
  fromCounts: true,
});
