// Users' text only ever goes in as text, never as HTML.

export function h(tag, properties, ...children) {
  const element = document.createElement(tag);
  for (const [key, value] of Object.entries(properties ?? {})) {
    if (key.includes("-")) element.setAttribute(key, value);
    else element[key] = value;
  }
  element.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export const count = (n) => n.toLocaleString("en");
export const percent = (share) => (Number.isFinite(share) ? `${(100 * share).toFixed(1)}%` : "–");
export const decimal = (value) => (Number.isFinite(value) ? value.toFixed(2) : "–");
export const note = (...text) => h("p", { className: "quiet" }, text);

export function table(header, rows, most = 50) {
  const body = h("tbody"), more = h("button", { onclick: () => extend(500) });
  function extend(step) {
    const shown = body.children.length;
    body.append(...rows.slice(shown, shown + step).map((row) => h("tr", {}, row().map((cell) => h("td", {}, cell)))));
    more.textContent = `Show more (${count(body.children.length)} of ${count(rows.length)} rows)`;
    more.hidden = body.children.length === rows.length;
  }
  extend(most);
  const head = h("thead", {}, h("tr", {}, header.map((cell) => h("th", {}, cell))));
  return [h("div", { className: "scroll wide", tabIndex: 0 }, h("table", {}, head, body)), more];
}

export const off = (what, yaml) => [h("p", {}, `${what} Add this to the audit, and run it again:`), h("pre", {}, yaml)];
