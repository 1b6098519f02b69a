// What the mouse and fingers do to a chart. The wheel alone, or a finger that moves up or down,
// scrolls the page as it does anywhere else.

const DRAG_PIXELS = 6;

function addWheel(plot) {
  plot.glass.addEventListener("wheel", (event) => {
    const pixels = event.deltaMode ? 30 : 1;
    if (event.ctrlKey || event.metaKey) {
      plot.zoom(Math.exp(clamp(event.deltaY * pixels, -50, 50) / 100), plot.shareAt(event.clientX));
    } else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
      plot.pan((event.deltaX * pixels) / plot.innerWidth);
    } else return;
    event.preventDefault();
  }, { passive: false });
}

// A mouse drags out a range to zoom to. With Shift it pans, as a finger does. Two fingers pinch.
function addDragging(plot) {
  const { glass } = plot;
  const selection = glass.appendChild(element("div", { className: "selection", hidden: true }));
  const pointers = new Map();
  let start = null;
  const grip = () => {
    const [left, right] = [Math.min(...pointers.values()), Math.max(...pointers.values())];
    return { middle: (left + right) / 2, width: Math.max(right - left, 30) };
  };
  const selected = (event) => [start.clientX, event.clientX].map((x) => plot.shareAt(x)).sort((a, b) => a - b);

  glass.addEventListener("pointerdown", (event) => {
    plot.wasDragged = false;
    if (event.button) return;
    start = event;
    pointers.set(event.pointerId, event.clientX);
    glass.setPointerCapture(event.pointerId);
  });
  glass.addEventListener("pointermove", (event) => {
    if (!pointers.has(event.pointerId)) return;
    plot.wasDragged ||= Math.abs(event.clientX - start.clientX) > DRAG_PIXELS;
    if (!plot.wasDragged) return;
    if (event.pointerType === "mouse" && !start.shiftKey) {
      const [from, to] = selected(event).map((share) => share * plot.innerWidth);
      Object.assign(selection.style, { left: `${plot.left + from}px`, width: `${to - from}px` });
      selection.hidden = false;
      return;
    }
    const before = grip();
    pointers.set(event.pointerId, event.clientX);
    const after = grip();
    plot.zoom(before.width / after.width, plot.shareAt(before.middle));
    plot.pan((before.middle - after.middle) / plot.innerWidth);
  });
  glass.addEventListener("pointerup", (event) => {
    if (!selection.hidden) plot.show(...selected(event).map((share) => plot.valueAt(share)));
  });
  glass.addEventListener("lostpointercapture", (event) => {
    pointers.delete(event.pointerId);
    selection.hidden = true;
  });
  glass.addEventListener("dblclick", () => plot.showAll());
}

// `describe(x, item)` gives the lines of a tooltip, for the x under the pointer and any item near it.
function addTooltip(plot, describe, onPick) {
  const { glass } = plot;
  const tip = glass.appendChild(element("div", { className: "tooltip", role: "tooltip", hidden: true }));
  const point = (event) => {
    const item = plot.itemNear(event);
    const lines = describe(plot.valueAt(plot.shareAt(event.clientX)), item);
    tip.replaceChildren(...lines.map((line) => element("div", {}, line)));
    tip.hidden = !lines.length;
    glass.style.cursor = item?.signal ? "pointer" : "";
    const { left, top, width, height } = glass.getBoundingClientRect();
    const [x, y] = [event.clientX - left, event.clientY - top];
    tip.style.left = `${clamp(x < width / 2 ? x + 16 : x - 16 - tip.offsetWidth, 0, width - tip.offsetWidth)}px`;
    tip.style.top = `${clamp(y + 16, 0, height - tip.offsetHeight)}px`;
    return item;
  };
  glass.addEventListener("mousemove", (event) => event.buttons || point(event));
  // Not on "click": Chromium may send none for a tap that comes soon after a swipe.
  glass.addEventListener("pointerup", (event) => {
    const item = glass.hasPointerCapture(event.pointerId) && !plot.wasDragged && point(event);
    if (item) onPick?.(item);
  });
  for (const leaving of ["mouseleave", "pointerdown", "wheel"]) {
    glass.addEventListener(leaving, () => (tip.hidden = true), { passive: true });
  }
}
