// Users' text only ever goes in as text, never as HTML.
import { drawBox, letDraw } from "./boxes.js";

const $ = (selector) => document.querySelector(selector);
const make = (tag, properties, ...children) => {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
};
const RETRY_MS = 5000;
let task = {}, concepts = [], areasUsed = 0, busy = false;

async function post(route, body = {}) {
  const response = await fetch(route, { method: "POST", body: JSON.stringify(body) });
  return { status: response.status, ...(await response.json()) };
}

async function load(message = "") {
  try {
    task = await post("task");
    $("#message").textContent = task.error ?? message;
  } catch {
    task = {};
    $("#message").textContent = "The server cannot be reached. This page keeps trying.";
  }
  show();
  if (!task.task) setTimeout(load, RETRY_MS);
}

function show() {
  if (task.worker) {
    $("#worker").textContent = task.worker;
    $("#count").textContent = `${task.done} answered by you, ${task.waiting} open for all`;
    Object.assign($("progress"), { max: task.done + task.waiting || 1, value: task.done });
  }
  $("h1").textContent = task.text ?? (task.waiting
    ? "Nothing for you just now. The rest is for other people, or past the budget."
    : "Nothing is open. New tasks will show here.");
  $("form").hidden = !task.task;
  document.body.dataset.task = task.task ?? "";
  document.body.dataset.operation = task.operation ?? "";
  const frames = (task.pictures ?? []).map((src) => {
    const alt = src.startsWith("map") ? "An image with its hot areas outlined" : "An image";
    return make("div", { className: "frame" }, make("img", { src, alt, draggable: false }));
  });
  $("#pictures").replaceChildren(...frames);
  $("#pictures").classList.toggle("many", frames.length > 2);
  if (!task.task) return;

  concepts = [];
  areasUsed = 0;
  $("#concepts").replaceChildren();
  for (const list of ["elements", "attributes"]) {
    $(`#${list}`).replaceChildren(...task[list].map((value) => make("option", { value })));
  }
  const choices = Object.entries(task.choices).map(([value, text], i) =>
    make("button", { type: "button", value, onclick: () => send(value) }, make("kbd", {}, i + 1), ` ${text}`));
  $("#choices").replaceChildren(...choices);
  $("#adding").hidden = $("#send").hidden = choices.length > 0;
  const adding = task.operation === "annotate" ? "Box the next outlined area " : "Add a concept ";
  $("#add").replaceChildren(adding, make("kbd", {}, "Alt N"));
  const levels = Object.entries(task.confidence).map(([text, value], i) =>
    make("label", {}, make("input", { type: "radio", name: "confidence", value, checked: !i }), ` ${text}`));
  $("#confidence").replaceChildren($("legend"), ...levels);
  $("h1").focus();
  if (task.box && frames.length) drawBox(frames[0], task.box);
  if (task.operation === "annotate") frames.forEach((frame) => letDraw(frame, addConcept));
  if (task.operation === "expect") addConcept(null);
}

function addConcept(box) {
  const row = $("#concept").content.firstElementChild.cloneNode(true);
  const outlines = box ? [...document.querySelectorAll(".frame")].map((f) => drawBox(f, box)) : [];
  const concept = { row, box, outlines };
  const renumber = () => concepts.forEach((c, i) => c.outlines.forEach((o) => (o.textContent = i + 1)));
  row.querySelector("button").onclick = () => {
    [row, ...outlines].forEach((element) => element.remove());
    concepts = concepts.filter((other) => other !== concept);
    renumber();
  };
  concepts.push(concept);
  renumber();
  $("#concepts").append(row);
  row.querySelector("input").focus();
}

async function send(value) {
  if (busy) return;
  busy = true;
  try {
    const confidence = Number($("#confidence :checked").value);
    const reply = await post("answer", { task: task.task, value, confidence });
    if (reply.saved || reply.status === 409) await load(reply.error);
    else $("#message").textContent = `Not saved: ${reply.error}`;
  } catch {
    $("#message").textContent = "Not saved: the server cannot be reached. Send it again in a moment.";
  } finally {
    busy = false;
  }
}

$("#add").onclick = () => addConcept(task.areas.length ? task.areas[areasUsed++ % task.areas.length] : null);
$("#unsure").onclick = () => send("cannot tell");
$("form").onsubmit = (event) => {
  event.preventDefault();
  if ($("#send").hidden) return;
  send(concepts.map(({ row, box }) => ({
    element: row.querySelector("[name=element]").value,
    attributes: row.querySelector("[name=attributes]").value.split(",").filter((word) => word.trim()),
    box,
  })));
};

document.onkeydown = (event) => {
  if (!task.task || event.repeat || event.ctrlKey || event.metaKey) return;
  const levels = [...document.querySelectorAll("#confidence input")];
  const withAlt = {
    KeyN: () => $("#adding").hidden || $("#add").click(),
    KeyC: () => (levels[(levels.findIndex((level) => level.checked) + 1) % levels.length].checked = true),
    Digit0: () => $("#unsure").click(),
  };
  const choice = /^[1-9]$/.test(event.key) && $("#choices").children[event.key - 1];
  const action = event.altKey ? withAlt[event.code] : choice && (() => choice.click());
  if (action) {
    event.preventDefault();
    action();
  }
};

load();
