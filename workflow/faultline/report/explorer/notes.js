import { controls, h, note } from "./dom.js";
import { notebookFiles } from "./exchange.js";
import { edit, editText, followed, newNote, notebook } from "./notebook.js";
import { addView } from "./state.js";

const NOTE_KINDS = ["hypothesis", "bug", "ruled out"];

function noteCard(entry) {
  const own = (book) => book.notes.find((one) => one.id === entry.id) ?? book.notes[book.notes.push(entry) - 1];
  const kind = h("select", { "aria-label": "Kind", onchange: () => edit((book) => (own(book).kind = kind.value)) }, NOTE_KINDS.map((one) => h("option", {}, one)));
  kind.value = entry.kind;
  const oninput = () => editText(field, (book) => own(book).text, (book, text) => (own(book).text = entry.text = text));
  const field = h("textarea", { id: `note-${entry.id}`, rows: 3, value: entry.text, "data-seen": entry.text, "aria-label": "Note", oninput });
  const remove = () => {
    if (field.value && !confirm("Delete this note?")) return;
    edit((book) => (book.notes = book.notes.filter((one) => one.id !== entry.id)));
    card.remove();
  };
  const { address, lost } = followed(entry.view);
  const about = lost
    ? h("span", { className: "quiet" }, `About what was ${lost}. The data or the model has changed since.`)
    : address.startsWith("#") && h("a", { href: address }, "The view it is about");
  const card = h("div", { className: "card" }, controls(kind, about, h("button", { onclick: remove }, "Delete")), field);
  return card;
}

function notesView({ about = "" }) {
  const list = h("div", { className: "notes" }, notebook().notes.map(noteCard).reverse());
  const add = () => {
    list.prepend(noteCard(newNote("", about)));
    list.querySelector("textarea").focus();
  };
  return [note("Your hypotheses and bugs. A new note links to the view that you came from."), controls(h("button", { id: "add-note", onclick: add }, "Add a note")), list, notebookFiles()];
}

addView("notes", { title: "Notes", place: "fix", draw: notesView, filters: [], live: true });
