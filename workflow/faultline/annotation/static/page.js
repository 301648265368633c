import { drawBox } from "./boxes.js";
import { choicesOf, showChoices } from "./choices.js";
import { namedConcepts, showConcepts } from "./concepts.js";
import { $, make, recall, remember } from "./dom.js";
import { showSample } from "./sample.js";

const RETRY_MS = 5000, MOST_UNDONE = 20;
const UNSEEN_MS = 600; // a press this soon is the second of two, and was meant for the last task
let task = {}, answered = recall("answered") ?? [], retry;
const waits = { saving: false, loading: false, unseen: false };

function wait(changes) {
  Object.assign(waits, changes);
  document.body.dataset.ready = !Object.values(waits).includes(true);
  $("#status").textContent = waits.saving ? "Saving…" : waits.loading ? `Waiting for the ${task.sound ? "sound" : "pictures"}…` : "";
  $("#undo").disabled = waits.saving || !previous();
}

// Undo steps back through this tab's answers. Each stands until another is sent in its place.
function previous() {
  const place = task.earlier ? answered.findIndex((one) => one.task === task.task) : answered.length;
  return answered[place - 1];
}

async function post(route, body = {}) {
  const response = await fetch(route, { method: "POST", body: JSON.stringify(body) });
  if (response.status === 404) return { revoked: true, error: "Ask whoever sent you this link for a new one." };
  return { status: response.status, ...(await response.json()) };
}

async function load(message = "") {
  clearTimeout(retry);
  const before = task;
  const next = await post("task").catch(() => ({ unreachable: true, error: "This page keeps trying." }));
  if (task === before) show(next, next.error ?? message); // or Undo was pressed meanwhile
}

function heading() {
  if (task.revoked) return "This link no longer works.";
  if (task.unreachable) return "The server cannot be reached.";
  if (task.error) return "The server cannot give out a task.";
  if (task.exported) return `An export to Label Studio holds ${task.exported} of the open tasks.`;
  return task.waiting ? "Nothing for you just now." : "Nothing is open. New tasks will show here.";
}

function note() {
  if (task.earlier) {
    const { value } = task.earlier, said = Array.isArray(value) ? "" : `, “${new Map(choicesOf(task)).get(value) ?? "I cannot tell"}”,`;
    return `Your earlier answer${said} stands until you give another.`;
  }
  if (task.task || !task.waiting) return "";
  const release = "To answer them here instead, whoever runs this audit can release them: faultline annotate CONFIG --release";
  return [...(task.exported ? [release] : []), ...task.remarks].join("\n") || "The rest is with other people, or past the budget.";
}

function show(next, message = "") {
  clearTimeout(retry);
  task = next;
  if (task.worker && !task.earlier) {
    $("#worker").textContent = task.worker;
    $("#count").textContent = `${task.done} answered by you, ${task.waiting} open for all`;
    Object.assign($("progress"), { max: task.done + task.waiting || 1, value: task.done });
  }
  $("h1").textContent = task.text ?? heading();
  $("#message").textContent = message;
  $("#note").textContent = note();
  $("form").hidden = !task.task;
  $("#keep").hidden = !task.earlier;
  document.body.dataset.task = task.task ?? "";
  document.body.dataset.operation = task.operation ?? "";
  const { frames, loaded } = showSample(task);
  wait({ loading: true, unseen: true });
  loaded.then(() => {
    if (task !== next) return;
    wait({ loading: false });
    setTimeout(() => task === next && wait({ unseen: false }), UNSEEN_MS);
  });
  if (!task.task) return void (retry = setTimeout(load, RETRY_MS));

  const levels = Object.entries(task.confidence ?? {}).map(([text, value]) =>
    make("label", {}, make("input", { type: "radio", name: "confidence", value, checked: value === (task.earlier?.confidence ?? 1) }), ` ${text}`));
  $("#confidence").replaceChildren($("legend"), ...levels);
  $("#confidence").hidden = !levels.length;
  $("h1").focus();
  if (task.box && frames.length) drawBox(frames[0], task.box);
  showChoices(task, send);
  showConcepts(task, frames);
}

async function send(value) {
  // Nobody names a concept by a slip of the finger.
  if (waits.saving || waits.loading || (waits.unseen && !Array.isArray(value))) return;
  wait({ saving: true });
  const confidence = Number($("#confidence :checked")?.value ?? 1);
  const reply = await post("answer", { task: task.task, value, confidence })
    .catch(() => ({ error: "the server cannot be reached. Send it again in a moment." }));
  if (reply.saved) {
    answered = [...answered.filter((one) => one.task !== task.task), { ...task, earlier: { value, confidence } }].slice(-MOST_UNDONE);
    remember("answered", answered);
    if (!task.earlier) remember("draft", null);
    await load();
  } else if (reply.status === 409) await load(`Not saved: ${reply.error}`);
  else $("#message").textContent = `Not saved: ${reply.error}`;
  wait({ saving: false });
}

$("#undo").onclick = () => show(previous());
$("#keep").onclick = () => waits.saving || load();
// A class may be called anything, so no word can stand for "I cannot tell" among labels.
$("#unsure").onclick = () => send(task.classes ? null : "cannot tell");
$("form").onsubmit = (event) => {
  event.preventDefault();
  if (!$("#send").hidden) send(namedConcepts());
};

document.onkeydown = (event) => {
  if (event.repeat || event.ctrlKey || event.metaKey) return;
  const levels = [...document.querySelectorAll("#confidence input")];
  const withAlt = {
    KeyZ: () => $("#undo").click(),
    ...(task.task && {
      KeyN: () => $("#adding").hidden || $("#add").click(),
      KeyC: () => levels.length && (levels[(levels.findIndex((level) => level.checked) + 1) % levels.length].checked = true),
      Digit0: () => $("#unsure").click(),
    }),
  };
  const choice = task.task && [...$("#choices").children].find((button) => button.ariaKeyShortcuts === event.key);
  const action = event.altKey ? withAlt[event.code] : choice && (() => choice.click());
  if (action) {
    event.preventDefault();
    action();
  }
};

load();
