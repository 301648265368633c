// Samples as tiles.
import {
  DATA,
  className,
  datasetOf,
  hasPrediction,
  isLabelled,
  isRight,
  placeOf,
  rowOf,
  subgroupsOf,
} from "./data.js";
import { controls, count, counted, h, note } from "./dom.js";
import { to } from "./state.js";
import { csvButton } from "./tables.js";

const hasPreview = (i) => i in DATA.previews;

// A sample's content, or null if the report does not hold it.
export function preview(i, withMap = true) {
  if (!hasPreview(i)) return null;
  const content = DATA.previews[i];
  if (DATA.kind === "text") return h("blockquote", {}, content);
  if (DATA.kind === "audio") return h("audio", { controls: true, preload: "none", src: content });
  const src = (withMap && DATA.maps[i]) || content;
  return h("img", { className: "sample", alt: placeOf(i), src });
}

function predictionLabel(i) {
  const confidence = DATA.confidence[i] < 0 ? "" : ` (${DATA.confidence[i]}%)`;
  const prediction = className(DATA.predicted[i]) + confidence;
  if (!isLabelled(i)) return h("span", {}, `no label → ${prediction}`);
  if (isRight(i)) return h("span", {}, `✓ ${prediction}`);
  return h("span", { className: "wrong" }, `✗ ${className(DATA.truth[i])} → ${prediction}`);
}

function caption(i) {
  if (!hasPrediction(i)) return hasPreview(i) && h("span", {}, placeOf(i));
  if (!DATA.compared) return predictionLabel(i);
  const { model, predicted } = DATA.compared;
  return [predictionLabel(i), h("span", {}, `${model}: ${className(predicted[i])}`)];
}

export function tile(i) {
  const content = preview(i) ?? h("span", { className: "name" }, DATA.names[i] ?? placeOf(i));
  const href = to("sample", { sample: i });
  // A player has controls of its own, so it stays outside the link.
  if (DATA.kind === "audio" && hasPreview(i)) {
    return h("div", { className: "tile" }, content, h("a", { href }, caption(i)));
  }
  return h("a", { className: "tile", href }, content, caption(i));
}

function csvRows(indices) {
  const header = ["dataset", "row", "source", "subgroups", "label", "predicted", "confidence in %"];
  if (DATA.compared) header.push(`predicted by ${DATA.compared.model}`);
  const rows = indices.map((i) => {
    const row = [
      datasetOf(i),
      rowOf(i),
      DATA.names[i],
      subgroupsOf(i).join("; "),
      DATA.classes[DATA.truth[i]],
      DATA.classes[DATA.predicted[i]],
      DATA.confidence[i] >= 0 ? DATA.confidence[i] : "",
    ];
    if (DATA.compared) row.push(DATA.classes[DATA.compared.predicted[i]]);
    return row;
  });
  return [header, ...rows];
}

// Those with a saliency map, then those with a preview, and then all others.
export function bestFirst(indices) {
  const mapped = indices.filter((i) => i in DATA.maps);
  const unmapped = indices.filter((i) => !(i in DATA.maps));
  return [...mapped, ...unmapped.filter(hasPreview), ...unmapped.filter((i) => !hasPreview(i))];
}

export function gallery(indices, initialTiles = 48) {
  const total = counted(indices.length, "sample");
  if (DATA.anonymous) return note(`${total}. This report leaves out the samples themselves.`);
  if (!indices.length) return note("No samples.");

  const ordered = bestFirst(indices);
  const nPreviews = indices.filter(hasPreview).length;
  const isCapped = nPreviews > 0 && nPreviews < indices.length;
  const capNotice = ` The report holds the content of ${count(nPreviews)}, and lists the others by name.`;
  const previewGrid = h("div", { className: `tiles ${DATA.kind}` });
  const nameGrid = h("div", { className: "tiles named" });
  const status = note();
  const moreButton = h("button", { className: "more", onclick: showMore }, "Show more");
  let nShown = 0;

  // Each click doubles the number of tiles.
  function showMore() {
    const next = ordered.slice(nShown, nShown + Math.max(initialTiles, nShown));
    for (const i of next) {
      const grid = hasPreview(i) ? previewGrid : nameGrid;
      grid.append(tile(i));
    }
    nShown += next.length;
    status.textContent = `Showing ${count(nShown)} of ${total}.${isCapped ? capNotice : ""}`;
    moreButton.hidden = nShown === ordered.length;
  }

  showMore();
  const downloadButton = csvButton("samples.csv", () => csvRows(indices));
  return [status, previewGrid, nameGrid, controls(moreButton, downloadButton)];
}
