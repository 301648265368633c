import { DATA, datasetOf, idOf, inSubgroup, placeOf, rowOf } from "../../report/explorer/data.js";
import { count, counted, h, note } from "../../report/explorer/dom.js";
import { tile } from "../../report/explorer/gallery.js";
import { addView } from "../../report/explorer/state.js";
import { table } from "../../report/explorer/tables.js";

// A dataset's own overlaps, or else those in which it is the other side.
function overlapsOf({ dataset, other }) {
  const overlaps = DATA.leakage ?? [];
  if (!dataset) return overlaps;
  const own = overlaps.filter((overlap) => overlap.dataset === dataset);
  if (!own.length) return overlaps.filter((overlap) => overlap.other === dataset);
  return own.filter((overlap) => !other || overlap.other === other);
}

const pairsOf = (overlap, { subgroup }) =>
  overlap.pairs.filter(([sample]) => inSubgroup(sample, subgroup));

function leakedSampleCell(sample) {
  if (sample === null) return "–";
  return [
    placeOf(sample),
    sample in DATA.names && `: ${DATA.names[sample]}`,
    sample in DATA.previews && h("div", { className: `tiles ${DATA.kind}` }, tile(sample)),
  ];
}

function leaksForDownload(pairs) {
  const cells = (sample) =>
    sample === null ? ["", "", ""] : [datasetOf(sample), rowOf(sample), DATA.names[sample]];
  return [
    ["dataset", "row", "source", "other", "other_row", "other_source", "shared", "id"],
    ...pairs.map(([sample, match, shared]) => [...cells(sample), ...cells(match), shared, idOf(sample)]),
  ];
}

function overlapSection(overlap, state) {
  const { dataset, other, total } = overlap;
  const pairs = pairsOf(overlap, state);
  const rows = pairs.map(([sample, match, shared]) => () => [
    leakedSampleCell(sample),
    leakedSampleCell(match),
    shared,
  ]);
  const header = ["Sample", "Its match", "Shared"];
  return [
    h("h4", {}, `${dataset} has ${counted(total, "sample")} with a match in ${other}`),
    pairs.length < total && note(`Listed here: ${count(pairs.length)}. leakage.csv has all.`),
    pairs.length > 0 &&
      table(`leakage ${dataset} ${other}`, header, rows, 24, () => leaksForDownload(pairs)),
  ];
}

function leakageView(state) {
  const sections = overlapsOf(state).map((overlap) => overlapSection(overlap, state));
  return sections.length ? sections : note("No overlap passes these filters.");
}

function noPairs() {
  const verdict = document.querySelector("#section-leakage + ul")?.textContent;
  return !DATA.leakage?.length && h("p", {}, verdict ?? "Leakage was not checked.");
}

addView("leakage", {
  title: "Leakage",
  place: "good",
  draw: leakageView,
  off: noPairs,
  filters: ["dataset", "subgroup", "other"],
  samples: (state) => overlapsOf(state).flatMap((each) => pairsOf(each, state).map(([i]) => i)),
  samplesAre: "samples with a match",
});
