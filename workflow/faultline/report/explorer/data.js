export const DATA = JSON.parse(document.querySelector("#data").textContent);
DATA.project ??= location.pathname; // an anonymous report does not say which folder it was made in
export const CLASS = new Map(DATA.classes.map((name, i) => [name, i]));
export const className = (i) => DATA.classes[i] ?? "(unlabelled)";
export const isLabelled = (i) => DATA.truth[i] >= 0;
export const isRight = (i) => isLabelled(i) && DATA.truth[i] === DATA.predicted[i];
export const isWrong = (i) => isLabelled(i) && !isRight(i);

// After the samples with predictions come some that have none: [dataset, row, subgroups].
const otherSample = (i) => DATA.others[i - DATA.truth.length];
export const hasPrediction = (i) => i < DATA.truth.length;
export const datasetOf = (i) => otherSample(i)?.[0] ?? DATA.datasets[DATA.starts.findLastIndex((start) => start <= i)];
export const rowOf = (i) => otherSample(i)?.[1] ?? DATA.rows?.[i];
export const placeOf = (i) => `${datasetOf(i)}, row ${rowOf(i)}`;
export const subgroupsOf = (i) => otherSample(i)?.[2]
  ?? Object.entries(DATA.subgroups).filter(([, [, codes]]) => codes[i] >= 0).map(([name, [values, codes]]) => `${name}=${values[codes[i]]}`);
export const inSubgroup = (i, subgroup) => !subgroup || subgroupsOf(i).includes(subgroup);

// "attribute=value", and the samples' codes with that value's.
export const SUBGROUPS = new Map(Object.entries(DATA.subgroups).flatMap(([name, [values, codes]]) =>
  values.map((value, code) => [`${name}=${value}`, [codes, code]])));

export const ANNOTATED = new Set(DATA.mechanisms?.annotated);
export const CONCEPTS = new Map(DATA.mechanisms?.concepts.map(([name, own]) => [name, new Set(own)]));
export const conceptsOf = (i) => [...CONCEPTS].filter(([, own]) => own.has(i)).map(([name]) => name);

export const OUTCOMES = { right: isRight, wrong: isWrong, labelled: isLabelled, unlabelled: (i) => !isLabelled(i) };
export const rivalRight = (i) => isLabelled(i) && DATA.rival?.[1][i] === DATA.truth[i];

export function select({ dataset, subgroup, truth, predicted, outcome, mapped, rival }) {
  const place = DATA.datasets.indexOf(dataset);
  const [from, to] = dataset ? [DATA.starts[place], DATA.starts[place + 1]] : [0, DATA.truth.length];
  const [codes, code] = SUBGROUPS.get(subgroup) ?? [[], 0];
  const [t, p] = [CLASS.get(truth), CLASS.get(predicted)], found = [];
  for (let i = from; i < to; i++) {
    if (subgroup && codes[i] !== code) continue;
    if ((truth && DATA.truth[i] !== t) || (predicted && DATA.predicted[i] !== p)) continue;
    if (outcome && !(Object.hasOwn(OUTCOMES, outcome) && OUTCOMES[outcome](i))) continue;
    if (mapped && !(i in DATA.maps)) continue;
    if (rival && !(isLabelled(i) && rivalRight(i) === (rival === "right"))) continue;
    found.push(i);
  }
  return found;
}

export function groupBy(indices, key) {
  const groups = new Map();
  for (const i of indices) (groups.get(key(i)) ?? groups.set(key(i), []).get(key(i))).push(i);
  return groups;
}

// Each subgroup among these samples, with its own.
export const bySubgroup = (indices) => Object.entries(DATA.subgroups).flatMap(([attribute, [values, codes]]) =>
  [...groupBy(indices, (i) => codes[i])].filter(([code]) => code >= 0).sort(([a], [b]) => a - b).map(([code, own]) => [`${attribute}=${values[code]}`, own]));
