// Samples as tiles.
import {
  DATA,
  className,
  datasetOf,
  dateOf,
  hasPrediction,
  idOf,
  isLabelled,
  isRight,
  keyOf,
  placeOf,
  rowOf,
  subgroupsOf,
} from "./data.js";
import { controls, count, counted, h, note } from "./dom.js";
import { current, to } from "./state.js";
import { csvButton } from "./tables.js";

const MAX_NAME_LENGTH = 80;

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

// The labels that people gave to samples whose table has none.
export const GIVEN_LABELS = new Map(
  (DATA.listed ?? []).flatMap(({ samples, labels }) => labels.map((name, k) => [samples[k], name])),
);

function predictionLabel(i) {
  const confidence = DATA.confidence[i] < 0 ? "" : ` (${DATA.confidence[i]}%)`;
  const prediction = className(DATA.predicted[i]) + confidence;
  const given = GIVEN_LABELS.get(i);
  if (given) return h("span", { className: "wrong" }, `✗ ${given} → ${prediction}`);
  if (!isLabelled(i)) return h("span", {}, `no label → ${prediction}`);
  if (isRight(i)) return h("span", {}, `✓ ${prediction}`);
  return h("span", { className: "wrong" }, `✗ ${className(DATA.truth[i])} → ${prediction}`);
}

function caption(i) {
  if (!hasPrediction(i)) return hasPreview(i) && h("span", {}, placeOf(i));
  const name = keyOf(i) || idOf(i);
  const { model, predicted } = DATA.compared ?? {};
  return [
    predictionLabel(i),
    model && h("span", {}, `${model}: ${className(predicted[i])}`),
    name && h("span", {}, `id ${name}`),
  ];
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
  const columns = [
    ["dataset", datasetOf],
    ["row", rowOf],
    DATA.ids && ["id", idOf],
    DATA.keys && ["key", keyOf],
    DATA.days && ["date", dateOf],
    ["source", (i) => DATA.names[i]],
    ["subgroups", (i) => subgroupsOf(i).join("; ")],
    ["label", (i) => DATA.classes[DATA.truth[i]] ?? GIVEN_LABELS.get(i)],
    ["predicted", (i) => DATA.classes[DATA.predicted[i]]],
    ["confidence in %", (i) => (DATA.confidence[i] >= 0 ? DATA.confidence[i] : "")],
    DATA.compared && [
      `predicted by ${DATA.compared.model}`,
      (i) => DATA.classes[DATA.compared.predicted[i]],
    ],
  ].filter(Boolean);
  const rows = indices.map((i) => columns.map(([, cellOf]) => cellOf(i)));
  return [columns.map(([heading]) => heading), ...rows];
}

// The values in the address say which samples these are.
function downloadName() {
  const { view, finding, classes, ...settings } = current();
  return ["samples", ...Object.values(settings)].join(" ").slice(0, MAX_NAME_LENGTH);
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
  status.classList.add("shown");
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
  const downloadButton = csvButton(downloadName(), () => csvRows(indices));
  return [status, previewGrid, nameGrid, controls(moreButton, downloadButton)];
}
