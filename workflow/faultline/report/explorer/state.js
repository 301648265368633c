// The whole view lives in the address, so it can be bookmarked and shared.
import { h, count } from "./dom.js";

export const current = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

const address = (state) => `#${new URLSearchParams(Object.entries(state).filter(([, value]) => value || value === 0))}`;

// Filters, and the finding being followed, hold across views.
export function to(view, settings = {}) {
  const { dataset, subgroup, finding } = current();
  return address({ view, dataset, subgroup, finding, ...settings });
}

export const changed = (settings) => address({ ...current(), ...settings });
export const link = (text, view, settings) => h("a", { href: to(view, settings) }, text);
export const tally = (n, settings) => (n ? link(count(n), "images", settings) : "0");

export function choice(label, key, options, fallback = "") {
  const onchange = (event) => (location.hash = changed({ [key]: event.target.value }));
  const items = options.map((one) => [one].flat()).map(([value, text]) => h("option", { value }, text ?? value));
  const menu = h("select", { id: `choose-${key}`, onchange }, items);
  menu.value = current()[key] ?? fallback;
  return h("label", {}, label, " ", menu);
}

export const controls = (...items) => h("div", { className: "controls" }, items);

// A stage's views, by name: a title, how it is drawn, and whether the filters apply.
export const STAGE_VIEWS = {};
export const addView = (name, title, draw, { filtered = true, needsScores = false } = {}) => (STAGE_VIEWS[name] = [title, draw, filtered, needsScores]);
