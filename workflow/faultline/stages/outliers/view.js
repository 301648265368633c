import { DATA, inSubgroup } from "../../report/explorer/data.js";
import { counted, h } from "../../report/explorer/dom.js";
import { gallery } from "../../report/explorer/gallery.js";
import { addView } from "../../report/explorer/state.js";

const SEARCHED = Object.keys(DATA.outliers ?? {});

function strangest({ dataset, subgroup }) {
  const samples = DATA.outliers[dataset]?.samples ?? [];
  return samples.filter((index) => inSubgroup(index, subgroup));
}

function outliersView(state) {
  const { named } = DATA.outliers[state.dataset];
  const opening = named
    ? `outliers.csv names ${counted(named, "outlier")} here.`
    : "No single sample is surely an outlier.";
  return [
    h("p", {}, `${opening} The strangest samples come first.`),
    gallery(strangest(state), 24),
  ];
}

if (SEARCHED.length) {
  addView("outliers", {
    title: "Outliers",
    place: "new",
    draw: outliersView,
    datasets: SEARCHED,
    settle: ({ dataset }) => ({ dataset: SEARCHED.includes(dataset) ? dataset : SEARCHED[0] }),
    samples: strangest,
    samplesAre: "strangest samples",
  });
}
