import { DATA } from "../../report/explorer/data.js";
import { h, note, off, percent } from "../../report/explorer/dom.js";
import { addView } from "../../report/explorer/state.js";

const CORNERS = [[14, 226], [266, 226], [140, 14]];
const spot = (weights) => [0, 1].map((axis) => CORNERS.reduce((sum, corner, k) => sum + weights[k] * corner[axis], 0));

function regionMap({ group, true_class: own, example, share, points, corners }) {
  const map = h("canvas", { width: 280, height: 240, tabIndex: 0, className: "region", "aria-label": `The region of ${group}. The arrow keys move in it.` });
  const mixture = h("canvas", { width: 128, height: 128, className: "mixture", hidden: !corners.length });
  const images = corners.map((src) => h("img", { src })), said = h("p", { className: "said", "aria-live": "polite" });
  let at;
  function show(point) {
    at = point;
    const pen = map.getContext("2d"), brush = mixture.getContext("2d");
    pen.clearRect(0, 0, map.width, map.height);
    for (const one of points) {
      pen.fillStyle = `rgb(${one[3] >= 0.5 ? "0 114 178" : "213 94 0"} / ${0.25 + 1.5 * Math.abs(one[3] - 0.5)})`;
      pen.beginPath();
      pen.arc(...spot(one), 7, 0, 7);
      pen.fill();
      if (one === point) Object.assign(pen, { lineWidth: 3 }).stroke();
    }
    let drawn = 0; // drawing each at its share of the weight so far gives the weighted mean
    images.forEach((image, k) => {
      drawn += point[k];
      if (point[k] && image.naturalWidth) Object.assign(brush, { globalAlpha: point[k] / drawn }).drawImage(image, 0, 0, 128, 128);
    });
    said.textContent = `Predicted: ${point[4]}. Weights ${point.slice(0, 3).map((w) => w.toFixed(2)).join(", ")}.`;
  }
  const nearest = (x, y) => points.reduce((best, one) => {
    const [a, b] = [one, best].map((p) => Math.hypot(spot(p)[0] - x, spot(p)[1] - y));
    return a < b ? one : best;
  });
  map.onpointermove = map.onpointerdown = (event) => show(nearest(...[event.offsetX, event.offsetY].map((v) => (v * map.width) / map.clientWidth)));
  map.onkeydown = (event) => {
    const step = { ArrowLeft: [-15, 0], ArrowRight: [15, 0], ArrowUp: [1, -13], ArrowDown: [-1, 13] }[event.key];
    if (step) event.preventDefault(), show(nearest(spot(at)[0] + step[0], spot(at)[1] + step[1]));
  };
  show(nearest(140, 155));
  images.forEach((image) => (image.onload = () => show(at)));
  return h("section", {}, h("h3", {}, `${group} (${example})`), note(`“${own}”, the class of the left corner, keeps ${percent(share)}.`), h("div", { className: "controls" }, map, mixture), said);
}

function regionsView() {
  return [
    note("Each triangle spans three reference images, and each dot is a blend of them. Blue keeps the named class and orange loses it. Point at a dot, or use the arrow keys, to see what the model says there."),
    h("div", { className: "halves" }, DATA.regions.map(regionMap)),
  ];
}

const noRegions = () => (DATA.kind !== "image" ? note("Decision regions need a model file that reads images.") : !DATA.regions && off("Decision regions were not measured.", "regions: {}"));

addView("regions", { title: "Regions", place: "why", draw: regionsView, filters: [], off: noRegions });
