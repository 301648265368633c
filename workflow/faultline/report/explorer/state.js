// The whole state of the page lives in the address, so it can be bookmarked and shared.
import { DATA } from "./data.js";
import { count, h } from "./dom.js";

export const parseAddress = (hash) => Object.fromEntries(new URLSearchParams(hash.slice(1)));
export const current = () => parseAddress(location.hash);

function addressOf(state) {
  const entries = Object.entries(state).filter(([, value]) => value || value === 0);
  return `#${new URLSearchParams(entries)}`;
}

// The address of a view. The dataset, the subgroup and the finding being followed carry over.
export function to(view, settings = {}) {
  const { dataset, subgroup, finding } = current();
  return addressOf({ view, dataset, subgroup, finding, ...settings });
}

// The current address with these settings changed. A blank one is removed.
export const changed = (settings) => addressOf({ ...current(), ...settings });

export const link = (text, view, settings) => h("a", { href: to(view, settings) }, text);

// A number of samples, which leads to them.
export const countLink = (n, filters) => (n ? link(count(n), "images", filters) : "0");

// A menu that sets one key of the state. Each option is a value, or [value, text].
export function choice(label, key, options, selected = current()[key] ?? "") {
  const pairs = options.map((option) => [option].flat());
  if (!pairs.some(([value]) => value === selected)) pairs.push([selected]);
  const onchange = (event) => {
    location.hash = changed({ [key]: event.target.value });
  };
  const items = pairs.map(([value, text]) => h("option", { value }, text ?? value));
  const menu = h("select", { id: `choose-${key}`, onchange }, items);
  menu.value = selected;
  return h("label", {}, label, " ", menu);
}

// The explorer's views, by name. Each has:
//   title
//   place        the question whose part of the report holds it
//   draw(state)  its elements
// and may have:
//   filters      the keys of the state that narrow it. It is given no other filter
//   settle       gives defaults for the keys that it cannot do without
//   datasets     those that it can show
//   samples      the samples that a state leads to, for a finding to show in place
//   samplesAre   a plural noun for those
//   examples     in place of `samples`: the elements that a finding shows
//   off          what to show in its place, if its stage did not run
//   needsScores  it needs predictions
//   unlisted     it has no tab, and only links lead to it
//   live         it shows the notebook, and so is drawn again when that changes
//   fromCounts   it needs no record of any sample, so an anonymous report has it too
export const VIEWS = new Map();
export const WITHHELD_VIEWS = new Set(); // the names of those that an anonymous report lacks

export function addView(name, view) {
  if (DATA.anonymous && !view.fromCounts) WITHHELD_VIEWS.add(name);
  else VIEWS.set(name, { filters: ["dataset", "subgroup"], ...view });
}
