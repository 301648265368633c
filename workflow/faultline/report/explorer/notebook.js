// Notes and class knowledge, kept in the browser. Its format is a promise: see docs/report.md.
import { DATA, datasetOf, rowOf, subgroupsOf } from "./data.js";

// The first release kept one notebook for all projects with these two names.
const SHARED_KEY = `faultline:${DATA.audit}:${DATA.model}`, STORAGE_KEY = `${SHARED_KEY}:${DATA.project}`, CLAIM_KEY = `faultline-claimed:${DATA.audit}:${DATA.model}`;
const blank = () => ({ format: "faultline-notes", version: 1, notes: [], classes: [] });
const texts = (entry, ...keys) => keys.every((key) => typeof entry?.[key] === "string");
const listOf = (value, test) => Array.isArray(value) && value.every(test);
const isText = (value) => typeof value === "string";
export const newId = () => crypto.getRandomValues(new Uint32Array(2)).join("-");
export const newNote = (text, view) => ({ id: newId(), time: new Date().toISOString(), kind: "hypothesis", text, view: pinned(view) });

export function hashed(value) {
  let hash = 2166136261n;
  for (const byte of new TextEncoder().encode(JSON.stringify(value))) hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * 1099511628211n);
  return hash.toString(36);
}

// A link names a sample by its place in the report, where a sorted table puts another. So a note's
// link also has the sample's dataset and row, and a digest of how the report describes it.
const samplesOf = (dataset) => [...Array(DATA.truth.length + DATA.others.length).keys()].filter((i) => datasetOf(i) === dataset);
const described = (i) => [rowOf(i), DATA.names[i] ?? [DATA.truth[i], DATA.predicted[i], DATA.confidence[i], subgroupsOf(i)]];
// With no file name, a row can be trusted only while its whole table is unchanged.
const sampleDigest = (i) => hashed(i in DATA.names ? DATA.names[i] : samplesOf(datasetOf(i)).map(described));

function pinned(view) {
  const state = new URLSearchParams(view.slice(1));
  const sample = Number(state.get("sample") ?? NaN);
  if (!rowOf(sample)) return view;
  return `${view}&${new URLSearchParams({ of: datasetOf(sample), row: rowOf(sample), digest: sampleDigest(sample) })}`;
}

// Where a note's link leads in this report: its `address`, or else the sample that is `lost`.
export function followed(view) {
  const { of: dataset, row, digest, ...state } = Object.fromEntries(new URLSearchParams(view.slice(1)));
  if (!digest) return { address: view };
  const samples = samplesOf(dataset);
  const candidates = [...samples.filter((i) => String(rowOf(i)) === row), ...samples.filter((i) => i in DATA.names)];
  const sample = candidates.find((i) => sampleDigest(i) === digest);
  return sample === undefined ? { lost: `${dataset}, row ${row}` } : { address: `#${new URLSearchParams({ ...state, sample })}` };
}

export function parsed(text) {
  let book;
  try {
    book = JSON.parse(text);
  } catch {} // the next line says what is wrong
  if (book?.format !== "faultline-notes") throw new Error("this is not a file of Faultline's notes. Choose one that Export saved");
  if (book.version !== 1) throw new Error("the notes are from a newer Faultline. Open them in its report");
  const whole = listOf(book.notes, (one) => texts(one, "kind", "text", "view"))
    && listOf(book.classes, (one) => texts(one, "name", "description", "questions") && listOf(one.expected, isText))
    && [...book.notes, ...book.classes].every((one) => listOf(one.history ?? [], isText));
  if (!whole) throw new Error("an entry is damaged. Export the notes again");
  // Older notes have only a time, which two copies of one note share.
  const taken = new Set();
  for (const one of book.notes) {
    for (one.id = String(one.id ?? one.time); taken.has(one.id); ) one.id += "+";
    taken.add(one.id);
  }
  return book;
}

// Read afresh for every change, so that two tabs do not overwrite each other.
let unsaved = null, storageTrouble = "";
export function notebook() {
  try {
    // The shared notebook belongs to the first project that changes or exports it.
    const stored = localStorage.getItem(STORAGE_KEY) ?? (!localStorage.getItem(CLAIM_KEY) && localStorage.getItem(SHARED_KEY));
    return unsaved ?? (stored ? parsed(stored) : blank());
  } catch (error) {
    storageTrouble = error.message;
    return (unsaved ??= blank());
  }
}

export const keptText = () => (storageTrouble
  ? `Not saved in this browser (${storageTrouble}). Export before you close the page.`
  : "Saved in this browser as you type. Export to keep or share it.");

export function edit(change) {
  const book = notebook(), result = change(book);
  try {
    if (!unsaved) localStorage.setItem(STORAGE_KEY, JSON.stringify(book));
    if (!unsaved && localStorage.getItem(SHARED_KEY)) localStorage.setItem(CLAIM_KEY, localStorage.getItem(CLAIM_KEY) ?? DATA.project);
  } catch (error) {
    [unsaved, storageTrouble] = [book, error.message];
  }
  document.querySelector("#kept")?.replaceChildren(keptText());
  return result;
}

// Another project's, or this one's before its folder was moved or its audit or model renamed.
export function otherNotebooks() {
  try {
    const claim = localStorage.getItem(CLAIM_KEY), shared = claim && claim !== DATA.project;
    const keys = Object.keys(localStorage).filter((key) => (key === SHARED_KEY ? shared : key.startsWith("faultline:") && key !== STORAGE_KEY));
    const stored = keys.map((key) => ({ audit: key.split(":")[1], model: key.split(":")[2], book: parsed(localStorage.getItem(key)) }));
    return stored.filter(({ book }) => book.notes.length + book.classes.length);
  } catch {
    return [];
  }
}

// A field whose stored text another tab may change. What it would overwrite unseen becomes a note.
export function editText(field, read, write) {
  edit((book) => {
    if (read(book) !== field.dataset.seen) book.notes.push(newNote(`Written in another tab: ${read(book)}`, location.hash));
    write(book, field.value);
    field.dataset.seen = read(book);
  });
}
