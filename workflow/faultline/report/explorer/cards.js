// A sample before and after an edit. Each item is { kind, content, label }.
import { DATA } from "./data.js";
import { h } from "./dom.js";

function mediaElement({ kind, content, label }) {
  if (kind === "text") return h("blockquote", {}, content);
  if (kind === "sound") {
    return h("audio", { controls: true, preload: "none", src: `data:audio/wav;base64,${content}` });
  }
  return h("img", { className: "sample", alt: label, src: `data:image/png;base64,${content}` });
}

export function beforeAndAfter({ items }) {
  const tiles = items.map((item) =>
    h("div", { className: "tile" }, mediaElement(item), h("span", {}, item.label)),
  );
  return h("div", { className: `tiles changes ${DATA.kind}` }, tiles);
}

export const titledCard = (card) => [h("h4", {}, card.title), beforeAndAfter(card)];
