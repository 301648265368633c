import { CLASS, CONCEPTS, DATA, className, groupBy, select } from "../../../report/explorer/data.js";
import { count, note, table } from "../../../report/explorer/dom.js";
import { classChoice, outcomeChoice } from "../../../report/explorer/cell.js";
import { SCORES, annotatedAmong, bySimulation, noConcepts, quoted, scored } from "./scores.js";
import { addView, choice, controls, link } from "../../../report/explorer/state.js";

const LEAST_IMAGES = 3;

function conceptsView({ dataset, subgroup, outcome, predicted, rank }) {
  if (noConcepts()) return noConcepts();
  rank = Object.hasOwn(SCORES, rank) ? rank : "typicality";
  const images = annotatedAmong(select({ dataset, subgroup, outcome }));
  const sizes = groupBy(images, (i) => DATA.predicted[i]), wanted = CLASS.get(predicted), chosen = new Set(images);
  const verdicts = new Map(DATA.mechanisms.verdicts.map((row) => [`${row.class}\n${row.mechanism}`, row.verdict]));
  const mechanisms = [...[...CONCEPTS.keys()].map((name) => [name]), ...DATA.mechanisms.rules.map((rule) => rule.split(" & "))];
  const rows = mechanisms.flatMap((parts) => {
    const showing = [...(CONCEPTS.get(parts[0]) ?? [])].filter((i) => chosen.has(i) && parts.every((part) => CONCEPTS.get(part)?.has(i)));
    return showing.length < LEAST_IMAGES ? [] : [...groupBy(showing, (i) => DATA.predicted[i])]
      .filter(([code]) => !predicted || code === wanted)
      .map(([code, own]) => ({ parts, name: className(code), ...scored(images.length, showing.length, own.length, sizes.get(code).length) }));
  }).sort((a, b) => (b[rank] || 0) - (a[rank] || 0)).map((row) => () => {
    const mechanism = row.parts.join(" & "), query = row.parts.map(quoted).join(" AND ");
    return [
      mechanism, row.name, verdicts.get(`${row.name}\n${mechanism}`) ?? "",
      link(count(row.images), "query", { query, outcome }), link(count(row.both), "query", { query, outcome, predicted: row.name }),
      ...Object.entries(SCORES).map(([key, style]) => style(row[key])),
    ];
  });
  return [
    controls(classChoice("Predicted", "predicted"), outcomeChoice(), choice("Rank by", "rank", Object.keys(SCORES), "typicality")),
    note(`Concepts and rules in at least ${LEAST_IMAGES} of ${count(images.length)} annotated images. Only the verdicts are tested, on all annotated images.`),
    table(["Concept or rule", "Predicted", "Verdict", "Images", "In the class", ...Object.keys(SCORES)], rows), bySimulation(),
  ];
}

addView("concepts", "Concepts", conceptsView);
