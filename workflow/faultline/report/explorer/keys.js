// A table or a gallery is one stop for the Tab key. The arrow keys move among its links.
const GROUPS = "table, .tiles";
const groupOf = (element) => element.closest("table") ?? element.closest(".tiles");

export function oneTabStop(root) {
  for (const group of root.querySelectorAll(GROUPS)) {
    if (groupOf(group) === group) group.querySelectorAll("a").forEach((a, k) => (a.tabIndex = k ? -1 : 0));
  }
}

addEventListener("keydown", (event) => {
  const step = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 }[event.key];
  const group = step && !event.altKey && event.target.matches?.("a") && groupOf(event.target);
  if (!group) return;
  const links = [...group.querySelectorAll("a")], next = links[links.indexOf(event.target) + step];
  if (!next) return;
  event.preventDefault();
  for (const one of links) one.tabIndex = one === next ? 0 : -1;
  next.focus();
});
