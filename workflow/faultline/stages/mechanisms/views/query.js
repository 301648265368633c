import { CLASS, CONCEPTS, DATA, select } from "../../../report/explorer/data.js";
import { controls, count, h, note } from "../../../report/explorer/dom.js";
import { table } from "../../../report/explorer/tables.js";
import { SAMPLE_FILTERS } from "../../../report/explorer/cell.js";
import { gallery } from "../../../report/explorer/gallery.js";
import { matrixTable, selectCell, shownClasses } from "../../../report/explorer/matrix.js";
import { SCORES, annotatedAmong, bySimulation, noConcepts, noneLeft, partsOf, quoted, readable, scored } from "./scores.js";
import { addView, changed, link } from "../../../report/explorer/state.js";

// Findings print a concept in curly quotes, and join several with &.
const tokensOf = (text) => (text.match(/“[^”]*”|"(?:[^"]|"")*"|[()]|[^\s()"“]+|["“]/g) ?? []).map((token) =>
  (token === "&" ? "AND" : /^“.*”$/s.test(token) ? quoted(token.slice(1, -1)) : token));

// A test of a sample, from a text such as: face AND NOT ("water (blue)" OR grass)
function parseQuery(text) {
  const tokens = tokensOf(text);
  const isWord = (token) => token && !/^(and|or|not|[()]|".*)$/is.test(token);
  const take = (word) => tokens[0]?.toUpperCase() === word && tokens.shift();
  function one() {
    if (take("NOT")) return ((inner) => (i) => !inner(i))(one());
    if (take("(")) {
      const inner = either();
      if (!take(")")) throw new Error("A bracket is not closed.");
      return inner;
    }
    const words = tokens[0]?.length > 1 && tokens[0][0] === '"' ? [tokens.shift().slice(1, -1).replaceAll('""', '"')] : [];
    if (!words.length) while (isWord(tokens[0])) words.push(tokens.shift());
    if (!words.length) throw new Error(`A concept is missing ${tokens.length ? `before ${tokens[0]}` : "at the end"}.`);
    const name = words.join(" ").toLowerCase(), whole = [name, quoted(name)].find((one) => CONCEPTS.has(one));
    const parts = (whole ? [whole] : partsOf(name)).map((part) => CONCEPTS.get(part));
    if (!parts.length || parts.includes(undefined)) throw new Error(`Nobody named the concept “${words.join(" ")}”.`);
    return (i) => parts.every((own) => own.has(i));
  }
  const joined = (word, next, method) => () => {
    const parts = [next()];
    while (take(word)) parts.push(next());
    return (i) => parts[method]((part) => part(i));
  };
  const either = joined("OR", joined("AND", one, "every"), "some");
  const test = tokens.length ? either() : () => true;
  if (tokens.length) throw new Error(`Expected AND or OR before ${tokens[0]}. Put quotes around a concept with brackets.`);
  return test;
}

// The concept narrows the whole query, unless that ends in an open operator.
function withConcept(query, name) {
  const tokens = tokensOf(query).map((token) => token.toUpperCase());
  if (!tokens.length || ["AND", "OR", "NOT", "("].includes(tokens.at(-1))) return `${query} ${quoted(name)}`.trim();
  let depth = 0;
  const loose = tokens.some((token) => !(depth += (token === "(") - (token === ")")) && token === "OR");
  return `${loose ? `(${query})` : query} AND ${quoted(name)}`;
}

const matching = (state) => annotatedAmong(selectCell(state)).filter(parseQuery(state.query ?? ""));

function queryResult(state) {
  const { dataset, subgroup, outcome, query = "", predicted } = state, test = parseQuery(query);
  const images = annotatedAmong(select({ dataset, subgroup, outcome })), showing = images.filter(test);
  const passing = annotatedAmong(selectCell(state)), found = passing.filter(test);
  if (!passing.length) return noneLeft();
  const codes = shownClasses(showing), inClass = (own, code) => own.filter((i) => DATA.predicted[i] === code).length;
  const scores = (predicted ? [CLASS.get(predicted)] : codes).map((code) => () => {
    const row = scored(images.length, showing.length, inClass(showing, code), inClass(images, code));
    return [DATA.classes[code], link(count(row.both), "query", { query, outcome, predicted: DATA.classes[code] }), ...Object.entries(SCORES).map(([key, style]) => style(row[key]))];
  });
  return [
    h("p", { id: "matches" }, `${count(found.length)} of ${count(passing.length)} annotated images match.`), gallery(found, 24),
    h("h3", {}, "Scores"), passing.length < images.length && note(`These and the matrix cover every class: ${count(images.length)} annotated images.`), table(["Predicted", "Matches", ...Object.keys(SCORES)], scores),
    h("h3", {}, "Matches in each cell"), matrixTable(showing, codes, "", (text, where) => link(text, "query", { query, outcome, ...where })),
  ];
}

function queryView(state) {
  const field = h("input", { id: "query", value: state.query ?? "", placeholder: "face AND NOT grass", "aria-label": "Concepts joined by AND, OR and NOT" });
  const run = (query) => (location.hash = changed({ query }));
  const onsubmit = (event) => (event.preventDefault(), run(field.value));
  const commonest = [...CONCEPTS].sort(([, a], [, b]) => b.size - a.size).slice(0, 16).map(([name]) => h("button", {
    onclick: () => run(withConcept(field.value, name)),
  }, readable(name)));
  let result;
  try {
    result = queryResult(state);
  } catch (error) {
    result = h("p", { className: "warning", role: "alert" }, error.message);
  }
  return [
    h("form", { className: "controls", onsubmit }, field, h("button", {}, "Ask")), controls(commonest),
    result, bySimulation(),
  ];
}

addView("query", { title: "Query", place: "why", draw: queryView, filters: SAMPLE_FILTERS, samples: matching, samplesAre: "images that show it", off: noConcepts });
