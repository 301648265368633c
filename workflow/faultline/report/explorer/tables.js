// Tables, and their download as CSV.
import { controls, count, download, h } from "./dom.js";

const ROWS_PER_CLICK = 500;
// The start of a text that a spreadsheet would run as a formula. Numbers are safe.
const FORMULA_START = /^(?![+-]?\d+(\.\d+)?%?$)(?=[=+\-@\t\r'])/;
const BYTE_ORDER_MARK = "\ufeff";

// A formula gets a leading quote, as in the result tables.
function csvCell(cell) {
  const text = String(cell ?? "").replace(FORMULA_START, "'");
  return `"${text.replaceAll('"', '""')}"`;
}

export function csvButton(fileName, getRows) {
  function onclick() {
    const lines = getRows().map((row) => row.map(csvCell).join(","));
    download(fileName, "text/csv", `${BYTE_ORDER_MARK}${lines.join("\r\n")}\r\n`);
  }
  return h("button", { className: "csv", onclick }, "Download CSV");
}

// The texts of a table element.
export function tableRows(element) {
  return [...element.rows].map((row) => [...row.cells].map((cell) => cell.textContent));
}

// Each row is a function that gives its cells, so that a long table costs only what is shown.
// `getCsvRows` is for a download that differs from the table's text.
export function table(header, rows, initialRows = 50, getCsvRows = undefined) {
  const cellsOf = (row) => row().map((cell) => h("td", {}, cell));
  const textsOf = (row) => cellsOf(row).map((cell) => cell.textContent);
  const body = h("tbody");
  const moreButton = h("button", { onclick: () => showMore(ROWS_PER_CLICK) });

  function showMore(nRows) {
    const start = body.children.length;
    body.append(...rows.slice(start, start + nRows).map((row) => h("tr", {}, cellsOf(row))));
    const nShown = body.children.length;
    moreButton.textContent = `Show more (${count(nShown)} of ${count(rows.length)} rows)`;
    moreButton.hidden = nShown === rows.length;
  }

  showMore(initialRows);
  getCsvRows ??= () => [header, ...rows.map(textsOf)];
  const headings = header.map((heading) => h("th", {}, heading));
  const element = h("table", {}, h("thead", {}, h("tr", {}, headings)), body);
  return [
    h("div", { className: "scroll" }, element),
    controls(moreButton, csvButton("table.csv", getCsvRows)),
  ];
}
