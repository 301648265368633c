import { CLASS, DATA, className, groupBy, isWrong, select } from "./data.js";
import { controls, count, h, note, percent } from "./dom.js";
import { addView, changed, choice, link } from "./state.js";
import { csvButton, tableRows } from "./tables.js";

const CLASSES_SHOWN = 10, OTHER = -2;

// The classes named in the address, or else those with most errors.
export function shownClasses(indices, named) {
  if (named) return named.split("\n").map((name) => CLASS.get(name)).filter((code) => code >= 0);
  if (DATA.classes.length <= CLASSES_SHOWN) return DATA.classes.map((_, code) => code);
  const weight = DATA.classes.map(() => 0);
  for (const i of indices) {
    weight[DATA.predicted[i]] += isWrong(i) ? 1 : 0.001;
    if (isWrong(i)) weight[DATA.truth[i]] += 1;
  }
  return weight.map((_, code) => code).filter((code) => weight[code]).sort((a, b) => weight[b] - weight[a]).slice(0, CLASSES_SHOWN);
}

export const among = (codes, code) => (code < 0 || codes.includes(code) ? code : OTHER);

export function matrixTable(indices, codes, mode, open) {
  const [row, column] = [DATA.truth, DATA.predicted].map((side) => (i) => among(codes, side[i]));
  const rows = groupBy(indices, row), columns = groupBy(indices, column);
  const across = columns.has(OTHER) ? [...codes, OTHER] : codes;
  const label = (code) => (code === OTHER ? "other" : className(code));
  // A class that is not given stands for all of them, as in a total.
  function opened(n, whole, t, p) {
    const where = { truth: DATA.classes[t], predicted: DATA.classes[p], ...(t === -1 && { outcome: "unlabelled" }) };
    if (t === OTHER || p === OTHER) {
      where.beyond = [t === OTHER && "truth", p === OTHER && "predicted"].filter(Boolean).join(" ");
      where.classes = codes.map(className).join("\n");
    }
    return n ? open(whole ? percent(n / whole) : count(n), where) : "0";
  }
  const total = (own, t, p) => h("td", { className: "total" }, opened(own?.length, 0, t, p));
  const body = [...codes, OTHER, -1].filter((t) => rows.has(t)).map((t) => {
    const cells = groupBy(rows.get(t), column);
    return h("tr", {}, h("th", { scope: "row" }, label(t)), across.map((p) => {
      const n = cells.get(p)?.length ?? 0, whole = { row: rows.get(t), column: columns.get(p), all: indices }[mode]?.length;
      const cell = h("td", {}, opened(n, whole, t, p)), colour = t < 0 || p < 0 ? "120 120 120" : t === p ? "0 114 178" : "213 94 0";
      cell.style.background = `rgb(${colour} / ${0.4 * Math.sqrt(n / rows.get(t).length)})`;
      return cell;
    }), total(rows.get(t), t));
  });
  const head = h("tr", {}, h("th", {}, "True ↓  Predicted →"), [...across.map(label), "Total"].map((name) => h("th", { scope: "col" }, name)));
  const foot = h("tr", {}, h("th", { scope: "row" }, "Total"), across.map((p) => total(columns.get(p), undefined, p)), total(indices));
  const element = h("table", { className: "matrix" }, h("thead", {}, head), h("tbody", {}, body), h("tfoot", {}, foot));
  return [h("div", { className: "scroll" }, element), controls(csvButton("matrix.csv", () => tableRows(element)))];
}

function matrixView({ dataset, subgroup, classes, mode }) {
  const indices = select({ dataset, subgroup }), codes = shownClasses(indices, classes), names = codes.map(className);
  const withClasses = (list) => (location.hash = changed({ classes: list.join("\n") }));
  const adder = h("select", { id: "add-class", onchange: (event) => withClasses([...names, event.target.value]) },
    h("option", {}, "…"), DATA.classes.filter((name) => !names.includes(name)).map((value) => h("option", { value }, value)));
  const hiders = names.map((name) => h("button", { "aria-label": `Hide ${name}`, onclick: () => withClasses(names.filter((other) => other !== name)) }, `${name} ×`));
  const modes = [["", "counts"], ["row", "shares of the true class"], ["column", "shares of the predicted class"], ["all", "shares of all"]];
  return [
    controls(choice("Show", "mode", modes), names.length < DATA.classes.length && h("label", {}, "Add a class ", adder), names.length > 1 && hiders),
    matrixTable(indices, codes, mode, (text, where) => link(text, where.truth && where.predicted ? "cell" : "images", where)),
    note("Open a cell for its samples and concepts."),
  ];
}

// The samples behind a cell that may be in the row or column "other".
export function selectCell(state) {
  const codes = state.beyond ? shownClasses([], state.classes) : [];
  return select(state).filter((i) => ["truth", "predicted"].every((side) => !state.beyond?.includes(side) || among(codes, DATA[side][i]) === OTHER));
}

addView("matrix", { title: "Confusion", place: "where", draw: matrixView, needsScores: true, fromCounts: true });
