// From the address to what is shown: a place, which is the summary or a question's part of the
// report, and below it a view of the explorer.
import { DATA } from "./data.js";
import { h, note } from "./dom.js";
import { filterBar, stateFor } from "./filters.js";
import { findingGuide, showExamples } from "./findings.js";
import { oneTabStop } from "./keys.js";
import { VIEWS, WITHHELD_VIEWS, current, link, parseAddress, to } from "./state.js";
import { csvButton, stackTables } from "./tables.js";
import { explainTerms } from "./terms.js";

const PLACES = [...document.querySelectorAll(".place")];
const MAX_FINDINGS_WITH_EXAMPLES = 40;
const MAX_SNAPSHOTS = 30;

const byId = (id) => document.getElementById(id);

// The views that have a tab in this place, as [name, view].
const viewsIn = (place) => [...VIEWS].filter(([, view]) => view.place === place && !view.unlisted);

// The address's `view` is the name of a view, or a place, or "full" for all places at once, or
// "stages" for the section of the stage that `to` names. `target` is the element to scroll to.
function route(state) {
  if (VIEWS.has(state.view)) {
    return { place: VIEWS.get(state.view).place, viewName: state.view, target: byId("explorer") };
  }
  const section = state.view === "stages" ? byId(`section-${state.to}`) : null;
  const isPlace = state.view === "full" || PLACES.some(({ id }) => id === state.view);
  let place = isPlace ? state.view : "summary";
  if (state.view === "stages") place = section?.closest(".place").id ?? "good";
  const target = place === "summary" ? byId(`finding-${state.finding}`) : section;
  const [firstViewName] = viewsIn(place).map(([name]) => name);
  return { place, viewName: firstViewName, target };
}

function drawView(view, state) {
  const title = h("h3", { id: "title", tabIndex: -1 }, view.title);
  if (view.needsScores && !DATA.truth.length) {
    const advice =
      "This needs a model's predictions. Add model to the audit, with a table of samples.";
    return h("div", {}, title, note(advice));
  }
  const chosen = stateFor(view, state);
  const settled = { ...chosen, ...view.settle?.(chosen) };
  const content = view.off?.() || [filterBar(view, chosen, settled), view.draw(settled)];
  const element = h("div", {}, title, content);
  explainTerms(element);
  oneTabStop(element);
  return element;
}

// Places

// For an anonymous report. A finding's link goes, and one in a table stays as text.
function dropLinksToSamples(element) {
  for (const anchor of element.querySelectorAll("a[href^='#']")) {
    const { view } = parseAddress(anchor.hash);
    if (view !== "images" && !WITHHELD_VIEWS.has(view)) continue;
    if (anchor.closest(".controls")) anchor.remove();
    else anchor.replaceWith(...anchor.childNodes);
  }
}

const preparedPlaces = new Set();

// Adds what needs a script, when a place is first shown.
function preparePlace(element) {
  if (preparedPlaces.has(element)) return;
  preparedPlaces.add(element);
  if (DATA.anonymous) {
    dropLinksToSamples(element);
  } else {
    const cards = [...element.querySelectorAll(".finding")];
    cards.slice(0, MAX_FINDINGS_WITH_EXAMPLES).forEach(showExamples);
  }
  for (const details of element.querySelectorAll(".numbers")) {
    const { file, rows } = details.dataset;
    details.append(csvButton(file.replace(/\.csv$/, ""), () => JSON.parse(rows)));
  }
  stackTables(element);
  explainTerms(element);
  oneTabStop(element);
}

// The full detail opens all that is folded, and folds it again when it is left.
let unfolded = [];

function showPlace(place) {
  const isFull = place === "full";
  document.body.dataset.place = place;
  for (const element of PLACES) {
    element.hidden = isFull ? element.id === "validation" : element.id !== place;
    if (!element.hidden) preparePlace(element);
  }
  for (const details of unfolded) details.open = false;
  unfolded = isFull ? [...document.querySelectorAll(".place details:not([open])")] : [];
  for (const details of unfolded) details.open = true;
  byId("printing").hidden = !isFull && place !== "validation";
}

function showNavigation(place, viewName) {
  for (const anchor of byId("menu").querySelectorAll("a")) {
    anchor.href = to(anchor.dataset.place, { finding: "" });
    anchor.setAttribute("aria-current", anchor.dataset.place === place && "page");
  }
  const views = viewsIn(place);
  const jumps = views.map(([name, view]) => link(view.title, name));
  byId(place)
    ?.querySelector(".jumps")
    ?.replaceChildren("Explore:", ...jumps);

  const tabs = views.map(([name, view]) =>
    h("a", { href: to(name), "aria-current": name === viewName && "page" }, view.title),
  );
  const noteAddress = to("notes", { about: location.hash });
  tabs.push(h("a", { className: "noting", href: noteAddress }, "Add a note"));
  const isNotes = viewName === "notes";
  byId("tabs").replaceChildren(...(isNotes ? [] : tabs));
  byId("explorer").hidden = !viewName;
  byId("explorer").querySelector("h2").hidden = isNotes;
}

// Moving between addresses

// What each entry of the history looked like when it was left, so that Back returns to just that.
const snapshots = new Map();
let shown = {}; // its historyKey, place, viewName and state
let addressBeforeNotes = "";

// A control that was changed no longer agrees with the numbers around it, so its view is drawn anew.
const editedViews = new WeakSet();
for (const type of ["input", "change"]) {
  byId("view").addEventListener(type, () => editedViews.add(byId("view").firstChild), true);
}

function takeSnapshot(focused) {
  const drawn = byId("view").firstChild;
  const element = editedViews.has(drawn) ? null : drawn;
  snapshots.set(shown.historyKey, { element, scroll: scrollY, focused });
  if (snapshots.size > MAX_SNAPSHOTS) {
    const [oldestKey] = snapshots.keys();
    snapshots.delete(oldestKey);
  }
}

const focusInPlace = (element) => element?.focus({ preventScroll: true });

function restorePosition({ scroll, focused }) {
  scrollTo(0, scroll);
  focusInPlace(focused.isConnected ? focused : byId(focused.id));
}

function moveTo(place, target) {
  if (target) {
    target.open = true; // it may be a folded finding
    target.tabIndex = -1;
    target.scrollIntoView();
  } else {
    scrollTo(0, 0);
  }
  const isFirstLoad = !shown.place;
  if (isFirstLoad) return;
  if (target === byId("explorer")) focusInPlace(byId("title"));
  else focusInPlace(target ?? byId(place)?.querySelector("h2"));
}

function render() {
  const state = current();
  const { place, viewName, target } = route(state);
  const focused = document.activeElement;
  takeSnapshot(focused);
  if (!history.state) history.replaceState(Math.random(), "");
  const snapshot = snapshots.get(history.state);
  if (viewName === "notes") state.about ??= addressBeforeNotes;
  else addressBeforeNotes = location.hash;

  showPlace(place);
  showNavigation(place, viewName);
  byId("guide").replaceChildren(...findingGuide(state));
  const view = VIEWS.get(viewName);
  if (!view) byId("view").replaceChildren();
  else if (snapshot?.element && !view.live) byId("view").replaceChildren(snapshot.element);
  else byId("view").replaceChildren(drawView(view, state));

  // After a change of a filter, the focus stays on its control.
  const isSameView = shown.place === place && shown.viewName === viewName;
  const control = byId(focused.id);
  if (snapshot) restorePosition(snapshot);
  else if (isSameView && byId("explorer").contains(control)) focusInPlace(control);
  else moveTo(place, target);
  shown = { historyKey: history.state, place, viewName, state };
}

// After an import, or a change in another tab.
function refreshNotebook() {
  const view = VIEWS.get(shown.viewName);
  if (!view?.live) return;
  const { id, selectionStart, selectionEnd } = document.activeElement;
  byId("view").replaceChildren(drawView(view, shown.state));
  const field = byId(id);
  focusInPlace(field);
  if (field?.matches("textarea")) field.setSelectionRange(selectionStart, selectionEnd);
}

function copyFieldsForPrint() {
  for (const copy of document.querySelectorAll(".printed")) copy.remove();
  for (const field of document.querySelectorAll("textarea")) {
    field.after(h("p", { className: "printed" }, field.value));
  }
}

history.scrollRestoration = "manual";
byId("printing").querySelector("button").onclick = () => print();
addEventListener("beforeprint", copyFieldsForPrint);
addEventListener("hashchange", render);
addEventListener("notebook", refreshNotebook);
addEventListener("storage", refreshNotebook);
render();
