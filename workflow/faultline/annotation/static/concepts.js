// The list of concepts that a person names, each with its box if it has one.
import { drawBox, enableDrawing } from "./boxes.js";
import { $, make, recall, remember } from "./dom.js";

let task = {};
let concepts = []; // each has its `row` in the list, its `box`, and that box's `outlines`

export function namedConcepts() {
  return concepts.map(({ row, box }) => ({
    element: field(row, "element").value,
    attributes: field(row, "attributes").value.split(",").filter((word) => word.trim()),
    box,
  }));
}

export function showConcepts(nextTask, frames) {
  task = nextTask;
  concepts = [];
  $("#concepts").replaceChildren();
  const asksForConcepts = ["expect", "annotate"].includes(task.operation);
  $("#adding").hidden = !asksForConcepts;
  $("#send").hidden = !asksForConcepts;
  if (!asksForConcepts) return;

  for (const list of ["elements", "attributes"]) {
    $(`#${list}`).replaceChildren(...task[list].map((value) => make("option", { value })));
  }
  const needsBoxes = task.operation === "annotate";
  const caption = needsBoxes ? "Box the next outlined area " : "Add a concept ";
  $("#add").replaceChildren(caption, make("kbd", {}, "Alt N"));
  $("#add").disabled = false;
  if (needsBoxes) frames.forEach((frame) => enableDrawing(frame, (box) => addConcept({ box })));

  const restored = task.earlier?.value ?? draftedConcepts();
  if (Array.isArray(restored)) restored.forEach(addConcept);
  if (!needsBoxes && !concepts.length) addConcept({});
}

function addConcept({ box = null, element = "", attributes = [] }) {
  const row = $("#concept").content.firstElementChild.cloneNode(true);
  const frames = box ? [...document.querySelectorAll(".frame")] : [];
  const concept = { row, box, outlines: frames.map((frame) => drawBox(frame, box)) };
  field(row, "element").value = element;
  field(row, "attributes").value = attributes.join(",");
  row.oninput = onChange;
  row.querySelector("button").onclick = () => removeConcept(concept);
  concepts.push(concept);
  onChange();
  $("#concepts").append(row);
  field(row, "element").focus();
}

function removeConcept(concept) {
  concept.row.remove();
  concept.outlines.forEach((outline) => outline.remove());
  concepts = concepts.filter((other) => other !== concept);
  onChange();
}

function onChange() {
  concepts.forEach(({ outlines }, i) => {
    for (const outline of outlines) outline.textContent = i + 1;
  });
  $("#add").disabled = task.areas.length > 0 && !nextUnboxedArea();
  if (!task.earlier) remember("draft", { subject: draftSubject(), concepts: namedConcepts() });
}

// A draft goes by what is asked, since a task that was open too long comes back with a new number.
function draftSubject() {
  return JSON.stringify([task.text, task.pictures]);
}

function draftedConcepts() {
  const draft = recall("draft");
  return draft?.subject === draftSubject() ? draft.concepts : [];
}

function nextUnboxedArea() {
  const boxes = concepts.map(({ box }) => String(box));
  return task.areas.find((area) => !boxes.includes(String(area)));
}

function field(row, name) {
  return row.querySelector(`[name=${name}]`);
}

$("#add").onclick = () => addConcept({ box: nextUnboxedArea() });
