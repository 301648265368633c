// A button for each choice, or for the best matches of a search where there are many.
import { $, make } from "./dom.js";

const MAX_BUTTONS = 12;
const MAX_NUMBER_KEYS = 9;

// A task's choices, as [value, text] pairs.
export function choicesOf(task) {
  // An object would put the classes that look like numbers first, so classes come as a list.
  if (task.classes) return task.classes.map((name) => [name, name]);
  return Object.entries(task.choices ?? {});
}

export function showChoices(task, send) {
  const choices = choicesOf(task);
  const needsSearch = choices.length > MAX_BUTTONS;
  $("#searching").hidden = !needsSearch;
  if (needsSearch) showSearch(choices, send);
  else showButtons(choices, shortcutKeys(choices), send);
}

// Where classes are digits, each is its own key. Otherwise pressing 1 would answer "0".
function shortcutKeys(choices) {
  const texts = choices.map(([, text]) => text);
  if (texts.some(isDigit)) return texts.map((text) => (isDigit(text) ? text : null));
  return texts.map((_, i) => (i < MAX_NUMBER_KEYS ? `${i + 1}` : null));
}

function isDigit(text) {
  return /^\d$/.test(text);
}

function showButtons(choices, keys, send) {
  const buttons = choices.map(([value, text], i) => {
    const key = keys[i] ?? null;
    const hint = key && !isDigit(text) ? [make("kbd", {}, key), " "] : [];
    const properties = { type: "button", value, ariaKeyShortcuts: key, onclick: () => send(value) };
    return make("button", properties, ...hint, text);
  });
  $("#choices").replaceChildren(...buttons);
}

function showSearch(choices, send) {
  const search = $("#search");
  const names = choices.map(([, text]) => normalise(text));
  search.oninput = () => {
    const matches = findMatches(choices, names, search.value);
    showButtons(matches.slice(0, MAX_BUTTONS), [], send);
    $("#matches").textContent = describeMatches(search.value, matches.length, choices.length);
  };
  search.onkeydown = (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    if (search.value.trim() && !event.repeat) $("#choices button")?.click();
  };
  search.value = "";
  search.oninput();
  search.focus();
}

// The choices whose normalised names hold every typed word, the closest first.
function findMatches(choices, names, typed) {
  const query = normalise(typed);
  const words = query.split(" ");
  const rank = (i) => {
    const [, text] = choices[i];
    if (text === typed) return 0;
    if (names[i] === query) return 1;
    return names[i].startsWith(query) ? 2 : 3;
  };
  return [...names.keys()]
    .filter((i) => words.every((word) => names[i].includes(word)))
    .sort((i, j) => rank(i) - rank(j))
    .map((i) => choices[i]);
}

function describeMatches(typed, matchCount, choiceCount) {
  if (!normalise(typed)) return `${choiceCount} classes`;
  if (!matchCount) return "No class matches.";
  return `${matchCount} of ${choiceCount} match. Enter takes the first.`;
}

// Without accents, separators and letter case.
function normalise(text) {
  const unaccented = text.normalize("NFD").replace(/\p{M}/gu, "");
  return unaccented.replace(/[_\s-]+/g, " ").trim().toLowerCase();
}
