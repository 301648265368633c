// The list of concepts that a person names, each with its box if it has one.
import { drawBox, letDraw } from "./boxes.js";
import { $, make, recall, remember } from "./dom.js";

let task = {}, concepts = [];

// A task that was open too long comes back under another number.
const subject = () => JSON.stringify([task.text, task.pictures]);
const field = (row, name) => row.querySelector(`[name=${name}]`);
const freeArea = () => task.areas.find((area) => !concepts.some(({ box }) => String(box) === String(area)));

export const namedConcepts = () => concepts.map(({ row, box }) => ({
  element: field(row, "element").value,
  attributes: field(row, "attributes").value.split(",").filter((word) => word.trim()),
  box,
}));

function changed() {
  concepts.forEach(({ outlines }, i) => outlines.forEach((outline) => (outline.textContent = i + 1)));
  $("#add").disabled = task.areas.length > 0 && !freeArea();
  if (!task.earlier) remember("draft", { subject: subject(), concepts: namedConcepts() });
}

function addConcept({ box = null, element = "", attributes = [] }) {
  const row = $("#concept").content.firstElementChild.cloneNode(true);
  const outlines = box ? [...document.querySelectorAll(".frame")].map((f) => drawBox(f, box)) : [];
  const concept = { row, box, outlines };
  field(row, "element").value = element;
  field(row, "attributes").value = attributes.join(",");
  row.oninput = changed;
  row.querySelector("button").onclick = () => {
    [row, ...outlines].forEach((one) => one.remove());
    concepts = concepts.filter((other) => other !== concept);
    changed();
  };
  concepts.push(concept);
  changed();
  $("#concepts").append(row);
  field(row, "element").focus();
}

export function showConcepts(shown, frames) {
  [task, concepts] = [shown, []];
  $("#concepts").replaceChildren();
  $("#adding").hidden = $("#send").hidden = !["expect", "annotate"].includes(task.operation);
  if ($("#adding").hidden) return;
  for (const list of ["elements", "attributes"]) {
    $(`#${list}`).replaceChildren(...task[list].map((value) => make("option", { value })));
  }
  const boxing = task.operation === "annotate", draft = recall("draft");
  $("#add").replaceChildren(boxing ? "Box the next outlined area " : "Add a concept ", make("kbd", {}, "Alt N"));
  $("#add").disabled = false;
  if (boxing) frames.forEach((frame) => letDraw(frame, (box) => addConcept({ box })));
  const before = task.earlier?.value ?? (draft?.subject === subject() && draft.concepts);
  if (Array.isArray(before)) before.forEach(addConcept);
  if (!boxing && !concepts.length) addConcept({});
}

$("#add").onclick = () => addConcept({ box: freeArea() });
