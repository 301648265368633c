// Every filter in force is shown, on screen and in print, and can be cleared.
import { DATA, OUTCOMES, SUBGROUPS, UNSCORED } from "./data.js";
import { controls, h } from "./dom.js";
import { changed, choice } from "./state.js";

const ALL_DATASETS = new Set([...DATA.datasets, ...UNSCORED.map(({ dataset }) => dataset)]);
const ALL_SUBGROUPS = new Set([
  ...SUBGROUPS.keys(),
  ...UNSCORED.flatMap(({ subgroups }) => subgroups),
]);

// `beyond` names the sides of the confusion matrix on which a cell lies in "other".
function describeOtherClasses({ beyond, classes = "" }) {
  const sides = beyond.replace("truth", "true").replace(" ", " and ");
  return `${sides} class not ${classes.split("\n").join(", ")}`;
}

// A filter with `options` has a menu. The others are set by links, and `describe` words them.
const FILTERS = {
  dataset: { label: "Dataset", options: [...ALL_DATASETS] },
  subgroup: { label: "Subgroup", options: [...ALL_SUBGROUPS] },
  truth: { label: "True class", options: DATA.classes },
  predicted: { label: "Predicted", options: DATA.classes },
  outcome: { label: "Outcome", options: Object.keys(OUTCOMES) },
  rival: { label: DATA.compared?.model, describe: (state) => state.rival },
  other: { label: "Matched in", describe: (state) => state.other },
  mapped: { label: "Saliency map", describe: () => "yes" },
  bin: { label: "Likeliest class", describe: ({ bin }) => `${10 * bin} to ${10 * bin + 10}%` },
  beyond: { label: "Other classes", describe: describeOtherClasses },
};

// The state without the filters that this view does not have.
export function stateFor(view, state) {
  const applies = ([key]) => !(key in FILTERS) || view.filters.includes(key);
  return Object.fromEntries(Object.entries(state).filter(applies));
}

function describeFilter(key, state) {
  const { label, describe } = FILTERS[key];
  return `${label}: ${describe ? describe(state) : state[key]}`;
}

const addressWithout = (keys) => changed(Object.fromEntries(keys.map((key) => [key, ""])));

function optionsFor(view, key) {
  if (key === "dataset" && view.datasets) return view.datasets;
  if (key === "dataset" && view.needsScores) return DATA.datasets;
  return FILTERS[key].options;
}

function filterMenu(view, key, state) {
  const isRequired = view.settle?.({})[key];
  const options = optionsFor(view, key);
  return choice(
    FILTERS[key].label,
    key,
    isRequired ? options : [["", "all"], ...options],
    state[key] ?? "",
  );
}

function clearButton(key, state) {
  const description = describeFilter(key, state);
  const onclick = () => {
    location.hash = addressWithout([key]);
  };
  return h("button", { "aria-label": `Clear ${description}`, onclick }, `${description} ×`);
}

// `chosen` is the state in the address, and `settled` has the view's defaults filled in.
export function filterBar(view, chosen, settled) {
  const hasMenu = (key) => FILTERS[key].options && (FILTERS[key].options.length || settled[key]);
  const menus = view.filters.filter(hasMenu).map((key) => filterMenu(view, key, settled));
  if (!menus.length) return null;

  const inForce = view.filters.filter((key) => settled[key]);
  const buttons = inForce.filter((key) => !hasMenu(key)).map((key) => clearButton(key, settled));
  const clearAll = h("a", { id: "clear", href: addressWithout(view.filters) }, "Clear all filters");
  const isAnyChosen = view.filters.some((key) => chosen[key]);
  const description = inForce.map((key) => describeFilter(key, settled)).join("; ");
  return h(
    "div",
    { id: "filters", className: "filters" },
    controls(menus, buttons, isAnyChosen && clearAll),
    description && h("p", { className: "in-force" }, `Showing only ${description}.`),
  );
}
