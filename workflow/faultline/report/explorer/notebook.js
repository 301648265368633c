// Notes and class knowledge, kept in the browser. Its format is a promise: see docs/reference/report.md.
import { DATA, UNSCORED, datasetOf, rowOf, subgroupsOf } from "./data.js";
import { parseAddress } from "./state.js";

const FORMAT = "faultline-notes";
const VERSION = 1;

// The first release kept one notebook for all projects with the same audit and model names. It
// belongs to the first project that changes or exports it, which is recorded under CLAIM_KEY.
const SHARED_KEY = `faultline:${DATA.audit}:${DATA.model}`;
const CLAIM_KEY = `faultline-claimed:${DATA.audit}:${DATA.model}`;
const STORAGE_KEY = `${SHARED_KEY}:${DATA.project}`;

const emptyNotebook = () => ({ format: FORMAT, version: VERSION, notes: [], classes: [] });

export const newId = () => crypto.getRandomValues(new Uint32Array(2)).join("-");

export function newNote(text, address) {
  return {
    id: newId(),
    time: new Date().toISOString(),
    kind: "hypothesis",
    text,
    view: pinSample(address),
  };
}

// FNV-1a of the value's JSON, in 64 bits. Stored notes hold these, so the constants must stay.
export function hashOf(value) {
  let hash = 2166136261n;
  for (const byte of new TextEncoder().encode(JSON.stringify(value))) {
    hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * 1099511628211n);
  }
  return hash.toString(36);
}

// Links from notes

function samplesOf(dataset) {
  const indices = [...Array(DATA.truth.length + UNSCORED.length).keys()];
  return indices.filter((i) => datasetOf(i) === dataset);
}

function describeSample(i) {
  const outcome = [DATA.truth[i], DATA.predicted[i], DATA.confidence[i], subgroupsOf(i)];
  return [rowOf(i), DATA.names[i] ?? outcome];
}

// With no file name, a row can be trusted only while its whole table is unchanged.
function sampleDigest(i) {
  return hashOf(i in DATA.names ? DATA.names[i] : samplesOf(datasetOf(i)).map(describeSample));
}

// A link names a sample by its index, which another sample takes if the table is sorted anew. So a
// note's link also has the sample's dataset and row, and a digest of how the report describes it.
function pinSample(address) {
  const i = Number(parseAddress(address).sample);
  if (!rowOf(i)) return address;
  const pin = new URLSearchParams({ of: datasetOf(i), row: rowOf(i), digest: sampleDigest(i) });
  return `${address}&${pin}`;
}

// Stored notes may use the names that the first release had in its links.
function withCurrentNames({ candidate, ...state }) {
  if (candidate) state.dataset = candidate;
  if (state.view === "findings") state.view = "summary";
  if (state.view === "stages" && !state.to) state.view = "good";
  if (state.view === "stages" && state.to === "decision") state.to = "regions";
  return state;
}

// Where a note's link leads in this report: its `address`, or else the `lostSample` it was about.
export function resolveLink(stored) {
  if (!stored.startsWith("#")) return {};
  const { of: dataset, row, digest, ...state } = withCurrentNames(parseAddress(stored));
  if (digest) {
    const indices = samplesOf(dataset);
    const inSameRow = indices.filter((i) => String(rowOf(i)) === row);
    const named = indices.filter((i) => i in DATA.names);
    state.sample = [...inSameRow, ...named].find((i) => sampleDigest(i) === digest);
    if (state.sample === undefined) return { lostSample: `${dataset}, row ${row}` };
  }
  return { address: `#${new URLSearchParams(state)}` };
}

// Reading

const isText = (value) => typeof value === "string";
const isListOf = (value, isValid) => Array.isArray(value) && value.every(isValid);

function isEntry(entry, textKeys) {
  return textKeys.every((key) => isText(entry?.[key])) && isListOf(entry.history ?? [], isText);
}

const isNote = (entry) => isEntry(entry, ["kind", "text", "view"]);
const isClass = (entry) =>
  isEntry(entry, ["name", "description", "questions"]) && isListOf(entry.expected, isText);

function parseJsonOrNull(text) {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}

// Older notes have no id but their time, which two copies of one note share.
function assignIds(notes) {
  const taken = new Set();
  for (const entry of notes) {
    entry.id = String(entry.id ?? entry.time);
    while (taken.has(entry.id)) entry.id += "+";
    taken.add(entry.id);
  }
}

export function parseNotebook(text) {
  const book = parseJsonOrNull(text);
  if (book?.format !== FORMAT) {
    throw new Error("this is not a file of Faultline's notes. Choose one that Export saved");
  }
  if (book.version !== VERSION) {
    throw new Error("the notes are from a newer Faultline. Open them in its report");
  }
  if (!isListOf(book.notes, isNote) || !isListOf(book.classes, isClass)) {
    throw new Error("an entry is damaged. Export the notes again");
  }
  assignIds(book.notes);
  return book;
}

// Storage

// Once the browser's storage has failed, the notebook lives here.
let unsavedBook = null;
let storageError = "";

function storedText() {
  const text = localStorage.getItem(STORAGE_KEY);
  if (text !== null || localStorage.getItem(CLAIM_KEY)) return text;
  return localStorage.getItem(SHARED_KEY);
}

// It is read afresh for every change, so that two tabs do not overwrite each other.
export function notebook() {
  if (unsavedBook) return unsavedBook;
  try {
    const text = storedText();
    return text ? parseNotebook(text) : emptyNotebook();
  } catch (error) {
    storageError = error.message;
    unsavedBook = emptyNotebook();
    return unsavedBook;
  }
}

function save(book) {
  if (unsavedBook) return;
  try {
    localStorage.setItem(STORAGE_KEY, JSON.stringify(book));
    if (localStorage.getItem(SHARED_KEY) && localStorage.getItem(CLAIM_KEY) === null) {
      localStorage.setItem(CLAIM_KEY, DATA.project);
    }
  } catch (error) {
    storageError = error.message;
    unsavedBook = book;
  }
}

export function storageStatus() {
  if (!storageError) return "Saved in this browser as you type. Export to keep or share it.";
  return `Not saved in this browser (${storageError}). Export before you close the page.`;
}

// Applies a change to the notebook, saves it, and returns what the change returns.
export function edit(change) {
  const book = notebook();
  const result = change(book);
  save(book);
  document.querySelector("#kept")?.replaceChildren(storageStatus());
  return result;
}

// Saves a field whose stored text another tab may change. A text that the field would overwrite
// unseen becomes a note. The field's `data-seen` holds the stored text that it last knew.
export function editText(field, read, write) {
  edit((book) => {
    if (read(book) !== field.dataset.seen) {
      book.notes.push(newNote(`Written in another tab: ${read(book)}`, location.hash));
    }
    write(book, field.value);
    field.dataset.seen = read(book);
  });
}

function isOtherNotebook(key) {
  if (key !== SHARED_KEY) return key.startsWith("faultline:") && key !== STORAGE_KEY;
  const owner = localStorage.getItem(CLAIM_KEY);
  return Boolean(owner) && owner !== DATA.project;
}

// Another project's, or this one's before its folder was moved or its audit or model renamed.
export function otherNotebooks() {
  try {
    const keys = Object.keys(localStorage).filter(isOtherNotebook);
    const notebooks = keys.map((key) => {
      const [, audit, model] = key.split(":");
      return { audit, model, book: parseNotebook(localStorage.getItem(key)) };
    });
    return notebooks.filter(({ book }) => book.notes.length || book.classes.length);
  } catch {
    return [];
  }
}
