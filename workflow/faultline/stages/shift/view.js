import { DATA, inSubgroup } from "../../report/explorer/data.js";
import { controls, count, h, note, off, percent } from "../../report/explorer/dom.js";
import { gallery } from "../../report/explorer/gallery.js";
import { addView, changed, link } from "../../report/explorer/state.js";
import { table } from "../../report/explorer/tables.js";

const SIDES = ["left", "top", "right", "bottom"];
const MAP_WIDTH = 900;
const MAP_HEIGHT = 500;
const CANDIDATES = Object.keys(DATA.shift ?? {});

// Positions on the map are percentages from its top left corner. A box has one for each of SIDES.
function placeOnMap(rows) {
  const scale = (values) => {
    const low = Math.min(...values);
    const span = Math.max(...values) - low || 1;
    return (value) => (value - low) / span;
  };
  const scaleX = scale(rows.map(([x]) => x));
  const scaleY = scale(rows.map(([, y]) => y));
  return rows.map(([x, y, isCandidate, index]) => ({
    x: 3 + 94 * scaleX(x),
    y: 3 + 94 * (1 - scaleY(y)),
    isCandidate,
    index,
  }));
}

function drawEmbeddings(canvas, points, box) {
  const context = canvas.getContext("2d");
  const unitX = MAP_WIDTH / 100;
  const unitY = MAP_HEIGHT / 100;
  context.clearRect(0, 0, MAP_WIDTH, MAP_HEIGHT);
  for (const { x, y, isCandidate } of points) {
    context.beginPath();
    if (isCandidate) {
      context.fillStyle = "rgb(230 159 0 / .8)";
      context.rect(unitX * x - 3, unitY * y - 3, 6, 6);
    } else {
      context.fillStyle = "rgb(0 114 178 / .55)";
      context.arc(unitX * x, unitY * y, 3.2, 0, 2 * Math.PI);
    }
    context.fill();
  }
  if (box) {
    const [left, top, right, bottom] = box;
    context.lineWidth = 2;
    context.strokeRect(unitX * left, unitY * top, unitX * (right - left), unitY * (bottom - top));
  }
}

function listenForBrush(canvas, onMove, onDrop) {
  const positionOf = (event) => [
    Math.round(100 * (event.offsetX / canvas.clientWidth)),
    Math.round(100 * (event.offsetY / canvas.clientHeight)),
  ];
  canvas.onpointerdown = (down) => {
    canvas.setPointerCapture(down.pointerId);
    const [startX, startY] = positionOf(down);
    const boxTo = (event) => {
      const [x, y] = positionOf(event);
      return [Math.min(x, startX), Math.min(y, startY), Math.max(x, startX), Math.max(y, startY)];
    };
    canvas.onpointermove = (move) => onMove(boxTo(move));
    canvas.onpointerup = (up) => {
      canvas.onpointermove = null;
      const box = boxTo(up);
      const [left, , right] = box;
      onDrop(left < right ? box : undefined);
    };
  };
}

function brushFields(onChange) {
  const percentIn = ({ value, placeholder }) =>
    Math.min(Math.max(Number(value || placeholder), 0), 100);
  const fields = SIDES.map((side) =>
    h("input", {
      id: `brush-${side}`,
      type: "number",
      min: 0,
      max: 100,
      step: 5,
      placeholder: side === "left" || side === "top" ? 0 : 100,
      onfocus: ({ target }) => target.select(), // so that typing replaces the number
      onchange: () => onChange(fields.map(percentIn)),
    }),
  );
  return fields;
}

function galleriesWithin(points, [left, top, right, bottom]) {
  const inside = points.filter(({ x, y }) => x >= left && y >= top && x <= right && y <= bottom);
  return ["reference", "candidate"].map((side) => {
    const indices = inside
      .filter((point) => point.isCandidate === (side === "candidate"))
      .map((point) => point.index);
    const title = `${count(indices.length)} of the ${side} in this area`;
    return h("section", {}, h("h3", {}, title), gallery(indices, 12));
  });
}

// The box is redrawn in place, so that typing is not disturbed.
function embeddingMap(rows, subgroup, brush) {
  const points = placeOnMap(rows).filter((point) => inSubgroup(point.index, subgroup));
  const canvas = h("canvas", {
    id: "map",
    width: MAP_WIDTH,
    height: MAP_HEIGHT,
    "aria-label": "The embeddings on two principal components",
  });
  const fields = brushFields(choose);
  const galleries = h("div", { className: "halves", id: "brushed" });
  const clearButton = h("button", { onclick: () => choose() }, "Clear the area");

  function show(box) {
    drawEmbeddings(canvas, points, box);
    fields.forEach((field, side) => {
      field.value = box?.[side] ?? "";
    });
    clearButton.hidden = !box;
    galleries.replaceChildren(...(box ? galleriesWithin(points, box) : []));
  }

  function choose(box) {
    history.replaceState(history.state, "", changed({ brush: box?.join(",") }));
    show(box);
  }

  listenForBrush(canvas, (box) => drawEmbeddings(canvas, points, box), choose);
  show(brush?.split(",").map(Number));
  const labels = fields.map((field, side) => h("label", {}, SIDES[side], " ", field));
  return [
    note(
      "Blue dots are the reference and orange squares the candidate, up to 1,000 of each. " +
        "Drag over some to see them.",
    ),
    canvas,
    controls("Or give the area, in % of the map:", labels, clearButton),
    galleries,
  ];
}

function mostShifted() {
  const sizeOf = (name) => DATA.shift[name].size ?? -1;
  return CANDIDATES.reduce((most, name) => (sizeOf(name) > sizeOf(most) ? name : most));
}

function topContributors({ dataset, subgroup }) {
  const samples = DATA.shift?.[dataset]?.samples ?? [];
  return samples.filter((index) => inSubgroup(index, subgroup)).slice(0, 100);
}

function subgroupShares(dataset, subgroup, isShifted) {
  const rows = DATA.shift[dataset].subgroups.filter(
    (row) => !subgroup || row.subgroup === subgroup,
  );
  if (rows.length === 0) return false;
  const header = ["Subgroup", "Share of the reference", `Share of ${dataset}`];
  if (isShifted) {
    header.push("Share of the shift");
    rows.sort((a, b) => b.shift_share - a.shift_share);
  }
  const cellsOf = (row) => {
    let share = percent(row.candidate_share);
    if (DATA.datasets.includes(dataset)) {
      share = link(share, "images", { dataset, subgroup: row.subgroup });
    }
    const cells = [row.subgroup, percent(row.reference_share), share];
    return isShifted ? [...cells, percent(row.shift_share)] : cells;
  };
  const lazyRows = rows.map((row) => () => cellsOf(row));
  return [
    h("h3", {}, "By subgroup"),
    table("shift by subgroup", header, lazyRows),
    isShifted && note("A share below zero pulls the sets together."),
  ];
}

function shiftView({ dataset, subgroup, brush }) {
  const { verdict, size, points } = DATA.shift[dataset];
  const isShifted = size !== null;
  return [
    h("p", { id: "shift-verdict" }, verdict),
    embeddingMap(points, subgroup, brush),
    isShifted && [
      h("h3", {}, "The samples that add most to the shift"),
      gallery(topContributors({ dataset, subgroup }), 24),
    ],
    subgroupShares(dataset, subgroup, isShifted),
  ];
}

function settleCandidate({ dataset }) {
  if (!DATA.shift) return {};
  return { dataset: CANDIDATES.includes(dataset) ? dataset : mostShifted() };
}

addView("shift", {
  title: "Shift",
  place: "new",
  draw: shiftView,
  filters: ["dataset", "subgroup"],
  datasets: CANDIDATES,
  settle: settleCandidate,
  samples: topContributors,
  samplesAre: "that add most to the shift",
  off: () =>
    !DATA.shift && off("No shift test was run.", "candidates: [your_new_dataset]\nshift: {}"),
});
