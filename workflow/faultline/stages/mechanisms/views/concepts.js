// The view that ranks concepts and rules by how they go with each predicted class.
import { CLASS, CONCEPTS, DATA, className, groupBy, select } from "../../../report/explorer/data.js";
import { controls, count, note } from "../../../report/explorer/dom.js";
import { table } from "../../../report/explorer/tables.js";
import { SCORES, annotatedAmong, associationScores, whoNamed, noConcepts } from "./scores.js";
import { noImagePassesNote, quoted, readable, scoreCells, splitMechanism } from "./scores.js";
import { addView, choice, link } from "../../../report/explorer/state.js";

const MIN_IMAGES_OF_CONCEPT = 3;

// A row for each mechanism and predicted class, or only for the class `predicted`.
function scoreMechanisms(images, predicted) {
  const byPrediction = (indices) => groupBy(indices, (i) => DATA.predicted[i]);
  const imagesByClass = byPrediction(images);
  const selected = new Set(images);
  const singleConcepts = [...CONCEPTS.keys()].map((name) => [name]);
  const rows = [];
  for (const concepts of [...singleConcepts, ...DATA.mechanisms.rules.map(splitMechanism)]) {
    const showsAll = (i) => concepts.every((name) => CONCEPTS.get(name)?.has(i));
    const candidates = [...(CONCEPTS.get(concepts[0]) ?? [])];
    const showing = candidates.filter((i) => selected.has(i) && showsAll(i));
    if (showing.length < MIN_IMAGES_OF_CONCEPT) continue;
    for (const [code, both] of byPrediction(showing)) {
      if (predicted && code !== CLASS.get(predicted)) continue;
      const nInClass = imagesByClass.get(code).length;
      const scores = associationScores(images.length, showing.length, both.length, nInClass);
      rows.push({ concepts, predicted: className(code), ...scores });
    }
  }
  return rows;
}

function conceptsView({ dataset, subgroup, outcome, predicted, rank }) {
  const rankBy = Object.hasOwn(SCORES, rank) ? rank : "typicality";
  const images = annotatedAmong(select({ dataset, subgroup, outcome }));
  if (!images.length) return noImagePassesNote();
  const verdicts = new Map(
    DATA.mechanisms.verdicts.map((row) => [`${row.class}\n${row.mechanism}`, row.verdict]),
  );

  function cellsOf(row) {
    const mechanism = row.concepts.join(" & ");
    const query = row.concepts.map(quoted).join(" AND ");
    return [
      readable(mechanism),
      row.predicted,
      verdicts.get(`${row.predicted}\n${mechanism}`) ?? "",
      link(count(row.images), "query", { query, outcome }),
      link(count(row.both), "query", { query, outcome, predicted: row.predicted }),
      ...scoreCells(row),
    ];
  }

  const rows = scoreMechanisms(images, predicted);
  rows.sort((a, b) => (b[rankBy] || 0) - (a[rankBy] || 0));
  const headings = ["Concept or rule", "Predicted", "Verdict", "Images", "In the class"];
  return [
    controls(choice("Rank by", "rank", Object.keys(SCORES), rankBy)),
    note(
      `Concepts and rules in at least ${MIN_IMAGES_OF_CONCEPT} of ${count(images.length)} ` +
        "annotated images. Only the verdicts are tested, on all annotated images.",
    ),
    table("concepts", [...headings, ...Object.keys(SCORES)], rows.map((row) => () => cellsOf(row)), 25),
    whoNamed(),
  ];
}

addView("concepts", {
  title: "Concepts",
  place: "why",
  draw: conceptsView,
  filters: ["dataset", "subgroup", "predicted", "outcome"],
  off: noConcepts,
});
