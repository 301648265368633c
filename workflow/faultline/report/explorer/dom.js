// Builds elements and writes numbers. Users' text only ever goes in as text, never as HTML.

// A key with a hyphen is an attribute. Children may be nested lists, and false ones are left out.
export function h(tag, properties, ...children) {
  const element = document.createElement(tag);
  for (const [key, value] of Object.entries(properties ?? {})) {
    if (key.includes("-")) element.setAttribute(key, value);
    else element[key] = value;
  }
  element.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

// Rounds as Python does in the stages' sentences: from the tables' six digits, with ties to even.
function toFixed(value, places, scale = 1) {
  const scaled = scale * Number(value.toPrecision(6));
  const isTie = Math.abs(scaled * 2 ** (places + 1)) % 2 === 1;
  if (!isTie) return scaled.toFixed(places);
  const nearestEven = 2 * Math.round((scaled * 10 ** places) / 2);
  return (nearestEven / 10 ** places).toFixed(places);
}

export const count = (n) => n.toLocaleString("en");
export const counted = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;
export const percent = (share) => (Number.isFinite(share) ? `${toFixed(share, 1, 100)}%` : "–");
export const decimal = (value) => (Number.isFinite(value) ? toFixed(value, 2) : "–");

export const note = (...text) => h("p", { className: "quiet" }, text);
export const controls = (...items) => h("div", { className: "controls" }, items);

// Stands for a view whose stage is off, and says how to turn it on.
export function off(reason, yaml) {
  return [h("p", {}, `${reason} Add this to the audit, and run it again:`), h("pre", {}, yaml)];
}

export function download(fileName, type, text) {
  const href = URL.createObjectURL(new Blob([text], { type }));
  h("a", { href, download: fileName }).click();
}
