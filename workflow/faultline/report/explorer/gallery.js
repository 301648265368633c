import { DATA, className, isWrong } from "./data.js";
import { h, count, note } from "./dom.js";
import { to } from "./state.js";

export function preview(i, withMap = true) {
  const own = DATA.previews[i];
  if (own === undefined) return null;
  if (DATA.kind === "text") return h("blockquote", {}, own);
  if (DATA.kind === "audio") return h("audio", { controls: true, preload: "none", src: own });
  return h("img", { className: "sample", alt: `A sample of ${className(DATA.truth[i])}`, src: (withMap && DATA.maps[i]) || own });
}

export function tile(i) {
  const sure = DATA.confidence[i] < 0 ? "" : ` (${DATA.confidence[i]}%)`;
  const said = `${isWrong(i) ? `✗ ${className(DATA.truth[i])} → ` : ""}${className(DATA.predicted[i])}${sure}`;
  const shown = preview(i) ?? h("span", {}, DATA.names[i] ?? `Row ${DATA.rows[i]}`);
  const open = { href: to("sample", { sample: i }) };
  return DATA.kind === "audio" && i in DATA.previews
    ? h("div", { className: "tile" }, shown, h("a", open, said))
    : h("a", { className: "tile", ...open }, shown, h("span", {}, said));
}

export function gallery(indices, step = 48) {
  if (DATA.anonymous) return note(`${count(indices.length)} samples. This report leaves out all images and ids.`);
  const mapped = indices.filter((i) => i in DATA.maps);
  const pictured = [...mapped, ...indices.filter((i) => i in DATA.previews && !(i in DATA.maps))];
  const listed = pictured.length ? pictured : indices;
  const grid = h("div", { className: `tiles ${pictured.length ? DATA.kind : "text"}` }), about = note();
  const more = h("button", { onclick: () => extend() }, "Show more");
  function extend() {
    grid.append(...listed.slice(grid.children.length, grid.children.length + step).map(tile));
    const capped = DATA.kind && pictured.length < indices.length ? ` The report holds ${count(pictured.length)} of them; counts cover all.` : "";
    about.textContent = `Showing ${count(grid.children.length)} of ${count(indices.length)} samples.${capped}`;
    more.hidden = grid.children.length === listed.length;
  }
  extend();
  return [about, grid, more];
}
