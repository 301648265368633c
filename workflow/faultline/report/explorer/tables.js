import { controls, count, download, h } from "./dom.js";

// A text that a spreadsheet would run as a formula gets a leading quote, as in the result tables.
const csvCell = (cell) => `"${String(cell ?? "").replace(/^(?![+-]?\d+(\.\d+)?%?$)(?=[=+\-@\t\r'])/, "'").replaceAll('"', '""')}"`;

export function csvButton(name, rows) {
  const text = () => `\ufeff${rows().map((row) => row.map(csvCell).join(",")).join("\r\n")}\r\n`;
  return h("button", { className: "csv", onclick: () => download(name, "text/csv", text()) }, "Download CSV");
}

export const tableRows = (element) => [...element.rows].map((row) => [...row.cells].map((cell) => cell.textContent));

// Each row is a function, so that a long table costs only what is shown. `plain` gives it as CSV.
export function table(header, rows, most = 50, plain = undefined) {
  const body = h("tbody"), more = h("button", { onclick: () => extend(500) });
  function extend(step) {
    const shown = body.children.length;
    body.append(...rows.slice(shown, shown + step).map((row) => h("tr", {}, row().map((cell) => h("td", {}, cell)))));
    more.textContent = `Show more (${count(body.children.length)} of ${count(rows.length)} rows)`;
    more.hidden = body.children.length === rows.length;
  }
  extend(most);
  plain ??= () => [header, ...rows.map((row) => row().map((cell) => h("td", {}, cell).textContent))];
  const head = h("thead", {}, h("tr", {}, header.map((cell) => h("th", {}, cell))));
  return [h("div", { className: "scroll" }, h("table", {}, head, body)), controls(more, csvButton("table.csv", plain))];
}
