import { DATA } from "../../report/explorer/data.js";
import { controls, h, off } from "../../report/explorer/dom.js";
import { gallery } from "../../report/explorer/gallery.js";
import { addView, choice } from "../../report/explorer/state.js";

const featureOf = ({ feature }) => DATA.shortcuts.find((one) => one.name === feature) ?? DATA.shortcuts[0];

function changedSample({ kind, content, label }) {
  const shown = kind === "text" ? h("blockquote", {}, content)
    : kind === "sound" ? h("audio", { controls: true, preload: "none", src: `data:audio/wav;base64,${content}` })
      : h("img", { className: "sample", alt: label, src: `data:image/png;base64,${content}` });
  return h("div", { className: "tile" }, shown, h("span", {}, label));
}

const beforeAndAfter = (example) => h("div", { className: `tiles changes ${DATA.kind}` }, example.items.map(changedSample));

function shortcutsView(state) {
  const feature = featureOf(state);
  return [
    controls(choice("Feature", "feature", DATA.shortcuts.map(({ name, verdict }) => [name, `${name}: ${verdict}`]), feature.name)),
    feature.sentences.map((sentence) => h("p", {}, sentence)),
    feature.examples.map((one) => [h("h4", {}, `Row ${one.row}, with the feature ${one.change}`), beforeAndAfter(one)]),
    h("h4", {}, "Samples that were found to have it"), gallery(feature.having, 24),
  ];
}

function noFeatures() {
  if (!DATA.shortcuts) return off("The experiments on shortcuts were not run.", "shortcuts: {}");
  return !DATA.shortcuts.length && h("p", {}, "No feature that goes with a class was found.");
}

addView("shortcuts", {
  title: "Shortcuts", place: "why", filters: [], draw: shortcutsView, off: noFeatures,
  examples: (state) => featureOf(state).examples.slice(0, 1).map(beforeAndAfter),
});
