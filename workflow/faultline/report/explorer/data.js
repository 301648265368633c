// The samples, as explorer_data.py writes them. A sample is known by its index `i`.

const MS_PER_DAY = 86_400_000;

export const DATA = JSON.parse(document.querySelector("#data").textContent);
DATA.project ??= location.pathname; // an anonymous report does not say which folder it was made in

// A class's code is its position in DATA.classes. A sample with no label has the code -1.
export const CLASS = new Map(DATA.classes.map((name, code) => [name, code]));
export const className = (code) => DATA.classes[code] ?? "(unlabelled)";

export const isLabelled = (i) => DATA.truth[i] >= 0;
export const isRight = (i) => isLabelled(i) && DATA.truth[i] === DATA.predicted[i];
export const isWrong = (i) => isLabelled(i) && !isRight(i);
export const isComparedRight = (i) =>
  isLabelled(i) && DATA.compared?.predicted[i] === DATA.truth[i];
export const OUTCOMES = {
  right: isRight,
  wrong: isWrong,
  labelled: isLabelled,
  unlabelled: (i) => !isLabelled(i),
};

// After the samples with predictions come some that have none.
export const UNSCORED = DATA.unscored.map(([dataset, row, subgroups]) => ({
  dataset,
  row,
  subgroups,
}));
const unscoredSample = (i) => UNSCORED[i - DATA.truth.length];
export const hasPrediction = (i) => i < DATA.truth.length;

export function datasetOf(i) {
  return (
    unscoredSample(i)?.dataset ?? DATA.datasets[DATA.starts.findLastIndex((start) => start <= i)]
  );
}

export const rowOf = (i) => unscoredSample(i)?.row ?? DATA.rows?.[i];
// Each is blank where the dataset has no such column.
export const idOf = (i) => DATA.ids?.[i] ?? "";
export const keyOf = (i) => DATA.keys?.[i] ?? "";
export function dateOf(i) {
  const days = DATA.days?.[i];
  return Number.isInteger(days) ? new Date(days * MS_PER_DAY).toISOString().slice(0, 10) : "";
}
export const placeOf = (i) => `${datasetOf(i)}, row ${rowOf(i)}`;

// `names` are an attribute's subgroups, as "attribute=value". `codes` has each sample's position
// among them, or -1.
const ATTRIBUTES = Object.entries(DATA.subgroups).map(([attribute, [values, codes]]) => ({
  names: values.map((value) => `${attribute}=${value}`),
  codes,
}));

// By a subgroup's name, the test of whether a scored sample is in it.
export const SUBGROUPS = new Map();
for (const { names, codes } of ATTRIBUTES) {
  names.forEach((name, code) => SUBGROUPS.set(name, (i) => codes[i] === code));
}

export function subgroupsOf(i) {
  const unscored = unscoredSample(i);
  if (unscored) return unscored.subgroups;
  return ATTRIBUTES.filter(({ codes }) => codes[i] >= 0).map(({ names, codes }) => names[codes[i]]);
}

// A subgroup itself, or the two whose intersection this names. A value may have an ampersand too.
function partsOf(name) {
  const pieces = SUBGROUPS.has(name) ? [] : name.split(" & ");
  for (let at = 1; at < pieces.length; at++) {
    const parts = [pieces.slice(0, at).join(" & "), pieces.slice(at).join(" & ")];
    if (parts.every((part) => SUBGROUPS.has(part))) return parts;
  }
  return [name];
}

export const inSubgroup = (i, subgroup) =>
  !subgroup || partsOf(subgroup).every((part) => subgroupsOf(i).includes(part));

// The samples that were annotated, and by each concept those that show it.
export const ANNOTATED = new Set(DATA.mechanisms?.annotated);
export const CONCEPTS = new Map(
  DATA.mechanisms?.concepts.map(([name, indices]) => [name, new Set(indices)]),
);
export const conceptsOf = (i) => [...CONCEPTS.keys()].filter((name) => CONCEPTS.get(name).has(i));

// The scored samples that pass a link's filters. `rival` is whether the compared model is "right"
// or "wrong", and `mapped` asks for a saliency map. `bin` is one of confidence. An unknown value
// selects nothing.
export function select({ dataset, subgroup, truth, predicted, outcome, mapped, rival, bin }) {
  const memberships = subgroup ? partsOf(subgroup).map((part) => SUBGROUPS.get(part)) : [];
  if (memberships.includes(undefined)) return [];
  if (outcome && !Object.hasOwn(OUTCOMES, outcome)) return [];
  const position = DATA.datasets.indexOf(dataset);
  const start = dataset ? DATA.starts[position] : 0;
  const end = dataset ? DATA.starts[position + 1] : DATA.truth.length;
  const trueCode = CLASS.get(truth);
  const predictedCode = CLASS.get(predicted);
  const indices = [];
  for (let i = start; i < end; i++) {
    if (!memberships.every((isMember) => isMember(i))) continue;
    if (truth && DATA.truth[i] !== trueCode) continue;
    if (predicted && DATA.predicted[i] !== predictedCode) continue;
    if (outcome && !OUTCOMES[outcome](i)) continue;
    if (mapped && !(i in DATA.maps)) continue;
    if (bin && DATA.performance?.bins[i] !== bin) continue;
    if (rival && !(isLabelled(i) && isComparedRight(i) === (rival === "right"))) continue;
    indices.push(i);
  }
  return indices;
}

// The share of `whole` that `part` makes up, by the samples' weights if they have any.
// An anonymous report withholds the weights, and so shows no shares here.
export function shareOf(part, whole) {
  if (DATA.weighted && !DATA.weights) return NaN;
  const total = (indices = []) =>
    DATA.weights ? indices.reduce((sum, i) => sum + DATA.weights[i], 0) : indices.length;
  return total(part) / total(whole);
}

export function groupBy(items, groupOf) {
  const groups = new Map();
  for (const item of items) {
    const key = groupOf(item);
    if (groups.has(key)) groups.get(key).push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

// Each subgroup that occurs among these samples, as [name, indices].
export function bySubgroup(indices) {
  return ATTRIBUTES.flatMap(({ names, codes }) => {
    const byCode = groupBy(indices, (i) => codes[i]);
    return names.map((name, code) => [name, byCode.get(code)]).filter(([, members]) => members);
  });
}
