// A button for each choice, or for the best matches of a search where there are many.
import { $, make } from "./dom.js";

const MOST_BUTTONS = 12, MOST_KEYS = 9;
const folded = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").replace(/[_\s-]+/g, " ").trim().toLowerCase();

// An object would put the classes that look like numbers first, so these come as a list.
export const choicesOf = (task) => task.classes?.map((name) => [name, name]) ?? Object.entries(task.choices ?? {});

export function showChoices(task, send) {
  const choices = choicesOf(task), many = choices.length > MOST_BUTTONS, search = $("#search");
  // Where classes are digits, each is its own key. Otherwise pressing 1 would answer "0".
  const isDigit = (text) => /^\d$/.test(text), digits = choices.some(([, text]) => isDigit(text));
  const keyOf = (text, i) => (many ? "" : digits ? (isDigit(text) ? text : "") : i < MOST_KEYS ? `${i + 1}` : "");
  const list = (own) => $("#choices").replaceChildren(...own.map(([value, text], i) => {
    const key = keyOf(text, i), hint = key && !digits ? [make("kbd", {}, key), " "] : [];
    return make("button", { type: "button", value, ariaKeyShortcuts: key || null, onclick: () => send(value) }, ...hint, text);
  }));
  $("#searching").hidden = !many;
  if (!many) return list(choices);
  const names = choices.map(([, text]) => folded(text));
  search.oninput = () => {
    const typed = folded(search.value), words = typed.split(" ");
    const rank = (i) => (choices[i][1] === search.value ? 0 : names[i] === typed ? 1 : names[i].startsWith(typed) ? 2 : 3);
    const found = [...names.keys()].filter((i) => words.every((word) => names[i].includes(word))).sort((a, b) => rank(a) - rank(b));
    list(found.slice(0, MOST_BUTTONS).map((i) => choices[i]));
    $("#matches").textContent = !typed ? `${choices.length} classes`
      : found.length ? `${found.length} of ${choices.length} match. Enter takes the first.` : "No class matches.";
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
