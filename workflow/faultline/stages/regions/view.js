import { DATA, placeOf } from "../../report/explorer/data.js";
import { h, note, off, percent } from "../../report/explorer/dom.js";
import { addView, to } from "../../report/explorer/state.js";

const REGION_CORNERS = [[14, 226], [266, 226], [140, 14]];
const REGION_CORNER_NAMES = ["left corner", "right corner", "top corner"];
const REGION_CENTRE = [140, 155];
const REGION_STEPS = { ArrowLeft: [-15, 0], ArrowRight: [15, 0], ArrowUp: [1, -13], ArrowDown: [-1, 13] };
const REGION_MIXTURE_SIZE = 128;

function readRegionPoint([first, second, third, score, predicted]) {
  const weights = [first, second, third];
  const along = (axis) => REGION_CORNERS.reduce((sum, corner, k) => sum + weights[k] * corner[axis], 0);
  return { weights, score, predicted, x: along(0), y: along(1) };
}

function nearestRegionPoint(points, x, y) {
  const distance = (point) => Math.hypot(point.x - x, point.y - y);
  return points.reduce((best, point) => (distance(point) < distance(best) ? point : best));
}

function drawRegionPoints(canvas, points, selected) {
  const context = canvas.getContext("2d");
  context.clearRect(0, 0, canvas.width, canvas.height);
  context.lineWidth = 3;
  for (const point of points) {
    const colour = point.score >= 0.5 ? "0 114 178" : "213 94 0";
    const opacity = 0.25 + 1.5 * Math.abs(point.score - 0.5);
    context.fillStyle = `rgb(${colour} / ${opacity})`;
    context.beginPath();
    context.arc(point.x, point.y, 7, 0, 2 * Math.PI);
    context.fill();
    if (point === selected) context.stroke();
  }
}

// Drawing each image at its share of the weight so far gives the weighted mean.
function drawRegionMixture(canvas, images, weights) {
  const context = canvas.getContext("2d");
  let weightSoFar = 0;
  images.forEach((image, k) => {
    weightSoFar += weights[k];
    if (!weights[k] || !image.naturalWidth) return;
    context.globalAlpha = weights[k] / weightSoFar;
    context.drawImage(image, 0, 0, REGION_MIXTURE_SIZE, REGION_MIXTURE_SIZE);
  });
}

function describeWinner({ winner, winner_share, true_class, share }) {
  const wins = `“${winner}” wins ${percent(winner_share)} of this triangle.`;
  if (winner === true_class) return `${wins} That is the class of the left corner.`;
  return `${wins} “${true_class}”, the class of the left corner, keeps ${percent(share)}.`;
}

function cornerTile({ corners, samples }, k) {
  const image = h("img", { className: "sample", src: corners[k], alt: placeOf(samples[k]) });
  const href = to("sample", { sample: samples[k] });
  return h("a", { className: "tile", href }, image, h("span", {}, REGION_CORNER_NAMES[k]));
}

function regionMap(triplet) {
  const points = triplet.points.map(readRegionPoint);
  const images = triplet.corners.map((src) => h("img", { src }));
  const map = h("canvas", {
    width: 280,
    height: 240,
    tabIndex: 0,
    className: "region",
    "aria-label": `The region of ${triplet.group}. The arrow keys move in it.`,
  });
  const mixture = h("canvas", {
    width: REGION_MIXTURE_SIZE,
    height: REGION_MIXTURE_SIZE,
    className: "mixture",
    hidden: !images.length,
  });
  const caption = h("p", { className: "said", "aria-live": "polite" });
  let selected;

  function selectNearest(x, y) {
    selected = nearestRegionPoint(points, x, y);
    drawRegionPoints(map, points, selected);
    drawRegionMixture(mixture, images, selected.weights);
    const weights = selected.weights.map((weight) => weight.toFixed(2)).join(", ");
    caption.textContent = `Predicted: ${selected.predicted}. Weights ${weights}.`;
  }

  function followPointer(event) {
    const scale = map.width / map.clientWidth;
    selectNearest(event.offsetX * scale, event.offsetY * scale);
  }

  map.onpointermove = followPointer;
  map.onpointerdown = followPointer;
  map.onkeydown = (event) => {
    if (!REGION_STEPS[event.key]) return;
    event.preventDefault();
    const [dx, dy] = REGION_STEPS[event.key];
    selectNearest(selected.x + dx, selected.y + dy);
  };
  selectNearest(...REGION_CENTRE);
  for (const image of images) {
    image.onload = () => drawRegionMixture(mixture, images, selected.weights);
  }

  return h(
    "section",
    {},
    h("h3", {}, `${triplet.group} (${triplet.example})`),
    h("p", {}, describeWinner(triplet)),
    h("div", { className: "corners" }, triplet.corners.map((_, k) => cornerTile(triplet, k))),
    h("div", { className: "controls" }, map, mixture),
    caption,
  );
}

function regionsView() {
  return [
    note(
      "Each triangle spans three reference images, and each dot is a blend of them. " +
        "Blue keeps the named class and orange loses it. " +
        "Point at a dot, or use the arrow keys, to see what the model says there.",
    ),
    h("div", { className: "halves" }, DATA.regions.map(regionMap)),
  ];
}

function whyNoRegions() {
  if (DATA.kind !== "image") return note("Decision regions need a model file that reads images.");
  return !DATA.regions && off("Decision regions were not measured.", "regions: {}");
}

addView("regions", { title: "Regions", place: "why", draw: regionsView, filters: [], off: whyNoRegions });
