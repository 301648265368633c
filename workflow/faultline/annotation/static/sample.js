// What a task is about: its pictures, sound, text or cells.
import { $, make } from "./dom.js";

const RETRY_MS = 1000;

// Resolves once it has loaded, which may be after the server has come back.
function fetched(element, src, event) {
  return new Promise((resolve) => {
    element.addEventListener(event, resolve);
    element.onerror = () => setTimeout(() => element.isConnected && (element.src = src), RETRY_MS);
    element.src = src;
  });
}

export function showSample({ pictures = [], sound, passage, cells = [] }) {
  const loading = [];
  const frames = pictures.map((src) => {
    const alt = src.startsWith("map") ? "An image with its hot areas outlined" : "An image";
    const image = make("img", { alt, draggable: false });
    loading.push(fetched(image, src, "load"));
    return make("div", { className: "frame" }, image);
  });
  $("#pictures").replaceChildren(...frames);
  $("#pictures").classList.toggle("many", frames.length > 2);
  const player = sound && make("audio", { controls: true, autoplay: true, preload: "auto" });
  if (player) loading.push(fetched(player, sound, "loadedmetadata"));
  const listed = cells.flatMap(([name, value]) => [make("dt", {}, name), make("dd", {}, value || "(blank)")]);
  const parts = [player, passage && make("blockquote", { tabIndex: 0 }, passage), listed.length && make("dl", { tabIndex: 0 }, ...listed)];
  $("#sample").replaceChildren(...parts.filter(Boolean));
  return { frames, loaded: Promise.all(loading) };
}
