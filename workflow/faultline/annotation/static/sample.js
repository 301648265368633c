// What a task is about: its pictures, sound, text or cells.
import { $, make } from "./dom.js";

const RETRY_MS = 1000;

// Returns the pictures' frames, and a promise that all pictures and sounds have loaded.
export function showSample({ pictures = [], sound, passage, cells = [] }) {
  const loading = [];
  const frames = pictures.map((src) => {
    const alt = src.startsWith("map") ? "An image with its hot areas outlined" : "An image";
    const image = make("img", { alt, draggable: false });
    loading.push(loadMedia(image, src, "load"));
    return make("div", { className: "frame" }, image);
  });
  $("#pictures").replaceChildren(...frames);
  $("#pictures").classList.toggle("many", frames.length > 2);

  const parts = [];
  if (sound) {
    const player = make("audio", { controls: true, autoplay: true, preload: "auto" });
    loading.push(loadMedia(player, sound, "loadedmetadata"));
    parts.push(player);
  }
  if (passage) parts.push(make("blockquote", { tabIndex: 0 }, passage));
  if (cells.length) parts.push(listCells(cells));
  $("#sample").replaceChildren(...parts);
  return { frames, loaded: Promise.all(loading) };
}

// Resolves once the element has loaded, which may be after the server has come back.
function loadMedia(element, src, loadEvent) {
  const retry = () => {
    if (element.isConnected) element.src = src;
  };
  return new Promise((resolve) => {
    element.addEventListener(loadEvent, resolve);
    element.onerror = () => setTimeout(retry, RETRY_MS);
    element.src = src;
  });
}

function listCells(cells) {
  const list = make("dl", { tabIndex: 0 });
  for (const [name, value] of cells) {
    list.append(make("dt", {}, name), make("dd", {}, value || "(blank)"));
  }
  return list;
}
