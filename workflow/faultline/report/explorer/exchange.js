// Export and import of the notebook. No import loses a text.
import { CLASS, DATA } from "./data.js";
import { controls, counted, download, h, note } from "./dom.js";
import { edit, hashed, keptText, newId, newNote, notebook, otherNotebooks, parsed } from "./notebook.js";

// An entry's `history` has a digest of each state in which it was exported or imported. So an
// import can tell an edited copy of what is here from one that differs for another reason.
const digest = ({ kind, text, description, expected, questions }) => hashed([kind, text, description, expected, questions]);

function stamp(entry) {
  if (entry.history?.at(-1) !== digest(entry)) entry.history = [...(entry.history ?? []), digest(entry)];
  return entry;
}

function relation(own, other) {
  const [ours, theirs] = [own, other].map((one) => one.history ?? []);
  if (digest(own) === digest(other)) return "same";
  if (theirs.includes(digest(own)) && theirs.length >= ours.length) return "newer";
  return ours.includes(digest(other)) ? "older" : "apart";
}

function mergeNote(book, other) {
  const own = book.notes.find((one) => one.id === other.id), how = own ? relation(own, other) : "new";
  if (how === "newer") Object.assign(own, stamp(other));
  const copied = how === "apart" && book.notes.some((one) => digest(one) === digest(other));
  if (how === "new" || (how === "apart" && !copied)) book.notes.push(stamp({ ...other, id: own ? newId() : other.id }));
  return copied ? "same" : how;
}

function mergeClass(book, other) {
  const own = book.classes.find((one) => one.name === other.name), how = own ? relation(own, other) : "new";
  if (how === "new") book.classes.push(stamp(other));
  if (how === "newer") Object.assign(own, stamp(other));
  if (how === "apart") {
    for (const key of ["description", "questions"].filter((key) => other[key] && other[key] !== own[key])) {
      if (own[key]) book.notes.push(newNote(`The ${key} of “${own.name}” before an import: ${own[key]}`, ""));
      own[key] = other[key];
    }
    own.expected = [...new Set([...own.expected, ...other.expected])];
    own.history = [...(own.history ?? []), digest(other)];
  }
  return how;
}

let lastImport = "";
function takeIn(other) {
  const unknown = other.classes.filter((one) => !CLASS.has(one.name)).map((one) => `“${one.name}”`);
  const hows = edit((book) => [...other.notes.map((one) => mergeNote(book, one)), ...other.classes.filter((one) => CLASS.has(one.name)).map((one) => mergeClass(book, one))]);
  const number = (...kinds) => hows.filter((how) => kinds.includes(how)).length;
  lastImport = `Imported: ${number("new")} new, ${number("newer")} updated, ${number("same", "older")} already here.`
    + (number("apart") ? ` ${number("apart")} differed from what was here, and both texts are kept, under Notes.` : "")
    + (unknown.length ? ` Left out, since this model has no such class: ${unknown.join(", ")}.` : "");
  dispatchEvent(new Event("notebook"));
}

export function notebookFiles() {
  const status = h("p", { id: "kept", className: "quiet", role: "status" }, (notebook(), lastImport || keptText()));
  lastImport = "";
  const save = () => download(`${DATA.audit}-notes.json`, "application/json", edit((book) => {
    [...book.notes, ...book.classes].forEach(stamp);
    return JSON.stringify(book, null, 1);
  }));
  const upload = async ({ target }) => {
    try {
      takeIn(parsed(await target.files[0].text()));
    } catch (error) {
      status.textContent = `Nothing was imported: ${error.message}.`;
    }
    target.value = "";
  };
  const others = otherNotebooks().map(({ audit, model, book }) => h("button", { onclick: () => takeIn(book) }, `Import ${counted(book.notes.length, "note")} and what is known of ${book.classes.length} of the classes, from “${audit}” on “${model}”`));
  return [
    controls(h("button", { id: "export", onclick: save }, "Export"), h("label", {}, "Import ", h("input", { type: "file", accept: ".json", onchange: upload }))), status,
    others.length > 0 && [note("This browser also has notes from reports with other names or in other folders. They are no part of this one, unless you import them."), controls(others)],
  ];
}
