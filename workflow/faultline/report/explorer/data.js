export const DATA = JSON.parse(document.querySelector("#data").textContent);
export const CLASS = new Map(DATA.classes.map((name, i) => [name, i]));
export const className = (i) => DATA.classes[i] ?? "(unlabelled)";
export const datasetOf = (i) => DATA.datasets[DATA.starts.findLastIndex((start) => start <= i)];
export const isRight = (i) => DATA.truth[i] === DATA.predicted[i];
export const isWrong = (i) => DATA.truth[i] >= 0 && !isRight(i);

// "attribute=value", and the samples' codes with that value's.
export const SUBGROUPS = new Map(Object.entries(DATA.subgroups).flatMap(([name, [values, codes]]) =>
  values.map((value, code) => [`${name}=${value}`, [codes, code]])));

export const ANNOTATED = new Set(DATA.mechanisms?.annotated);
export const CONCEPTS = new Map(DATA.mechanisms?.concepts.map(([name, own]) => [name, new Set(own)]));
export const conceptsOf = (i) => [...CONCEPTS].filter(([, own]) => own.has(i)).map(([name]) => name);

export function select({ dataset, subgroup, truth, predicted, outcome, mapped, rival }) {
  const place = DATA.datasets.indexOf(dataset);
  const [from, to] = dataset ? [DATA.starts[place], DATA.starts[place + 1]] : [0, DATA.truth.length];
  const [codes, code] = SUBGROUPS.get(subgroup) ?? [[], 0];
  const [t, p] = [CLASS.get(truth), CLASS.get(predicted)], found = [];
  for (let i = from; i < to; i++) {
    if (subgroup && codes[i] !== code) continue;
    if ((truth && DATA.truth[i] !== t) || (predicted && DATA.predicted[i] !== p)) continue;
    if (outcome && !(outcome === "unlabelled" ? DATA.truth[i] < 0 : (outcome === "right" ? isRight : isWrong)(i))) continue;
    if (mapped && !(i in DATA.maps)) continue;
    if (rival && (DATA.truth[i] < 0 || (DATA.rival?.[1][i] === DATA.truth[i]) !== (rival === "right"))) continue;
    found.push(i);
  }
  return found;
}

export function groupBy(indices, key) {
  const groups = new Map();
  for (const i of indices) (groups.get(key(i)) ?? groups.set(key(i), []).get(key(i))).push(i);
  return groups;
}
