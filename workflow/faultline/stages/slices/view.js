import { DATA } from "../../report/explorer/data.js";
import { controls, h, off } from "../../report/explorer/dom.js";
import { gallery, tile } from "../../report/explorer/gallery.js";
import { addView, choice } from "../../report/explorer/state.js";

const sliceOf = ({ slice }) => DATA.slices.find((one) => one.number === slice) ?? DATA.slices[0];

function slicesView(state) {
  const { number, name, sentence, members, pairs } = sliceOf(state);
  const side = (k) => h("div", { className: `tiles ${DATA.kind ?? "named"}` }, pairs.map((pair) => tile(pair[k])));
  return [
    controls(choice("Slice", "slice", DATA.slices.map((one) => one.number), number)),
    h("p", {}, h("strong", {}, `${name}. `), sentence),
    pairs.length > 0 && [
      h("h4", {}, "Its most confident errors"), side(0),
      h("h4", {}, "For each, the most similar sample of its class that the model gets right"), side(1),
    ],
    h("h4", {}, "All its members, the errors first"), gallery(members),
  ];
}

function noSlices() {
  if (!DATA.slices) return off("The search for slices was not run.", "slices: {}");
  return !DATA.slices.length && h("p", {}, "No weak slice was confirmed.");
}

addView("slices", {
  title: "Slices", place: "where", filters: [], draw: slicesView, off: noSlices,
  samples: (state) => sliceOf(state).members, samplesAre: "members",
});
