import { DATA, datasetOf, inSubgroup, placeOf, rowOf } from "../../report/explorer/data.js";
import { count, counted, h } from "../../report/explorer/dom.js";
import { tile } from "../../report/explorer/gallery.js";
import { addView } from "../../report/explorer/state.js";
import { table } from "../../report/explorer/tables.js";

// A pair passes the filters if either of its samples does.
function leaksOf({ dataset, subgroup }) {
  const passes = (sample) =>
    (!dataset || datasetOf(sample) === dataset) && inSubgroup(sample, subgroup);
  return (DATA.leakage?.pairs ?? []).filter(([sample, match]) => passes(sample) || passes(match));
}

function leakedSampleCell(sample) {
  return [
    placeOf(sample),
    sample in DATA.names && `: ${DATA.names[sample]}`,
    sample in DATA.previews && h("div", { className: `tiles ${DATA.kind}` }, tile(sample)),
  ];
}

function leaksForDownload(pairs) {
  const cells = (sample) => [datasetOf(sample), rowOf(sample), DATA.names[sample]];
  return [
    ["dataset", "row", "source", "other", "other_row", "other_source", "shared"],
    ...pairs.map(([sample, match, shared]) => [...cells(sample), ...cells(match), shared]),
  ];
}

function leakageView(state) {
  const pairs = leaksOf(state);
  const { total } = DATA.leakage;
  const listed = DATA.leakage.pairs.length;
  const rows = pairs.map(([sample, match, shared]) => () => [
    leakedSampleCell(sample),
    leakedSampleCell(match),
    shared,
  ]);
  return [
    h(
      "p",
      {},
      `${count(pairs.length)} of ${counted(listed, "pair")} pass the filters.`,
      total > listed && ` leakage.csv has all ${count(total)}.`,
    ),
    pairs.length > 0 &&
      table(["Sample", "Its match", "Shared"], rows, 24, () => leaksForDownload(pairs)),
  ];
}

function noPairs() {
  const verdict = document.querySelector("#section-leakage + ul")?.textContent;
  return !DATA.leakage?.pairs.length && h("p", {}, verdict ?? "Leakage was not checked.");
}

addView("leakage", {
  title: "Leakage",
  place: "good",
  draw: leakageView,
  off: noPairs,
  samples: (state) => [...new Set(leaksOf(state).flatMap(([sample, match]) => [sample, match]))],
  samplesAre: "samples, each beside its match",
});
