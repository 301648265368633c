import { DATA, select } from "../../../report/explorer/data.js";
import { h, note } from "../../../report/explorer/dom.js";
import { gallery } from "../../../report/explorer/gallery.js";
import { edit, notebook, notebookFiles } from "../../../report/explorer/notebook.js";
import { bySimulation } from "./scores.js";
import { addView, choice, controls } from "../../../report/explorer/state.js";

function knowledgeView({ dataset, subgroup, truth }) {
  const name = DATA.classes.includes(truth) ? truth : DATA.classes[0];
  const entryIn = (book) => book.classes.find((one) => one.name === name)
    ?? book.classes[book.classes.push({ name, description: "", expected: [], questions: "" }) - 1];
  const field = (key, label) => {
    const read = (text) => (key === "expected" ? text.split("\n").map((line) => line.trim()).filter(Boolean) : text);
    const oninput = (event) => edit((book) => (entryIn(book)[key] = read(event.target.value)));
    return h("label", { className: "field" }, label, h("textarea", { id: key, rows: 3, value: [entryIn(notebook())[key]].flat().join("\n"), oninput }));
  };
  const verdicts = DATA.mechanisms?.verdicts.filter((row) => row.class === name) ?? [];
  const listed = (label, rows) => rows.length > 0 && h("p", {}, label, rows.map((row) => row.mechanism).join("; "), ".");
  return [
    controls(choice("Class", "truth", DATA.classes, name)), gallery(select({ dataset, subgroup, truth: name }), 8),
    listed("Expected in this run: ", verdicts.filter((row) => row.expected === row.mechanism)),
    listed("To ask an expert, whether these are valid reasons: ", verdicts.filter((row) => !row.expected && row.verdict !== "matched")),
    verdicts.length > 0 && bySimulation(),
    field("description", "Description"), field("expected", "Expected concepts, one a line, such as: fin (grey) & tail"),
    field("questions", "Open questions for a domain expert"), notebookFiles(),
    note("To use the expected concepts in the next run, export them and set mechanisms.knowledge to that file."),
  ];
}

addView("knowledge", "Knowledge", knowledgeView, { needsScores: true });
