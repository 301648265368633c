// Boxes are [left, top, width, height], as shares of the picture.

export function drawBox(frame, box) {
  const element = Object.assign(document.createElement("div"), { className: "box" });
  frame.append(element);
  place(element, box);
  return element;
}

function place(element, box) {
  ["left", "top", "width", "height"].forEach((side, i) => (element.style[side] = `${100 * box[i]}%`));
}

export function letDraw(frame, drawn) {
  const point = (event) => {
    const { left, top, width, height } = frame.getBoundingClientRect();
    const shares = [(event.clientX - left) / width, (event.clientY - top) / height];
    return shares.map((share) => Math.min(1, Math.max(0, share)));
  };
  frame.classList.add("drawing");
  frame.onpointerdown = (down) => {
    if (down.button) return;
    down.preventDefault();
    frame.setPointerCapture(down.pointerId);
    const [x, y] = point(down);
    const boxTo = (event) => {
      const [u, v] = point(event);
      return [Math.min(x, u), Math.min(y, v), Math.abs(x - u), Math.abs(y - v)];
    };
    const outline = drawBox(frame, boxTo(down));
    frame.onpointermove = (move) => place(outline, boxTo(move));
    frame.onpointerup = frame.onpointercancel = (up) => {
      frame.onpointermove = frame.onpointerup = frame.onpointercancel = null;
      outline.remove();
      const box = boxTo(up);
      if (up.type === "pointerup" && Math.min(box[2], box[3]) > 0.005) drawn(box);
    };
  };
}
