// Tables, and their download as CSV.
import { DATA } from "./data.js";
import { controls, count, download, h } from "./dom.js";

const ROWS_PER_CLICK = 500;
const MAX_PHONE_COLUMNS = 3;
// The start of a text that a spreadsheet would run as a formula. Numbers are safe.
const FORMULA_START = /^(?![+-]?\d+(\.\d+)?%?$)(?=[=+\-@\t\r'])/;
const BYTE_ORDER_MARK = "\ufeff";

// A formula gets a leading quote, as in the result tables.
function csvCell(cell) {
  const text = String(cell ?? "").replace(FORMULA_START, "'");
  return `"${text.replaceAll('"', '""')}"`;
}

// `name` tells the file from the report's other downloads.
export function csvButton(name, getRows) {
  function onclick() {
    const lines = getRows().map((row) => row.map(csvCell).join(","));
    const words = `${DATA.audit} ${name}`.match(/[\p{L}\p{N}_]+/gu);
    download(`${words.join("-")}.csv`, "text/csv", `${BYTE_ORDER_MARK}${lines.join("\r\n")}\r\n`);
  }
  return h("button", { className: "csv", onclick }, "Download CSV");
}

// A count without its commas, and a percentage as a share. A dash is a blank.
function asNumber(text) {
  if (/^-?\d+\.\d%$/.test(text)) return Number((parseFloat(text) / 100).toFixed(3));
  if (/^\d{1,3}(,\d{3})+$/.test(text)) return text.replaceAll(",", "");
  return text === "–" ? "" : text;
}

// The first cell names its row, and so stays as it is.
export const withNumbers = ([name, ...texts]) => [name, ...texts.map(asNumber)];

// On a phone, a table of many columns shows each row as a list. Its cells then need their headings.
export function stackTables(root) {
  for (const element of root.querySelectorAll("table:not(.matrix):has(thead)")) {
    const headings = [...element.tHead.rows[0].cells].map((cell) => cell.textContent);
    element.classList.toggle("stacked", headings.length > MAX_PHONE_COLUMNS);
    for (const row of element.tBodies[0].rows) {
      for (const cell of row.cells) cell.dataset.heading = headings[cell.cellIndex];
    }
  }
}

// The texts of a table element.
export function tableRows(element) {
  return [...element.rows].map((row) => [...row.cells].map((cell) => cell.textContent));
}

// Each row is a function that gives its cells, so that a long table costs only what is shown.
// `getCsvRows` is for a download that differs from the table's text.
export function table(name, header, rows, initialRows = 50, getCsvRows = undefined) {
  const cellsOf = (row) => row().map((cell) => h("td", {}, cell));
  const textsOf = (row) => cellsOf(row).map((cell) => cell.textContent);
  const body = h("tbody");
  const headings = header.map((heading) => h("th", {}, heading));
  const frame = h("div", { className: "scroll" }, h("table", {}, h("thead", {}, h("tr", {}, headings)), body));
  const moreButton = h("button", { onclick: () => showMore(ROWS_PER_CLICK) });

  function showMore(nRows) {
    const start = body.children.length;
    body.append(...rows.slice(start, start + nRows).map((row) => h("tr", {}, cellsOf(row))));
    stackTables(frame);
    const nShown = body.children.length;
    moreButton.textContent = `Show more (${count(nShown)} of ${count(rows.length)} rows)`;
    moreButton.hidden = nShown === rows.length;
  }

  showMore(initialRows);
  getCsvRows ??= () => [header, ...rows.map(textsOf).map(withNumbers)];
  return [frame, controls(moreButton, csvButton(name, getCsvRows))];
}
