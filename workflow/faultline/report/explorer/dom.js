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

// Numbers round as in the stages' sentences: from the tables' six digits, with a tie going to even.
function fixed(value, places, scale = 1) {
  const exact = scale * Number(value.toPrecision(6)), tie = Math.abs(exact * 2 ** (places + 1)) % 2 === 1;
  return (tie ? (2 * Math.round((exact * 10 ** places) / 2)) / 10 ** places : exact).toFixed(places);
}

export const count = (n) => n.toLocaleString("en");
export const counted = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;
export const percent = (share) => (Number.isFinite(share) ? `${fixed(share, 1, 100)}%` : "–");
export const decimal = (value) => (Number.isFinite(value) ? fixed(value, 2) : "–");
export const note = (...text) => h("p", { className: "quiet" }, text);
export const controls = (...items) => h("div", { className: "controls" }, items);
export const off = (what, yaml) => [h("p", {}, `${what} Add this to the audit, and run it again:`), h("pre", {}, yaml)];

export function download(name, type, text) {
  h("a", { href: URL.createObjectURL(new Blob([text], { type })), download: name }).click();
}
