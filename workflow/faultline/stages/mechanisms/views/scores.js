// The scores of mechanisms/typicality.csv, for any choice of annotated images.
import { ANNOTATED, CONCEPTS, DATA, datasetOf } from "../../../report/explorer/data.js";
import { decimal, note, off, percent } from "../../../report/explorer/dom.js";

// How each score is formatted.
export const SCORES = {
  typicality: decimal,
  confidence: percent,
  coverage: percent,
  lift: decimal,
  support: percent,
  prevalence: percent,
};

export function associationScores(nImages, nWithConcept, nBoth, nInClass) {
  const marginals = nWithConcept * nInClass * (nImages - nWithConcept) * (nImages - nInClass);
  return {
    images: nWithConcept,
    both: nBoth,
    prevalence: nWithConcept / nImages,
    support: nBoth / nImages,
    confidence: nBoth / nWithConcept,
    coverage: nBoth / nInClass,
    lift: (nImages * nBoth) / (nWithConcept * nInClass),
    typicality: (nImages * nBoth - nWithConcept * nInClass) / Math.sqrt(marginals),
  };
}

export const scoreCells = (scores) =>
  Object.entries(SCORES).map(([name, format]) => format(scores[name]));

export const annotatedAmong = (indices) => indices.filter((i) => ANNOTATED.has(i));

// Each concept's scores for the images `inside`, against `outside`.
export function ranked(inside, outside) {
  const group = annotatedAmong(inside);
  const rest = annotatedAmong(outside);
  const rows = [...CONCEPTS].map(([name, showing]) => {
    const nInGroup = group.filter((i) => showing.has(i)).length;
    const nInRest = rest.filter((i) => showing.has(i)).length;
    const nImages = group.length + rest.length;
    const scores = associationScores(nImages, nInGroup + nInRest, nInGroup, group.length);
    return { name, other: nInRest / rest.length, ...scores };
  });
  return rows.filter((row) => row.images);
}

export const quoted = (name) => `"${name.replaceAll('"', '""')}"`;

// With each term as people typed it.
export const readable = (name) =>
  name.replace(/"((?:[^"]|"")+)"/g, (_, term) => term.replaceAll('""', '"'));

// An & within quotes is part of a name.
export const splitMechanism = (mechanism) =>
  (mechanism.match(/(?:"[^"]*"|[^&])+/g) ?? []).map((concept) => concept.trim());

export function noImagePassesNote() {
  const dataset = datasetOf(DATA.mechanisms.annotated[0]);
  return note(
    "No annotated image passes these filters. " +
      `The ${ANNOTATED.size} that are annotated are all from ${dataset}.`,
  );
}

// Who named the concepts, where that was not people alone.
export const whoNamed = () => DATA.mechanisms?.whoNamed && note(DATA.mechanisms.whoNamed);

// Why the views of concepts are off, if they are.
export function noConcepts() {
  if (ANNOTATED.size) return false;
  if (DATA.kind !== "image" && !DATA.mechanisms) {
    return note("Concepts need a model file that reads images.");
  }
  return off(
    "No image has been annotated, so there are no concepts.",
    "mechanisms: {budget: 30}\n# then: faultline annotate CONFIG",
  );
}
