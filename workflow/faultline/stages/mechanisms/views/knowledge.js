import { DATA, select } from "../../../report/explorer/data.js";
import { h, note } from "../../../report/explorer/dom.js";
import { gallery } from "../../../report/explorer/gallery.js";
import { notebookFiles } from "../../../report/explorer/exchange.js";
import { editText, notebook } from "../../../report/explorer/notebook.js";
import { bySimulation } from "./scores.js";
import { addView } from "../../../report/explorer/state.js";

function knowledgeView({ dataset, subgroup, truth: name }) {
  const entryIn = (book) => book.classes.find((one) => one.name === name)
    ?? book.classes[book.classes.push({ name, description: "", expected: [], questions: "" }) - 1];
  const field = (key, label) => {
    const read = (book) => [entryIn(book)[key]].flat().join("\n"), value = read(structuredClone(notebook()));
    const write = (book, text) => (entryIn(book)[key] = key === "expected" ? text.split("\n").map((line) => line.trim()).filter(Boolean) : text);
    return h("label", { className: "field" }, label, h("textarea", { id: key, rows: 3, value, "data-seen": value, oninput: ({ target }) => editText(target, read, write) }));
  };
  const examples = select({ dataset, subgroup, truth: name });
  const verdicts = DATA.mechanisms?.verdicts.filter((row) => row.class === name) ?? [];
  const listed = (label, rows) => rows.length > 0 && h("p", {}, label, rows.map((row) => row.mechanism).join("; "), ".");
  return [
    examples.length ? gallery(examples, 8) : note(`No sample labelled “${name}” passes these filters.`),
    listed("Expected in this run: ", verdicts.filter((row) => row.expected === row.mechanism)),
    listed("To ask an expert, whether these are valid reasons: ", verdicts.filter((row) => !row.expected && !["matched", "unused"].includes(row.verdict))),
    verdicts.length > 0 && bySimulation(),
    field("description", "Description"), field("expected", "Expected concepts, one a line, such as: fin (grey) & tail"),
    field("questions", "Open questions for a domain expert"), notebookFiles(),
    note("To use the expected concepts in the next run, export them and set mechanisms.knowledge to that file."),
  ];
}

addView("knowledge", {
  title: "Knowledge", place: "why", draw: knowledgeView, filters: ["dataset", "subgroup", "truth"], needsScores: true, live: true, fromCounts: true,
  settle: ({ truth }) => ({ truth: DATA.classes.includes(truth) ? truth : DATA.classes[0] }),
});
