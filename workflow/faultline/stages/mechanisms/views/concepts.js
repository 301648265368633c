import { CLASS, CONCEPTS, DATA, className, groupBy, select } from "../../../report/explorer/data.js";
import { controls, count, note } from "../../../report/explorer/dom.js";
import { table } from "../../../report/explorer/tables.js";
import { SCORES, annotatedAmong, bySimulation, noConcepts, noneLeft, partsOf, quoted, readable, scored } from "./scores.js";
import { addView, choice, link } from "../../../report/explorer/state.js";

const LEAST_IMAGES = 3;

function conceptsView({ dataset, subgroup, outcome, predicted, rank }) {
  rank = Object.hasOwn(SCORES, rank) ? rank : "typicality";
  const images = annotatedAmong(select({ dataset, subgroup, outcome }));
  if (!images.length) return noneLeft();
  const sizes = groupBy(images, (i) => DATA.predicted[i]), wanted = CLASS.get(predicted), chosen = new Set(images);
  const verdicts = new Map(DATA.mechanisms.verdicts.map((row) => [`${row.class}\n${row.mechanism}`, row.verdict]));
  const mechanisms = [...[...CONCEPTS.keys()].map((name) => [name]), ...DATA.mechanisms.rules.map(partsOf)];
  const rows = mechanisms.flatMap((parts) => {
    const showing = [...(CONCEPTS.get(parts[0]) ?? [])].filter((i) => chosen.has(i) && parts.every((part) => CONCEPTS.get(part)?.has(i)));
    return showing.length < LEAST_IMAGES ? [] : [...groupBy(showing, (i) => DATA.predicted[i])]
      .filter(([code]) => !predicted || code === wanted)
      .map(([code, own]) => ({ parts, name: className(code), ...scored(images.length, showing.length, own.length, sizes.get(code).length) }));
  }).sort((a, b) => (b[rank] || 0) - (a[rank] || 0)).map((row) => () => {
    const mechanism = row.parts.join(" & "), query = row.parts.map(quoted).join(" AND ");
    return [
      readable(mechanism), row.name, verdicts.get(`${row.name}\n${mechanism}`) ?? "",
      link(count(row.images), "query", { query, outcome }), link(count(row.both), "query", { query, outcome, predicted: row.name }),
      ...Object.entries(SCORES).map(([key, style]) => style(row[key])),
    ];
  });
  return [
    controls(choice("Rank by", "rank", Object.keys(SCORES), rank)),
    note(`Concepts and rules in at least ${LEAST_IMAGES} of ${count(images.length)} annotated images. Only the verdicts are tested, on all annotated images.`),
    table(["Concept or rule", "Predicted", "Verdict", "Images", "In the class", ...Object.keys(SCORES)], rows, 25), bySimulation(),
  ];
}

addView("concepts", { title: "Concepts", place: "why", draw: conceptsView, filters: ["dataset", "subgroup", "predicted", "outcome"], off: noConcepts });
