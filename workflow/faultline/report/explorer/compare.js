import { DATA, datasetOf, groupBy, isRight, select } from "./data.js";
import { h, off, percent, table } from "./dom.js";
import { gallery } from "./gallery.js";
import { link, tally } from "./state.js";

export function compareView({ dataset, subgroup }) {
  if (!DATA.rival) return off("No second model was named.", "compare: your_other_model");
  const [rival, said] = DATA.rival, indices = select({ dataset, subgroup }), rivalRight = (i) => said[i] === DATA.truth[i];
  const row = (name, own, where) => () => {
    const labelled = own.filter((i) => DATA.truth[i] >= 0), share = (test) => percent(labelled.filter(test).length / labelled.length);
    return [
      name, tally(own.length, where),
      link(share(isRight), "images", { ...where, outcome: "right" }), link(share(rivalRight), "images", { ...where, rival: "right" }),
      tally(labelled.filter((i) => isRight(i) && !rivalRight(i)).length, { ...where, outcome: "right", rival: "wrong" }),
      tally(labelled.filter((i) => !isRight(i) && rivalRight(i)).length, { ...where, outcome: "wrong", rival: "right" }),
    ];
  };
  const rows = [...groupBy(indices, datasetOf)].map(([name, own]) => row(name, own, { dataset: name }));
  for (const [attribute, [values, codes]] of subgroup ? [] : Object.entries(DATA.subgroups)) {
    for (const [code, own] of [...groupBy(indices, (i) => codes[i])].filter(([code]) => code >= 0).sort(([a], [b]) => a - b)) {
      rows.push(row(`${attribute}=${values[code]}`, own, { subgroup: `${attribute}=${values[code]}` }));
    }
  }
  return [
    table(["", "Samples", `Accuracy of ${DATA.model}`, `Accuracy of ${rival}`, `Only ${DATA.model} right`, `Only ${rival} right`], rows),
    h("h3", {}, "Where they disagree"), gallery(indices.filter((i) => said[i] !== DATA.predicted[i])),
  ];
}
