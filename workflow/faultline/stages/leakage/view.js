import { DATA, datasetOf, inSubgroup, placeOf, rowOf } from "../../report/explorer/data.js";
import { count, counted, h, note } from "../../report/explorer/dom.js";
import { tile } from "../../report/explorer/gallery.js";
import { addView } from "../../report/explorer/state.js";
import { table } from "../../report/explorer/tables.js";

// A pair passes if either of its samples does.
const leaksOf = ({ dataset, subgroup }) => (DATA.leakage?.pairs ?? []).filter((pair) =>
  pair.slice(0, 2).some((i) => (!dataset || datasetOf(i) === dataset) && inSubgroup(i, subgroup)));

function leakageView(state) {
  const pairs = leaksOf(state), { total } = DATA.leakage, held = DATA.leakage.pairs.length;
  const side = (i) => [placeOf(i), i in DATA.names && `: ${DATA.names[i]}`, i in DATA.previews && h("div", { className: `tiles ${DATA.kind}` }, tile(i))];
  const plain = () => [
    ["dataset", "row", "source", "other", "other_row", "other_source", "shared"],
    ...pairs.map(([a, b, shared]) => [...[a, b].flatMap((i) => [datasetOf(i), rowOf(i), DATA.names[i]]), shared]),
  ];
  return [
    h("p", {}, `${count(pairs.length)} of ${counted(held, "pair")} pass the filters.`, total > held && ` leakage.csv has all ${count(total)}.`),
    pairs.length > 0 && table(["Sample", "Its match", "Shared"], pairs.map(([a, b, shared]) => () => [side(a), side(b), shared]), 24, plain),
  ];
}

function noPairs() {
  const verdict = document.querySelector("#section-leakage + ul")?.textContent ?? "Leakage was not checked.";
  return !DATA.leakage?.pairs.length && h("p", {}, verdict);
}

addView("leakage", {
  title: "Leakage", place: "good", draw: leakageView, off: noPairs,
  samples: (state) => [...new Set(leaksOf(state).flatMap((pair) => pair.slice(0, 2)))], samplesAre: "samples, each beside its match",
});
