// The page's loop: fetch a task, show it, send the answer.
import { drawBox } from "./boxes.js";
import { choicesOf, showChoices } from "./choices.js";
import { namedConcepts, showConcepts } from "./concepts.js";
import { $, make, recall, remember } from "./dom.js";
import { showSample } from "./sample.js";

const RETRY_MS = 5000;
const MAX_UNDO_STEPS = 20;
const DOUBLE_PRESS_MS = 600; // a press this soon after a task shows was meant for the last one

// The server's last reply. Its `task` is the task's id, and is missing if there is nothing to do.
// A task that Undo brought back has the `earlier` answer.
let task = {};
let answeredTasks = recall("answered") ?? [];
let retryTimer;
const busy = { saving: false, loading: false, justShown: false };

// Talking to the server

async function post(route, body = {}) {
  const response = await fetch(route, { method: "POST", body: JSON.stringify(body) });
  if (response.status === 404) {
    return { revoked: true, error: "Ask whoever sent you this link for a new one." };
  }
  return { status: response.status, ...(await response.json()) };
}

async function loadTask(message = "") {
  clearTimeout(retryTimer);
  const taskBefore = task;
  const unreachable = { unreachable: true, error: "This page keeps trying." };
  const reply = await post("task").catch(() => unreachable);
  const undoWasPressed = task !== taskBefore;
  if (!undoWasPressed) showTask(reply, reply.error ?? message);
}

async function sendAnswer(value) {
  // Nobody names a concept by a slip of the finger, so a list of them may be sent at once.
  const mayBeDoublePress = busy.justShown && !Array.isArray(value);
  if (busy.saving || busy.loading || mayBeDoublePress) return;
  setBusy({ saving: true });
  const confidence = Number($("#confidence :checked")?.value ?? 1);
  const unreachable = { error: "the server cannot be reached. Send it again in a moment." };
  const answer = { task: task.task, value, confidence };
  const reply = await post("answer", answer).catch(() => unreachable);
  if (reply.saved) {
    recordForUndo({ value, confidence });
    if (!task.earlier) remember("draft", null);
    await loadTask();
  } else if (reply.status === 409) {
    await loadTask(`Not saved: ${reply.error}`);
  } else {
    $("#message").textContent = `Not saved: ${reply.error}`;
  }
  setBusy({ saving: false });
}

// Undo steps back through this tab's answers. Each stands until another is sent in its place.

function recordForUndo(answer) {
  const others = answeredTasks.filter((answered) => answered.task !== task.task);
  answeredTasks = [...others, { ...task, earlier: answer }].slice(-MAX_UNDO_STEPS);
  remember("answered", answeredTasks);
}

function previousTask() {
  if (!task.earlier) return answeredTasks.at(-1);
  const index = answeredTasks.findIndex((answered) => answered.task === task.task);
  return answeredTasks[index - 1];
}

// Showing a task

function showTask(nextTask, message = "") {
  clearTimeout(retryTimer);
  task = nextTask;
  if (task.worker && !task.earlier) showProgress();
  $("h1").textContent = task.text ?? idleHeading();
  $("#message").textContent = message;
  $("#note").textContent = task.earlier ? earlierAnswerNote() : idleNote();
  $("form").hidden = !task.task;
  $("#keep").hidden = !task.earlier;
  document.body.dataset.task = task.task ?? "";
  document.body.dataset.operation = task.operation ?? "";
  const { frames, loaded } = showSample(task);
  blockAnswersUntilSeen(loaded);
  if (!task.task) {
    retryTimer = setTimeout(loadTask, RETRY_MS);
    return;
  }
  showConfidenceLevels();
  $("h1").focus();
  if (task.box && frames.length) drawBox(frames[0], task.box);
  showChoices(task, sendAnswer);
  showConcepts(task, frames);
}

function showProgress() {
  $("#worker").textContent = task.worker;
  $("#count").textContent = `${task.done} answered by you, ${task.waiting} open for all`;
  $("progress").max = task.done + task.waiting || 1;
  $("progress").value = task.done;
}

function showConfidenceLevels() {
  const selected = task.earlier?.confidence ?? 1;
  const levels = Object.entries(task.confidence ?? {}).map(([text, value]) => {
    const checked = value === selected;
    const radio = make("input", { type: "radio", name: "confidence", value, checked });
    return make("label", {}, radio, ` ${text}`);
  });
  $("#confidence").replaceChildren($("legend"), ...levels);
  $("#confidence").hidden = !levels.length;
}

function idleHeading() {
  if (task.revoked) return "This link no longer works.";
  if (task.unreachable) return "The server cannot be reached.";
  if (task.error) return "The server cannot give out a task.";
  if (task.exported) return `An export to Label Studio holds ${task.exported} of the open tasks.`;
  return task.waiting ? "Nothing for you just now." : "Nothing is open. New tasks will show here.";
}

// Why tasks are open, and this worker gets none.
function idleNote() {
  if (task.task || !task.remarks) return "";
  const lines = [...task.remarks];
  if (task.exported) {
    lines.unshift(
      "To answer them here instead, whoever runs this audit can release them: " +
        "faultline annotate CONFIG --release",
    );
  }
  return lines.join("\n") || (task.waiting ? "The rest is with other people." : "");
}

function earlierAnswerNote() {
  const { value } = task.earlier;
  if (Array.isArray(value)) return "Your earlier answer stands until you give another.";
  const text = new Map(choicesOf(task)).get(value) ?? "I cannot tell";
  return `Your earlier answer, “${text}”, stands until you give another.`;
}

async function blockAnswersUntilSeen(loaded) {
  const shownTask = task;
  setBusy({ loading: true, justShown: true });
  await loaded;
  if (task !== shownTask) return;
  setBusy({ loading: false });
  setTimeout(() => {
    if (task === shownTask) setBusy({ justShown: false });
  }, DOUBLE_PRESS_MS);
}

function setBusy(changes) {
  Object.assign(busy, changes);
  document.body.dataset.ready = !Object.values(busy).includes(true);
  $("#status").textContent = statusText();
  $("#undo").disabled = busy.saving || !previousTask();
}

function statusText() {
  if (busy.saving) return "Saving…";
  if (busy.loading) return `Waiting for the ${task.sound ? "sound" : "pictures"}…`;
  return "";
}

// Buttons and keys

function cycleConfidence() {
  const levels = [...document.querySelectorAll("#confidence input")];
  if (!levels.length) return;
  const current = levels.findIndex((level) => level.checked);
  levels[(current + 1) % levels.length].checked = true;
}

function addConceptIfAsked() {
  if (!$("#adding").hidden) $("#add").click();
}

// What a key press does, or undefined if it is no shortcut.
function shortcutAction(event) {
  if (event.altKey && event.code === "KeyZ") return () => $("#undo").click();
  if (!task.task) return undefined;
  if (event.altKey) {
    const actions = {
      KeyN: addConceptIfAsked,
      KeyC: cycleConfidence,
      Digit0: () => $("#unsure").click(),
    };
    return actions[event.code];
  }
  const buttons = [...$("#choices").children];
  const choice = buttons.find((button) => button.ariaKeyShortcuts === event.key);
  return choice && (() => choice.click());
}

document.onkeydown = (event) => {
  if (event.repeat || event.ctrlKey || event.metaKey) return;
  const action = shortcutAction(event);
  if (!action) return;
  event.preventDefault();
  action();
};

$("#undo").onclick = () => showTask(previousTask());
$("#keep").onclick = () => {
  if (!busy.saving) loadTask();
};
// A class may be called anything, so no word can stand for "I cannot tell" among labels.
$("#unsure").onclick = () => sendAnswer(task.classes ? null : "cannot tell");
$("form").onsubmit = (event) => {
  event.preventDefault();
  if (!$("#send").hidden) sendAnswer(namedConcepts());
};

loadTask();
