import { DATA } from "../../report/explorer/data.js";
import { controls, h, off } from "../../report/explorer/dom.js";
import { gallery, tile } from "../../report/explorer/gallery.js";
import { addView, choice } from "../../report/explorer/state.js";

function sliceOf(state) {
  return DATA.slices.find((slice) => slice.number === state.slice) ?? DATA.slices[0];
}

function pairedErrors(pairs) {
  const tiles = (samples) =>
    h("div", { className: `tiles ${DATA.kind ?? "named"}` }, samples.map((sample) => tile(sample)));
  return [
    h("h4", {}, "Its most confident errors"),
    tiles(pairs.map(([error]) => error)),
    h("h4", {}, "For each, the most similar sample of its class that the model gets right"),
    tiles(pairs.map(([, similar]) => similar)),
  ];
}

function slicesView(state) {
  const { number, name, sentence, members, pairs } = sliceOf(state);
  const numbers = DATA.slices.map((slice) => slice.number);
  return [
    controls(choice("Slice", "slice", numbers, number)),
    h("p", {}, h("strong", {}, `${name}. `), sentence),
    pairs.length > 0 && pairedErrors(pairs),
    h("h4", {}, "All its members, the errors first"),
    gallery(members),
  ];
}

function noSlices() {
  if (!DATA.slices) return off("The search for slices was not run.", "slices: {}");
  return !DATA.slices.length && h("p", {}, "No weak slice was confirmed. “Not checked” names any dataset that could not be searched.");
}

addView("slices", {
  title: "Slices",
  place: "where",
  filters: [],
  draw: slicesView,
  off: noSlices,
  samples: (state) => sliceOf(state).members,
  samplesAre: "members",
});
