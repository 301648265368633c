import { h, note } from "./dom.js";
import { edit, notebook, notebookFiles } from "./notebook.js";
import { controls } from "./state.js";

const NOTE_KINDS = ["hypothesis", "bug", "ruled out"];

function noteCard(entry) {
  const change = (key) => (event) => edit((book) => {
    const own = book.notes.find((one) => one.time === entry.time) ?? book.notes[book.notes.push(entry) - 1];
    own[key] = event.target.value;
  });
  const kind = h("select", { "aria-label": "Kind", onchange: change("kind") }, NOTE_KINDS.map((one) => h("option", {}, one)));
  kind.value = entry.kind;
  const remove = () => {
    if (entry.text && !confirm("Delete this note?")) return;
    edit((book) => (book.notes = book.notes.filter((one) => one.time !== entry.time)));
    card.remove();
  };
  const oninput = (event) => ((entry.text = event.target.value), change("text")(event));
  const card = h("div", { className: "card" },
    controls(kind, entry.view.startsWith("#") && h("a", { href: entry.view }, "The view it is about"), h("button", { onclick: remove }, "Delete")),
    h("textarea", { rows: 3, value: entry.text, "aria-label": "Note", oninput }));
  return card;
}

export function notesView({ about = "" }) {
  const list = h("div", { className: "notes" }, notebook().notes.map(noteCard).reverse());
  const add = () => {
    list.prepend(noteCard({ time: new Date().toISOString(), kind: NOTE_KINDS[0], text: "", view: about }));
    list.querySelector("textarea").focus();
  };
  return [note("Your hypotheses and bugs. A new note links to the view that you came from."), controls(h("button", { id: "add-note", onclick: add }, "Add a note")), list, notebookFiles()];
}
