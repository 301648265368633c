import { DATA } from "../../report/explorer/data.js";
import { controls, h, off } from "../../report/explorer/dom.js";
import { gallery } from "../../report/explorer/gallery.js";
import { addView, choice } from "../../report/explorer/state.js";

function featureOf(state) {
  return DATA.shortcuts.find((feature) => feature.name === state.feature) ?? DATA.shortcuts[0];
}

function exampleMedia({ kind, content, label }) {
  if (kind === "text") return h("blockquote", {}, content);
  if (kind === "sound") {
    return h("audio", { controls: true, preload: "none", src: `data:audio/wav;base64,${content}` });
  }
  return h("img", { className: "sample", alt: label, src: `data:image/png;base64,${content}` });
}

function beforeAndAfter(example) {
  const tiles = example.items.map((item) =>
    h("div", { className: "tile" }, exampleMedia(item), h("span", {}, item.label)),
  );
  return h("div", { className: `tiles changes ${DATA.kind}` }, tiles);
}

function shortcutsView(state) {
  const feature = featureOf(state);
  const options = DATA.shortcuts.map(({ name, verdict }) => [name, `${name}: ${verdict}`]);
  return [
    controls(choice("Feature", "feature", options, feature.name)),
    feature.sentences.map((sentence) => h("p", {}, sentence)),
    feature.examples.map((example) => [
      h("h4", {}, `Row ${example.row}, with the feature ${example.change}`),
      beforeAndAfter(example),
    ]),
    h("h4", {}, "Samples that were found to have it"),
    gallery(feature.having, 24),
  ];
}

function noFeatures() {
  if (!DATA.shortcuts) return off("The experiments on shortcuts were not run.", "shortcuts: {}");
  return !DATA.shortcuts.length && h("p", {}, "No feature that goes with a class was found.");
}

addView("shortcuts", {
  title: "Shortcuts",
  place: "why",
  filters: [],
  draw: shortcutsView,
  off: noFeatures,
  examples: (state) => featureOf(state).examples.slice(0, 1).map(beforeAndAfter),
});
