import { DATA, inSubgroup } from "../../report/explorer/data.js";
import { controls, count, h, note, off, percent } from "../../report/explorer/dom.js";
import { gallery } from "../../report/explorer/gallery.js";
import { addView, changed, link } from "../../report/explorer/state.js";
import { table } from "../../report/explorer/tables.js";

const SIDES = ["left", "top", "right", "bottom"];

// The brush is four percentages of the map. It is redrawn in place, so that typing is not disturbed.
function embeddingMap(all, subgroup, brush) {
  const scale = [0, 1].map((axis) => {
    const values = all.map((point) => point[axis]), low = Math.min(...values), span = Math.max(...values) - low || 1;
    return (point) => 3 + 94 * (axis ? 1 - (point[axis] - low) / span : (point[axis] - low) / span);
  });
  const points = all.filter((point) => inSubgroup(point[3], subgroup)).map((point) => [scale[0](point), scale[1](point), point[2], point[3]]);
  const canvas = h("canvas", { id: "map", width: 900, height: 500, "aria-label": "The embeddings on two principal components" });
  const pen = canvas.getContext("2d");
  function draw([left, top, right, bottom] = []) {
    pen.clearRect(0, 0, 900, 500);
    for (const [x, y, isNew] of points) {
      pen.fillStyle = isNew ? "rgb(230 159 0 / .8)" : "rgb(0 114 178 / .55)";
      pen.beginPath();
      isNew ? pen.rect(9 * x - 3, 5 * y - 3, 6, 6) : pen.arc(9 * x, 5 * y, 3.2, 0, 7);
      pen.fill();
    }
    Object.assign(pen, { lineWidth: 2 }).strokeRect(9 * left, 5 * top, 9 * (right - left), 5 * (bottom - top));
  }
  const at = (event) => [event.offsetX / canvas.clientWidth, event.offsetY / canvas.clientHeight].map((v) => Math.round(100 * v));
  canvas.onpointerdown = (down) => {
    canvas.setPointerCapture(down.pointerId);
    const start = at(down), boxTo = (event) => [Math.min, Math.max].flatMap((pick) => at(event).map((v, axis) => pick(v, start[axis])));
    canvas.onpointermove = (move) => draw(boxTo(move));
    canvas.onpointerup = (up) => {
      canvas.onpointermove = null;
      choose(boxTo(up)[0] < boxTo(up)[2] ? boxTo(up) : undefined);
    };
  };
  const typed = () => fields.map(({ value, placeholder }) => Math.min(Math.max(Number(value || placeholder), 0), 100));
  const fields = SIDES.map((side, k) => h("input", {
    id: `brush-${side}`, type: "number", min: 0, max: 100, step: 5, placeholder: k < 2 ? 0 : 100,
    onfocus: ({ target }) => target.select(), onchange: () => choose(typed()), // typing replaces the number
  }));
  const brushed = h("div", { className: "halves", id: "brushed" }), clear = h("button", { onclick: () => choose() }, "Clear the area");
  function show(box) {
    draw(box);
    fields.forEach((field, k) => (field.value = box?.[k] ?? ""));
    clear.hidden = !box;
    brushed.replaceChildren(...(box ? [false, true] : []).map((isNew) => {
      const own = points.filter(([x, y, side]) => side === isNew && x >= box[0] && y >= box[1] && x <= box[2] && y <= box[3]);
      return h("section", {}, h("h3", {}, `${count(own.length)} of the ${isNew ? "candidate" : "reference"} in this area`), gallery(own.map((point) => point[3]), 12));
    }));
  }
  function choose(box) {
    history.replaceState(history.state, "", changed({ brush: box?.join(",") }));
    show(box);
  }
  show(brush?.split(",").map(Number));
  return [
    note("Blue dots are the reference and orange squares the candidate, up to 1,000 of each. Drag over some to see them."),
    canvas, controls("Or give the area, in % of the map:", fields.map((field, k) => h("label", {}, SIDES[k], " ", field)), clear), brushed,
  ];
}

const CANDIDATES = Object.keys(DATA.shift ?? {});
const mostShifted = () => CANDIDATES.reduce((a, b) => ((DATA.shift[b].size ?? -1) > (DATA.shift[a].size ?? -1) ? b : a));
const strangest = ({ dataset, subgroup }) => DATA.shift?.[dataset]?.samples.filter((i) => inSubgroup(i, subgroup)).slice(0, 100) ?? [];

function shiftView({ dataset, subgroup, brush }) {
  const { verdict, size, points, subgroups } = DATA.shift[dataset], shifted = size !== null;
  const own = subgroups.filter((row) => !subgroup || row.subgroup === subgroup);
  const rows = (shifted ? own.toSorted((a, b) => b.shift_share - a.shift_share) : own).map((row) => () => {
    const share = percent(row.candidate_share), there = DATA.datasets.includes(dataset) ? link(share, "images", { dataset, subgroup: row.subgroup }) : share;
    return [row.subgroup, percent(row.reference_share), there, ...(shifted ? [percent(row.shift_share)] : [])];
  });
  const header = ["Subgroup", "Share of the reference", `Share of ${dataset}`, ...(shifted ? ["Share of the shift"] : [])];
  return [
    h("p", { id: "shift-verdict" }, verdict), embeddingMap(points, subgroup, brush),
    shifted && [h("h3", {}, "The samples that add most to the shift"), gallery(strangest({ dataset, subgroup }), 24)],
    rows.length > 0 && [h("h3", {}, "By subgroup"), table(header, rows), shifted && note("A share below zero pulls the sets together.")],
  ];
}

addView("shift", {
  title: "Shift", place: "new", draw: shiftView, filters: ["dataset", "subgroup"], datasets: CANDIDATES,
  settle: ({ dataset }) => (DATA.shift ? { dataset: CANDIDATES.includes(dataset) ? dataset : mostShifted() } : {}),
  samples: strangest, samplesAre: "that add most to the shift",
  off: () => !DATA.shift && off("No shift test was run.", "candidates: [your_new_dataset]\nshift: {}"),
});
