// A table or a gallery is one stop for the Tab key. The arrow keys move among its links.

const ARROW_STEPS = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 };

// Tiles inside a table belong to the table.
const groupOf = (element) => element.closest("table") ?? element.closest(".tiles");
const linksIn = (group) => [...group.querySelectorAll("a")];

function setTabStop(links, stop) {
  for (const link of links) link.tabIndex = link === stop ? 0 : -1;
}

export function oneTabStop(root) {
  for (const group of root.querySelectorAll("table, .tiles")) {
    if (groupOf(group) !== group) continue;
    const links = linksIn(group);
    setTabStop(links, links[0]);
  }
}

addEventListener("keydown", (event) => {
  const step = ARROW_STEPS[event.key];
  if (!step || event.altKey || !event.target.matches?.("a")) return;
  const group = groupOf(event.target);
  if (!group) return;
  const links = linksIn(group);
  const next = links[links.indexOf(event.target) + step];
  if (!next) return;
  event.preventDefault();
  setTabStop(links, next);
  next.focus();
});
