import { beforeAndAfter, titledCard } from "../../report/explorer/cards.js";
import { DATA } from "../../report/explorer/data.js";
import { controls, count, counted, h } from "../../report/explorer/dom.js";
import { gallery } from "../../report/explorer/gallery.js";
import { addView, choice } from "../../report/explorer/state.js";

const SETS = DATA.robustness ?? []; // those in which some sample turned wrong

const leadingSet = () => SETS.find(({ examples }) => examples.length) ?? SETS[0]; // a finding's

function setsOf({ perturbation }) {
  const named = SETS.filter((set) => set.perturbation === perturbation);
  return named.length ? named : setsOf(leadingSet());
}

const setOf = (state) =>
  setsOf(state).find(({ severity }) => severity === state.severity) ?? setsOf(state)[0];

function perturbationsView(state) {
  const { perturbation, severity, n, samples, examples } = setOf(state);
  const names = [...new Set(SETS.map((set) => set.perturbation))];
  const severities = setsOf(state).map((set) => set.severity);
  return [
    controls(
      choice("Perturbation", "perturbation", names, perturbation),
      choice("Severity", "severity", severities, severity),
    ),
    h("p", {}, `It turns ${count(samples.length)} of ${counted(n, "sample")} from right to wrong.`),
    examples.map(titledCard),
    h("h4", {}, "Those samples, as they were before it"),
    gallery(samples, 24),
  ];
}

if (SETS.length) {
  addView("perturbations", {
    title: "Perturbations",
    place: "where",
    filters: [],
    draw: perturbationsView,
    examples: (state) => setOf(state).examples.slice(0, 1).map(beforeAndAfter),
  });
}
