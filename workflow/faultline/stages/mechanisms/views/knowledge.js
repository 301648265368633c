// The view in which users write down what they know and expect of a class.
import { DATA, select } from "../../../report/explorer/data.js";
import { h, note } from "../../../report/explorer/dom.js";
import { gallery } from "../../../report/explorer/gallery.js";
import { notebookFiles } from "../../../report/explorer/exchange.js";
import { editText, notebook } from "../../../report/explorer/notebook.js";
import { whoNamed } from "./scores.js";
import { addView } from "../../../report/explorer/state.js";

// The class's entry in the notes, which is added if there is none.
function classEntry(notes, name) {
  let entry = notes.classes.find((candidate) => candidate.name === name);
  if (!entry) {
    entry = { name, description: "", expected: [], questions: "" };
    notes.classes.push(entry);
  }
  return entry;
}

// `expected` is kept as a list of lines, and the other keys as text.
function knowledgeField(name, key, label) {
  const read = (notes) => [classEntry(notes, name)[key]].flat().join("\n");
  const write = (notes, text) => {
    const lines = text.split("\n").map((line) => line.trim());
    classEntry(notes, name)[key] = key === "expected" ? lines.filter(Boolean) : text;
  };
  const value = read(structuredClone(notebook()));
  const oninput = ({ target }) => editText(target, read, write);
  const area = h("textarea", { id: key, rows: 3, value, "data-seen": value, oninput });
  return h("label", { className: "field" }, label, area);
}

const mechanismList = (label, rows) =>
  rows.length > 0 && h("p", {}, label, rows.map((row) => row.mechanism).join("; "), ".");

function knowledgeView({ dataset, subgroup, truth: name }) {
  const examples = select({ dataset, subgroup, truth: name });
  const verdicts = DATA.mechanisms?.verdicts.filter((row) => row.class === name) ?? [];
  const expected = verdicts.filter((row) => row.expected === row.mechanism);
  const doubtful = verdicts.filter(
    (row) => !row.expected && !["matched", "unused"].includes(row.verdict),
  );
  return [
    examples.length
      ? gallery(examples, 8)
      : note(`No sample labelled “${name}” passes these filters.`),
    mechanismList("Expected in this run: ", expected),
    mechanismList("To ask an expert, whether these are valid reasons: ", doubtful),
    verdicts.length > 0 && whoNamed(),
    knowledgeField(name, "description", "Description"),
    knowledgeField(name, "expected", "Expected concepts, one a line, such as: fin (grey) & tail"),
    knowledgeField(name, "questions", "Open questions for a domain expert"),
    notebookFiles(),
    note(
      "To use the expected concepts in the next run, export them and set mechanisms.knowledge " +
        "to that file.",
    ),
  ];
}

addView("knowledge", {
  title: "Knowledge",
  place: "why",
  draw: knowledgeView,
  filters: ["dataset", "subgroup", "truth"],
  needsScores: true,
  live: true,
  fromCounts: true,
  settle: ({ truth }) => ({ truth: DATA.classes.includes(truth) ? truth : DATA.classes[0] }),
});
