// The view of the user's notes.
import { controls, h, note } from "./dom.js";
import { notebookFiles } from "./exchange.js";
import { edit, editText, newNote, notebook, resolveLink } from "./notebook.js";
import { addView } from "./state.js";

const NOTE_KINDS = ["hypothesis", "bug", "ruled out"];

// The notebook's copy of a note. A new note is added only when it is first edited.
function storedNote(book, entry) {
  const stored = book.notes.find(({ id }) => id === entry.id);
  if (!stored) book.notes.push(entry);
  return stored ?? entry;
}

function kindMenu(entry) {
  const menu = h(
    "select",
    { "aria-label": "Kind" },
    NOTE_KINDS.map((kind) => h("option", {}, kind)),
  );
  menu.value = entry.kind;
  menu.onchange = () => {
    edit((book) => {
      storedNote(book, entry).kind = menu.value;
    });
  };
  return menu;
}

function textField(entry) {
  const field = h("textarea", {
    id: `note-${entry.id}`,
    rows: 3,
    value: entry.text,
    "data-seen": entry.text,
    "aria-label": "Note",
  });
  const read = (book) => storedNote(book, entry).text;
  const write = (book, text) => {
    storedNote(book, entry).text = text;
    entry.text = text;
  };
  field.oninput = () => editText(field, read, write);
  return field;
}

function subjectLink(entry) {
  const { address, lostSample } = resolveLink(entry.view);
  if (lostSample) {
    const text = `About what was ${lostSample}. The data or the model has changed since.`;
    return h("span", { className: "quiet" }, text);
  }
  return address && h("a", { href: address }, "The view it is about");
}

function noteCard(entry) {
  const field = textField(entry);
  const deleteButton = h("button", {}, "Delete");
  const toolbar = controls(kindMenu(entry), subjectLink(entry), deleteButton);
  const card = h("div", { className: "card" }, toolbar, field);
  deleteButton.onclick = () => {
    if (field.value && !confirm("Delete this note?")) return;
    edit((book) => {
      book.notes = book.notes.filter(({ id }) => id !== entry.id);
    });
    card.remove();
  };
  return card;
}

// `about` is the address that a new note links to.
function notesView({ about = "" }) {
  const list = h("div", { className: "notes" }, notebook().notes.map(noteCard).reverse());
  function addNote() {
    list.prepend(noteCard(newNote("", about)));
    list.querySelector("textarea").focus();
  }
  return [
    note("Your hypotheses and bugs. A new note links to the view that you came from."),
    controls(h("button", { id: "add-note", onclick: addNote }, "Add a note")),
    list,
    notebookFiles(),
  ];
}

addView("notes", { title: "Notes", place: "fix", draw: notesView, filters: [], live: true });
