// The view that finds images by their concepts, as in: face AND NOT ("water (blue)" OR grass)
import { CLASS, CONCEPTS, DATA, select } from "../../../report/explorer/data.js";
import { controls, count, h, note } from "../../../report/explorer/dom.js";
import { table } from "../../../report/explorer/tables.js";
import { SAMPLE_FILTERS } from "../../../report/explorer/cell.js";
import { gallery } from "../../../report/explorer/gallery.js";
import { matrixTable, selectCell, shownClasses } from "../../../report/explorer/matrix.js";
import { SCORES, annotatedAmong, associationScores, whoNamed, noConcepts } from "./scores.js";
import { noImagePassesNote, quoted, readable, scoreCells, splitMechanism } from "./scores.js";
import { addView, changed, link } from "../../../report/explorer/state.js";

const QUERY_TOKEN = /“[^”]*”|"(?:[^"]|"")*"|[()]|[^\s()"“]+|["“]/g;
const CONCEPT_BUTTONS = 16;

// Findings print a concept in curly quotes, and join several with &.
function tokenizeQuery(text) {
  return (text.match(QUERY_TOKEN) ?? []).map((token) => {
    if (token === "&") return "AND";
    return /^“.*”$/s.test(token) ? quoted(token.slice(1, -1)) : token;
  });
}

// A test of an image's index, for one concept or for several joined by &.
function conceptTest(text) {
  const name = text.toLowerCase();
  const exact = [name, quoted(name)].find((spelling) => CONCEPTS.has(spelling));
  const imageSets = (exact ? [exact] : splitMechanism(name)).map((concept) => CONCEPTS.get(concept));
  if (!imageSets.length || imageSets.includes(undefined)) {
    throw new Error(`Nobody named the concept “${text}”.`);
  }
  return (i) => imageSets.every((images) => images.has(i));
}

// By recursive descent. It returns a test of an image's index.
function parseQuery(text) {
  const tokens = tokenizeQuery(text);
  const isWord = (token) => token && !/^(and|or|not|[()]|".*)$/is.test(token);
  const isQuoted = (token) => token?.length > 1 && token[0] === '"';
  const accept = (keyword) => tokens[0]?.toUpperCase() === keyword && tokens.shift();

  function parseName() {
    if (isQuoted(tokens[0])) return tokens.shift().slice(1, -1).replaceAll('""', '"');
    const words = [];
    while (isWord(tokens[0])) words.push(tokens.shift());
    if (words.length) return words.join(" ");
    const place = tokens.length ? `before ${tokens[0]}` : "at the end";
    throw new Error(`A concept is missing ${place}.`);
  }

  function parseOperand() {
    if (accept("NOT")) {
      const negated = parseOperand();
      return (i) => !negated(i);
    }
    if (accept("(")) {
      const bracketed = parseOr();
      if (!accept(")")) throw new Error("A bracket is not closed.");
      return bracketed;
    }
    return conceptTest(parseName());
  }

  function parseAnd() {
    const tests = [parseOperand()];
    while (accept("AND")) tests.push(parseOperand());
    return (i) => tests.every((test) => test(i));
  }

  function parseOr() {
    const tests = [parseAnd()];
    while (accept("OR")) tests.push(parseAnd());
    return (i) => tests.some((test) => test(i));
  }

  const test = tokens.length ? parseOr() : () => true;
  if (tokens.length) {
    throw new Error(
      `Expected AND or OR before ${tokens[0]}. Put quotes around a concept with brackets.`,
    );
  }
  return test;
}

function hasTopLevelOr(tokens) {
  let depth = 0;
  for (const token of tokens) {
    if (token === "(") depth += 1;
    else if (token === ")") depth -= 1;
    else if (token === "OR" && depth === 0) return true;
  }
  return false;
}

// The concept narrows the whole query, unless that ends in an open operator.
function withConcept(query, name) {
  const tokens = tokenizeQuery(query).map((token) => token.toUpperCase());
  if (!tokens.length || ["AND", "OR", "NOT", "("].includes(tokens.at(-1))) {
    return `${query} ${quoted(name)}`.trim();
  }
  const operand = hasTopLevelOr(tokens) ? `(${query})` : query;
  return `${operand} AND ${quoted(name)}`;
}

const matchingImages = (state) =>
  annotatedAmong(selectCell(state)).filter(parseQuery(state.query ?? ""));

function queryResult(state) {
  const { dataset, subgroup, outcome, query = "", predicted } = state;
  const test = parseQuery(query);
  const inCell = annotatedAmong(selectCell(state));
  if (!inCell.length) return noImagePassesNote();
  const matchesInCell = inCell.filter(test);

  // The scores and the matrix ignore the filters on classes.
  const images = annotatedAmong(select({ dataset, subgroup, outcome }));
  const matches = images.filter(test);
  const codes = shownClasses(matches);
  const queryLink = (text, filters) => link(text, "query", { query, outcome, ...filters });

  function cellsOf(code) {
    const inClass = (indices) => indices.filter((i) => DATA.predicted[i] === code).length;
    const row = associationScores(images.length, matches.length, inClass(matches), inClass(images));
    const name = DATA.classes[code];
    return [name, queryLink(count(row.both), { predicted: name }), ...scoreCells(row)];
  }

  const rows = (predicted ? [CLASS.get(predicted)] : codes).map((code) => () => cellsOf(code));
  const share = `${count(matchesInCell.length)} of ${count(inCell.length)}`;
  return [
    h("p", { id: "matches" }, `${share} annotated images match.`),
    gallery(matchesInCell, 24),
    h("h3", {}, "Scores"),
    inCell.length < images.length &&
      note(`These and the matrix cover every class: ${count(images.length)} annotated images.`),
    table("query scores", ["Predicted", "Matches", ...Object.keys(SCORES)], rows),
    h("h3", {}, "Matches in each cell"),
    matrixTable(matches, codes, "", queryLink),
  ];
}

function queryView(state) {
  const field = h("input", {
    id: "query",
    value: state.query ?? "",
    placeholder: "face AND NOT grass",
    "aria-label": "Concepts joined by AND, OR and NOT",
  });
  const run = (query) => {
    location.hash = changed({ query });
  };
  const onsubmit = (event) => {
    event.preventDefault();
    run(field.value);
  };
  const commonestFirst = [...CONCEPTS].sort(([, a], [, b]) => b.size - a.size);
  const buttons = commonestFirst.slice(0, CONCEPT_BUTTONS).map(([name]) => {
    const onclick = () => run(withConcept(field.value, name));
    return h("button", { onclick }, readable(name));
  });
  let result;
  try {
    result = queryResult(state);
  } catch (error) {
    result = h("p", { className: "warning", role: "alert" }, error.message);
  }
  return [
    h("form", { className: "controls", onsubmit }, field, h("button", {}, "Ask")),
    controls(buttons),
    result,
    whoNamed(),
  ];
}

addView("query", {
  title: "Query",
  place: "why",
  draw: queryView,
  filters: SAMPLE_FILTERS,
  samples: matchingImages,
  samplesAre: "images that show it",
  off: noConcepts,
});
