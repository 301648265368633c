// From the address to what is shown: a place, which is the summary or a question, and a view below it.
import { DATA } from "./data.js";
import { h, note } from "./dom.js";
import { applied, filterBar } from "./filters.js";
import { guide, showExamples } from "./findings.js";
import { oneTabStop } from "./keys.js";
import { LEFT_OUT, VIEWS, current, link, to } from "./state.js";
import { csvButton, tableRows } from "./tables.js";
import { explainTerms } from "./terms.js";

const part = (id) => document.getElementById(id);
const PLACES = [...document.querySelectorAll(".place")];
const viewsOf = (place) => [...VIEWS].filter(([, view]) => view.place === place && !view.unlisted);

// `target` is where to scroll to. The first release's links name `findings`, `stages` and `decision`.
function route(state) {
  const view = VIEWS.get(state.view);
  if (view) return { place: view.place, name: state.view, target: part("explorer") };
  const stage = state.view === "stages" && part(`section-${state.to === "decision" ? "regions" : state.to}`);
  const known = state.view === "full" || PLACES.some((one) => one.id === state.view);
  const place = stage ? stage.closest(".place").id : state.view === "stages" ? "good" : known ? state.view : "summary";
  return { place, name: viewsOf(place)[0]?.[0], target: stage || (place === "summary" && part(`finding-${state.finding}`)) };
}

function drawn(view, state) {
  const own = applied(view, state), settled = { ...own, ...view.settle?.(own) };
  const title = h("h3", { id: "title", tabIndex: -1 }, view.title);
  if (view.needsScores && !DATA.truth.length) return h("div", {}, title, note("This needs a model's predictions. Add model to the audit, with a table of samples."));
  const element = h("div", {}, title, view.off?.() || [filterBar(view, own, settled), view.draw(settled)]);
  explainTerms(element);
  oneTabStop(element);
  return element;
}

// In an anonymous report. A finding's link goes, and one in a table stays as text.
function dropLinksToSamples(place) {
  for (const a of place.querySelectorAll("a[href^='#']")) {
    const view = new URLSearchParams(a.hash.slice(1)).get("view");
    if (LEFT_OUT.has(view) || view === "images") a.replaceWith(...(a.closest(".controls") ? [] : a.childNodes));
  }
}

const prepared = new Set();
function prepare(place) {
  if (prepared.has(place)) return;
  prepared.add(place);
  if (DATA.anonymous) dropLinksToSamples(place);
  else place.querySelectorAll(".finding").forEach((card, k) => k < 40 && showExamples(card));
  for (const one of place.querySelectorAll(".numbers")) one.append(csvButton(one.dataset.file.replaceAll("/", "-"), () => tableRows(one.querySelector("table"))));
  explainTerms(place);
  oneTabStop(place);
}

let openedForFull = [], cameFrom = "";
function showPlace(place, name) {
  document.body.dataset.place = place;
  for (const one of PLACES) {
    one.hidden = place === "full" ? one.id === "validation" : one.id !== place;
    if (!one.hidden) prepare(one);
  }
  for (const one of openedForFull) one.open = false;
  openedForFull = place === "full" ? [...document.querySelectorAll(".place details:not([open])")] : [];
  for (const one of openedForFull) one.open = true;
  for (const a of part("menu").querySelectorAll("a")) {
    a.href = to(a.dataset.place, { finding: "" });
    a.setAttribute("aria-current", a.dataset.place === place && "page");
  }
  const views = viewsOf(place), noting = h("a", { className: "noting", href: to("notes", { about: location.hash }) }, "Add a note");
  const tabs = views.map(([key, view]) => h("a", { href: to(key), "aria-current": key === name && "page" }, view.title));
  part("tabs").replaceChildren(...(name === "notes" ? [] : [...tabs, noting]));
  part(place)?.querySelector(".jumps")?.replaceChildren("Explore:", ...views.map(([key, view]) => link(view.title, key)));
  part("explorer").hidden = !name;
  part("explorer").firstElementChild.hidden = name === "notes";
  part("printing").hidden = !["full", "validation"].includes(place);
}

// What each entry of the history looked like when it was left, so that Back returns to just that.
const left = new Map(), KEPT = 30;
let shown = {};
function render() {
  const state = current(), { place, name, target } = route(state), view = VIEWS.get(name), focused = document.activeElement;
  left.set(shown.key, { element: part("view").firstChild, scroll: scrollY, focused });
  if (left.size > KEPT) left.delete(left.keys().next().value);
  if (!history.state) history.replaceState(Math.random(), "");
  const before = left.get(history.state), settings = name === "notes" ? { about: cameFrom, ...state } : state;
  if (name !== "notes") cameFrom = location.hash;
  showPlace(place, name);
  part("guide").replaceChildren(...guide(state));
  part("view").replaceChildren(...(view ? [(!view.live && before?.element) || drawn(view, settings)] : []));
  const stays = shown.place === place && shown.name === name && part("explorer").contains(part(focused.id));
  if (before) {
    scrollTo(0, before.scroll);
    (before.focused.isConnected ? before.focused : part(before.focused.id))?.focus({ preventScroll: true });
  } else if (stays) {
    part(focused.id).focus({ preventScroll: true });
  } else {
    if (target) Object.assign(target, { open: true, tabIndex: -1 }).scrollIntoView();
    else scrollTo(0, 0);
    if (shown.place) (target === part("explorer") ? part("title") : target || part(place)?.querySelector("h2"))?.focus({ preventScroll: true });
  }
  shown = { key: history.state, place, name, settings };
}

// After an import, or a change in another tab.
function refreshNotebook() {
  const view = VIEWS.get(shown.name), { id, selectionStart, selectionEnd } = document.activeElement;
  if (!view?.live) return;
  part("view").replaceChildren(drawn(view, shown.settings));
  part(id)?.focus({ preventScroll: true });
  if (part(id)?.matches("textarea")) part(id).setSelectionRange(selectionStart, selectionEnd);
}

history.scrollRestoration = "manual";
part("printing").firstChild.onclick = () => print();
addEventListener("hashchange", render);
for (const event of ["notebook", "storage"]) addEventListener(event, refreshNotebook);
render();
