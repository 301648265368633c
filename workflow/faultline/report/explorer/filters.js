// Every filter in force is shown, on screen and in print, and can be cleared.
import { DATA, OUTCOMES, SUBGROUPS } from "./data.js";
import { controls, h } from "./dom.js";
import { changed, choice } from "./state.js";

const ALL_SUBGROUPS = [...new Set([...SUBGROUPS.keys(), ...DATA.others.flatMap((one) => one[2])])];
const ALL_DATASETS = [...new Set([...DATA.datasets, ...DATA.others.map((one) => one[0])])];

// Its label, and the values to choose from or else how a value reads.
const FILTERS = {
  dataset: ["Dataset", ALL_DATASETS], subgroup: ["Subgroup", ALL_SUBGROUPS],
  truth: ["True class", DATA.classes], predicted: ["Predicted", DATA.classes], outcome: ["Outcome", Object.keys(OUTCOMES)],
  rival: [DATA.rival?.[0], ({ rival }) => rival], mapped: ["Saliency map", () => "yes"],
  beyond: ["Other classes", ({ beyond, classes = "" }) => `${beyond.replace("truth", "true").replace(" ", " and ")} class not ${classes.split("\n").join(", ")}`],
};

export const applied = (view, state) => Object.fromEntries(Object.entries(state).filter(([key]) => !(key in FILTERS) || view.filters.includes(key)));

// `settled` is the state with the view's own choices filled in.
export function filterBar(view, state, settled) {
  const menus = view.filters.filter((key) => Array.isArray(FILTERS[key][1]) && (FILTERS[key][1].length || settled[key])).map((key) => {
    const [label, values] = FILTERS[key], own = key === "dataset" && (view.datasets ?? (view.needsScores && DATA.datasets));
    const required = view.settle?.({})[key];
    return choice(label, key, [...(required ? [] : [["", "all"]]), ...(own || values)], settled[key] ?? "");
  });
  const inForce = view.filters.filter((key) => settled[key]);
  const said = (key) => `${FILTERS[key][0]}: ${Array.isArray(FILTERS[key][1]) ? settled[key] : FILTERS[key][1](settled)}`;
  const clear = (keys) => changed(Object.fromEntries(keys.map((key) => [key, ""])));
  const chips = inForce.filter((key) => !Array.isArray(FILTERS[key][1])).map((key) =>
    h("button", { "aria-label": `Clear ${said(key)}`, onclick: () => (location.hash = clear([key])) }, `${said(key)} ×`));
  const anyChosen = view.filters.some((key) => state[key]);
  return menus.length > 0 && h("div", { id: "filters", className: "filters" },
    controls(menus, chips, anyChosen && h("a", { id: "clear", href: clear(view.filters) }, "Clear all filters")),
    inForce.length > 0 && h("p", { className: "in-force" }, `Showing only ${inForce.map(said).join("; ")}.`));
}
