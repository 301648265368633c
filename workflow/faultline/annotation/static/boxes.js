// Boxes are [left, top, width, height], as shares of the picture.

const SIDES = ["left", "top", "width", "height"];
const MIN_SIZE = 0.005; // anything smaller was a click

export function drawBox(frame, box) {
  const outline = document.createElement("div");
  outline.className = "box";
  frame.append(outline);
  moveOutline(outline, box);
  return outline;
}

function moveOutline(outline, box) {
  SIDES.forEach((side, i) => {
    outline.style[side] = `${100 * box[i]}%`;
  });
}

function pointerPosition(frame, event) {
  const { left, top, width, height } = frame.getBoundingClientRect();
  const shares = [(event.clientX - left) / width, (event.clientY - top) / height];
  return shares.map((share) => Math.min(1, Math.max(0, share)));
}

function boxBetween([x1, y1], [x2, y2]) {
  return [Math.min(x1, x2), Math.min(y1, y2), Math.abs(x1 - x2), Math.abs(y1 - y2)];
}

export function enableDrawing(frame, onDrawn) {
  frame.classList.add("drawing");
  frame.onpointerdown = (down) => {
    if (down.button) return; // not the main button
    down.preventDefault();
    frame.setPointerCapture(down.pointerId);
    const start = pointerPosition(frame, down);
    const boxTo = (event) => boxBetween(start, pointerPosition(frame, event));
    const outline = drawBox(frame, boxTo(down));
    frame.onpointermove = (move) => moveOutline(outline, boxTo(move));
    frame.onpointerup = frame.onpointercancel = (end) => {
      frame.onpointermove = frame.onpointerup = frame.onpointercancel = null;
      outline.remove();
      const box = boxTo(end);
      const [, , width, height] = box;
      if (end.type === "pointerup" && Math.min(width, height) > MIN_SIZE) onDrawn(box);
    };
  };
}
