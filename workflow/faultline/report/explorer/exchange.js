// Export and import of the notebook. No import loses a text.
import { CLASS, DATA } from "./data.js";
import { controls, counted, download, h, note } from "./dom.js";
import {
  edit,
  hashOf,
  newId,
  newNote,
  notebook,
  otherNotebooks,
  parseNotebook,
  storageStatus,
} from "./notebook.js";

// Of a note or of a class's entry, each of which has only some of these keys.
function digestOf({ kind, text, description, expected, questions }) {
  return hashOf([kind, text, description, expected, questions]);
}

// An entry's `history` has a digest of each state in which it was exported or imported. So an
// import can tell an edited copy of what is here from one that differs for another reason.
function recordState(entry) {
  const history = entry.history ?? [];
  const digest = digestOf(entry);
  if (history.at(-1) !== digest) entry.history = [...history, digest];
  return entry;
}

// How an imported entry stands to the local one: "new", "same", "newer", "older" or "diverged".
function compareEntries(local, imported) {
  if (!local) return "new";
  if (digestOf(local) === digestOf(imported)) return "same";
  const localHistory = local.history ?? [];
  const importedHistory = imported.history ?? [];
  const descendsFromLocal = importedHistory.includes(digestOf(local));
  if (descendsFromLocal && importedHistory.length >= localHistory.length) return "newer";
  return localHistory.includes(digestOf(imported)) ? "older" : "diverged";
}

function mergeNote(book, imported) {
  const local = book.notes.find((entry) => entry.id === imported.id);
  const relation = compareEntries(local, imported);
  if (relation === "new") book.notes.push(recordState({ ...imported }));
  if (relation === "newer") Object.assign(local, recordState(imported));
  if (relation === "diverged") {
    const isAlreadyCopied = book.notes.some((entry) => digestOf(entry) === digestOf(imported));
    if (isAlreadyCopied) return "same";
    book.notes.push(recordState({ ...imported, id: newId() }));
  }
  return relation;
}

function mergeClass(book, imported) {
  const local = book.classes.find((entry) => entry.name === imported.name);
  const relation = compareEntries(local, imported);
  if (relation === "new") book.classes.push(recordState(imported));
  if (relation === "newer") Object.assign(local, recordState(imported));
  if (relation === "diverged") mergeDivergedClass(book, local, imported);
  return relation;
}

// The imported texts win, and those that they replace become notes.
function mergeDivergedClass(book, local, imported) {
  for (const key of ["description", "questions"]) {
    if (!imported[key] || imported[key] === local[key]) continue;
    if (local[key]) {
      book.notes.push(newNote(`The ${key} of “${local.name}” before an import: ${local[key]}`, ""));
    }
    local[key] = imported[key];
  }
  local.expected = [...new Set([...local.expected, ...imported.expected])];
  local.history = [...(local.history ?? []), digestOf(imported)];
}

function describeImport(relations, unknownClasses) {
  const n = { new: 0, newer: 0, same: 0, older: 0, diverged: 0 };
  for (const relation of relations) n[relation] += 1;
  let message = `Imported: ${n.new} new, ${n.newer} updated, ${n.same + n.older} already here.`;
  if (n.diverged) {
    message += ` ${n.diverged} differed from what was here, and both texts are kept, under Notes.`;
  }
  if (unknownClasses.length) {
    const names = unknownClasses.map(({ name }) => `“${name}”`).join(", ");
    message += ` Left out, since this model has no such class: ${names}.`;
  }
  return message;
}

// An import draws the view again, which then shows this once.
let importMessage = "";

function importNotebook(imported) {
  const knownClasses = imported.classes.filter(({ name }) => CLASS.has(name));
  const unknownClasses = imported.classes.filter(({ name }) => !CLASS.has(name));
  const relations = edit((book) => [
    ...imported.notes.map((entry) => mergeNote(book, entry)),
    ...knownClasses.map((entry) => mergeClass(book, entry)),
  ]);
  importMessage = describeImport(relations, unknownClasses);
  dispatchEvent(new Event("notebook"));
}

function exportNotebook() {
  const text = edit((book) => {
    for (const entry of [...book.notes, ...book.classes]) recordState(entry);
    return JSON.stringify(book, null, 1);
  });
  download(`${DATA.audit}-notes.json`, "application/json", text);
}

function importButton({ audit, model, book }) {
  const notes = counted(book.notes.length, "note");
  const classes = `what is known of ${book.classes.length} of the classes`;
  const label = `Import ${notes} and ${classes}, from “${audit}” on “${model}”`;
  return h("button", { onclick: () => importNotebook(book) }, label);
}

function offerOtherNotebooks() {
  const buttons = otherNotebooks().map(importButton);
  if (!buttons.length) return null;
  const explanation = note(
    "This browser also has notes from reports with other names or in other folders. ",
    "They are no part of this one, unless you import them.",
  );
  return [explanation, controls(buttons)];
}

// The controls for export and import, and a line on whether the notebook is saved.
export function notebookFiles() {
  notebook(); // reading it shows whether the storage works
  const message = importMessage || storageStatus();
  importMessage = "";
  const status = h("p", { id: "kept", className: "quiet", role: "status" }, message);

  async function importFile({ target }) {
    try {
      importNotebook(parseNotebook(await target.files[0].text()));
    } catch (error) {
      status.textContent = `Nothing was imported: ${error.message}.`;
    }
    target.value = "";
  }

  const exportButton = h("button", { id: "export", onclick: exportNotebook }, "Export");
  const fileInput = h("input", { type: "file", accept: ".json", onchange: importFile });
  return [
    controls(exportButton, h("label", {}, "Import ", fileInput)),
    status,
    offerOtherNotebooks(),
  ];
}
