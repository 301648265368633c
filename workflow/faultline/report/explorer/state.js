// The whole view lives in the address, so it can be bookmarked and shared.
import { DATA } from "./data.js";
import { count, h } from "./dom.js";

export function current() {
  const { candidate, ...state } = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  return candidate ? { ...state, dataset: candidate } : state; // as older links name it
}

const address = (state) => `#${new URLSearchParams(Object.entries(state).filter(([, value]) => value || value === 0))}`;

// The dataset, the subgroup and the finding being followed hold across views.
export function to(view, settings = {}) {
  const { dataset, subgroup, finding } = current();
  return address({ view, dataset, subgroup, finding, ...settings });
}

export const changed = (settings) => address({ ...current(), ...settings });
export const link = (text, view, settings) => h("a", { href: to(view, settings) }, text);
export const tally = (n, settings) => (n ? link(count(n), "images", settings) : "0");

export function choice(label, key, options, value = current()[key] ?? "") {
  const onchange = (event) => (location.hash = changed({ [key]: event.target.value }));
  const items = options.map((one) => [one].flat()), known = items.some(([own]) => own === value);
  const menu = h("select", { id: `choose-${key}`, onchange }, [...items, ...(known ? [] : [[value]])].map(([value, text]) => h("option", { value }, text ?? value)));
  menu.value = value;
  return h("label", {}, label, " ", menu);
}

// The explorer's views, by name. Each has a `title`, the `place` that holds it, and `draw(state)`, and may have:
//   filters      the keys of the state that narrow it. It gets no others of them
//   settle       fills in the state where a choice is needed, and `datasets` lists those that it can show
//   samples      the samples that a state leads to, for a finding to show in place, and what `samplesAre`
//   examples     or else the elements that it shows there
//   off          what to show in its place, if its stage did not run
//   needsScores  it needs predictions;  unlisted  only links lead to it;  live  it shows the notebook
//   fromCounts   it works with no record of any sample, so an anonymous report has it too
export const VIEWS = new Map(), LEFT_OUT = new Set();
export function addView(name, view) {
  if (DATA.anonymous && !view.fromCounts) LEFT_OUT.add(name);
  else VIEWS.set(name, { filters: ["dataset", "subgroup"], ...view });
}
