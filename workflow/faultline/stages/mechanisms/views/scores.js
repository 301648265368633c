// The scores of mechanisms/typicality.csv, for any choice of annotated images.
import { ANNOTATED, CONCEPTS, DATA, datasetOf } from "../../../report/explorer/data.js";
import { decimal, note, off, percent } from "../../../report/explorer/dom.js";

export const SCORES = {
  typicality: decimal, confidence: percent, coverage: percent, lift: decimal, support: percent, prevalence: percent,
};

// Of n images, a show the concept, c are in the class, and b are both.
export const scored = (n, a, b, c) => ({
  images: a, both: b, prevalence: a / n, support: b / n, confidence: b / a, coverage: b / c,
  lift: (n * b) / (a * c), typicality: (n * b - a * c) / Math.sqrt(a * c * (n - a) * (n - c)),
});

export const annotatedAmong = (indices) => indices.filter((i) => ANNOTATED.has(i));

// Each concept's scores for the images `inside`, against `outside`.
export function ranked(inside, outside) {
  const [own, rest] = [inside, outside].map(annotatedAmong);
  return [...CONCEPTS].map(([name, set]) => {
    const [b, other] = [own, rest].map((side) => side.filter((i) => set.has(i)).length);
    return { name, other: other / rest.length, ...scored(own.length + rest.length, b + other, b, own.length) };
  }).filter((row) => row.images);
}

export const quoted = (name) => `"${name.replaceAll('"', '""')}"`;
// With each term as people typed it.
export const readable = (name) => name.replace(/"((?:[^"]|"")+)"/g, (_, term) => term.replaceAll('""', '"'));
// A mechanism's concepts. An & within quotes is part of a name.
export const partsOf = (mechanism) => (mechanism.match(/(?:"[^"]*"|[^&])+/g) ?? []).map((part) => part.trim());
export const noneLeft = () => note(`No annotated image passes these filters. The ${ANNOTATED.size} that are annotated are all from ${datasetOf(DATA.mechanisms.annotated[0])}.`);
export const bySimulation = () => DATA.mechanisms?.simulated && note("Simulated workers named these concepts.");
export const noConcepts = () => !ANNOTATED.size && (DATA.kind !== "image" && !DATA.mechanisms ? note("Concepts need a model file that reads images.") : off(
  "No image has been annotated, so there are no concepts.", "mechanisms: {budget: 30}\n# then: faultline annotate CONFIG"));
