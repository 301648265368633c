import { beforeAndAfter } from "../../report/explorer/cards.js";
import { DATA } from "../../report/explorer/data.js";
import { controls, h, off } from "../../report/explorer/dom.js";
import { gallery } from "../../report/explorer/gallery.js";
import { addView, choice } from "../../report/explorer/state.js";

function featureOf(state) {
  return DATA.shortcuts.find((feature) => feature.name === state.feature) ?? DATA.shortcuts[0];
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
    h("h4", {}, "Samples whose prediction a change turned, as they were before it"),
    gallery(feature.flipped, 12),
    h("h4", {}, "Samples that were found to have it"),
    gallery(feature.having, 12),
  ];
}

function noFeatures() {
  const reason = "The experiments were not run. They need a model file for images, sounds or texts.";
  if (!DATA.shortcuts) return off(reason, "shortcuts: {}");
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
