import { DATA, className, datasetOf, hasPrediction, isLabelled, isRight, placeOf, rowOf, subgroupsOf } from "./data.js";
import { controls, count, counted, h, note } from "./dom.js";
import { to } from "./state.js";
import { csvButton } from "./tables.js";

export function preview(i, withMap = true) {
  const own = DATA.previews[i];
  if (own === undefined) return null;
  if (DATA.kind === "text") return h("blockquote", {}, own);
  if (DATA.kind === "audio") return h("audio", { controls: true, preload: "none", src: own });
  return h("img", { className: "sample", alt: placeOf(i), src: (withMap && DATA.maps[i]) || own });
}

function answer(i) {
  const said = className(DATA.predicted[i]) + (DATA.confidence[i] < 0 ? "" : ` (${DATA.confidence[i]}%)`);
  if (!isLabelled(i)) return h("span", {}, `no label → ${said}`);
  return isRight(i) ? h("span", {}, `✓ ${said}`) : h("span", { className: "wrong" }, `✗ ${className(DATA.truth[i])} → ${said}`);
}

export function tile(i) {
  const shown = preview(i) ?? h("span", { className: "name" }, DATA.names[i] ?? placeOf(i));
  const said = hasPrediction(i) ? [answer(i), DATA.rival && h("span", {}, `${DATA.rival[0]}: ${className(DATA.rival[1][i])}`)] : i in DATA.previews && h("span", {}, placeOf(i));
  const open = { href: to("sample", { sample: i }) };
  return DATA.kind === "audio" && i in DATA.previews ? h("div", { className: "tile" }, shown, h("a", open, said)) : h("a", { className: "tile", ...open }, shown, said);
}

function sampleRows(indices) {
  const rival = DATA.rival ? [`predicted by ${DATA.rival[0]}`] : [], name = (code) => DATA.classes[code];
  return [
    ["dataset", "row", "source", "subgroups", "label", "predicted", "confidence in %", ...rival],
    ...indices.map((i) => [
      datasetOf(i), rowOf(i), DATA.names[i], subgroupsOf(i).join("; "), name(DATA.truth[i]), name(DATA.predicted[i]),
      DATA.confidence[i] >= 0 ? DATA.confidence[i] : "", ...rival.map(() => name(DATA.rival[1][i])),
    ]),
  ];
}

// Those with a saliency map, then those with a picture, and then all others by name.
export const bestFirst = (indices) => [0, 1, 2].flatMap((rank) => indices.filter((i) => (i in DATA.maps ? 0 : i in DATA.previews ? 1 : 2) === rank));

export function gallery(indices, step = 48) {
  if (DATA.anonymous) return note(`${counted(indices.length, "sample")}. This report leaves out the samples themselves.`);
  if (!indices.length) return note("No samples.");
  const listed = bestFirst(indices), pictured = indices.filter((i) => i in DATA.previews).length;
  const grids = [DATA.kind, "named"].map((kind) => h("div", { className: `tiles ${kind}` })), about = note();
  const more = h("button", { className: "more", onclick: () => extend(Math.max(step, shown)) }, "Show more");
  let shown = 0;
  function extend(by) {
    for (const i of listed.slice(shown, (shown = Math.min(shown + by, listed.length)))) grids[i in DATA.previews ? 0 : 1].append(tile(i));
    const capped = pictured && pictured < listed.length ? ` The report holds the content of ${count(pictured)}, and lists the others by name.` : "";
    about.textContent = `Showing ${count(shown)} of ${counted(listed.length, "sample")}.${capped}`;
    more.hidden = shown === listed.length;
  }
  extend(step);
  return [about, grids, controls(more, csvButton("samples.csv", () => sampleRows(indices)))];
}
