import { DATA } from "../../report/explorer/data.js";
import { controls, decimal, h, note, percent } from "../../report/explorer/dom.js";
import { gallery } from "../../report/explorer/gallery.js";
import { addView, choice } from "../../report/explorer/state.js";

const DESCRIBED = DATA.describe ?? []; // the concepts that go with a class, the most typical first

function conceptsOfClass({ described }) {
  const concepts = DESCRIBED.filter((row) => row.class === described);
  return concepts.length ? concepts : conceptsOfClass({ described: DESCRIBED[0].class });
}

const chosenConcept = (state) =>
  conceptsOfClass(state).find(({ concept }) => concept === state.thing) ??
  conceptsOfClass(state)[0];

function descriptionsView(state) {
  const chosen = chosenConcept(state);
  const classes = [...new Set(DESCRIBED.map((row) => row.class))];
  const things = conceptsOfClass(state).map(({ concept }) => concept);
  const where = chosen.on_object ? "It lies on the object." : "It is not the object itself.";
  return [
    controls(
      choice("Predicted", "described", classes, chosen.class),
      choice("Shows", "thing", things, chosen.concept),
    ),
    h(
      "p",
      {},
      `“${chosen.concept}” is seen in ${percent(chosen.coverage)} of the described images that ` +
        `the model calls “${chosen.class}”, at a typicality of ${decimal(chosen.typicality)}. ${where}`,
    ),
    gallery(chosen.samples, 24),
    note("These names are model-labelled, and some are wrong."),
  ];
}

if (DESCRIBED.length) {
  addView("descriptions", {
    title: "Descriptions",
    place: "why",
    filters: [],
    draw: descriptionsView,
    samples: (state) => chosenConcept(state).samples,
    samplesAre: "images that show it",
  });
}
