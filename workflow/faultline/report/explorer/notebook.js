// Notes and class knowledge, kept in the browser. Its format is a promise: see docs/report.md.
import { DATA } from "./data.js";
import { h } from "./dom.js";
import { controls } from "./state.js";

const STORAGE_KEY = `faultline:${DATA.audit}:${DATA.model}`;
const blank = () => ({ format: "faultline-notes", version: 1, notes: [], classes: [] });
const texts = (entry, ...keys) => keys.every((key) => typeof entry?.[key] === "string");

function checked(text) {
  const book = JSON.parse(text);
  if (book?.format !== "faultline-notes") throw new Error("this is not a file of Faultline's notes");
  if (book.version !== 1) throw new Error("the notes are from a newer Faultline");
  const whole = book.notes.every((one) => texts(one, "kind", "text", "view"))
    && book.classes.every((one) => texts(one, "name", "description", "questions") && one.expected.every((e) => typeof e === "string"));
  if (!whole) throw new Error("an entry is damaged");
  return book;
}

// Read afresh for every change, so that two tabs do not overwrite each other.
let unsaved = null, storageTrouble = "";
export function notebook() {
  try {
    const stored = localStorage.getItem(STORAGE_KEY);
    return unsaved ?? (stored ? checked(stored) : blank());
  } catch (error) {
    storageTrouble = error.message;
    return (unsaved ??= blank());
  }
}

export function edit(change) {
  const book = notebook();
  change(book);
  try {
    if (!unsaved) localStorage.setItem(STORAGE_KEY, JSON.stringify(book));
  } catch (error) {
    [unsaved, storageTrouble] = [book, error.message];
  }
  document.querySelector("#kept")?.replaceChildren(keptText());
}

const keptText = () => (storageTrouble
  ? `Not saved in this browser (${storageTrouble}). Export before you close the page.`
  : "Saved in this browser as you type. Export to keep or share it.");

function mergeInto(book, other) {
  const known = new Set(book.notes.map((one) => JSON.stringify(one)));
  book.notes.push(...other.notes.filter((one) => !known.has(JSON.stringify(one))));
  for (const entry of other.classes) {
    const own = book.classes.find((one) => one.name === entry.name);
    if (!own) book.classes.push(entry);
    for (const key of own ? ["description", "questions"] : []) {
      if (!own[key].includes(entry[key])) own[key] = `${own[key]}\n${entry[key]}`.trim();
    }
    if (own) own.expected = [...new Set([...own.expected, ...entry.expected])];
  }
}

export function notebookFiles() {
  const status = h("span", { id: "kept", className: "quiet", role: "status" }, (notebook(), keptText()));
  const download = () => {
    const href = URL.createObjectURL(new Blob([JSON.stringify(notebook(), null, 1)], { type: "application/json" }));
    h("a", { href, download: `${DATA.audit}-notes.json` }).click();
  };
  const upload = async ({ target }) => {
    try {
      const other = checked(await target.files[0].text());
      edit((book) => mergeInto(book, other));
      dispatchEvent(new Event("hashchange"));
    } catch (error) {
      status.textContent = `Nothing was imported: ${error.message}.`;
    }
  };
  const file = h("input", { type: "file", accept: ".json", onchange: upload });
  return controls(h("button", { id: "export", onclick: download }, "Export"), h("label", {}, "Import ", file), status);
}
