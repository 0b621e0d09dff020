// Pans and zooms each picture in a .zoom frame, by mouse, touch or keys.
function makeZoomable(frame) {
  const svg = frame.querySelector("svg");
  const view = svg.viewBox.baseVal;
  const whole = { x: view.x, y: view.y, width: view.width, height: view.height };
  const middle = () => ({ x: view.x + view.width / 2, y: view.y + view.height / 2 });
  const under = (x, y) => new DOMPoint(x, y).matrixTransform(svg.getScreenCTM().inverse());
  const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

  function pan(x, y) {
    // The middle of the view stays on the picture, so the picture cannot be dragged out of sight.
    const at = middle();
    view.x += clamp(at.x + x, whole.x, whole.x + whole.width) - at.x;
    view.y += clamp(at.y + y, whole.y, whole.y + whole.height) - at.y;
  }

  function zoom(factor, at = middle()) {
    const scale = clamp(view.width * factor, 30, whole.width) / view.width;
    view.x = at.x + (view.x - at.x) * scale;
    view.y = at.y + (view.y - at.y) * scale;
    view.width *= scale;
    view.height *= scale;
    // One finger scrolls the page until there is something to pan to.
    if (!frame.classList.toggle("close", view.width < 0.999 * whole.width)) Object.assign(view, whole);
  }

  frame.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return; // The wheel alone scrolls the page.
    event.preventDefault();
    zoom(Math.exp(clamp(event.deltaY, -40, 40) / 150), under(event.clientX, event.clientY));
  }, { passive: false });

  const pointers = new Map();
  // Returns the point midway between the fingers, and their distance, which is 0 for one pointer.
  function grip() {
    const [a, b = a] = pointers.values();
    return { x: (a.x + b.x) / 2, y: (a.y + b.y) / 2, span: Math.hypot(a.x - b.x, a.y - b.y) };
  }
  svg.onpointerdown = (event) => {
    pointers.set(event.pointerId, { x: event.clientX, y: event.clientY });
    svg.setPointerCapture(event.pointerId);
  };
  svg.onpointerup = svg.onpointercancel = (event) => pointers.delete(event.pointerId);
  svg.onpointermove = (event) => {
    if (!pointers.has(event.pointerId)) return;
    const before = grip();
    const held = under(before.x, before.y);
    pointers.set(event.pointerId, { x: event.clientX, y: event.clientY });
    const after = grip();
    if (before.span && after.span) zoom(before.span / after.span, held);
    const now = under(after.x, after.y);
    pan(held.x - now.x, held.y - now.y);
  };

  const buttons = [
    ["+", "Zoom in", () => zoom(1 / 1.5)],
    ["−", "Zoom out", () => zoom(1.5)],
    ["↺", "Show all", () => zoom(Infinity)],
  ];
  const nav = frame.parentNode.appendChild(document.createElement("nav"));
  for (const [textContent, title, onclick] of buttons) {
    const button = document.createElement("button");
    nav.append(Object.assign(button, { textContent, title, ariaLabel: title, onclick }));
  }

  const move = (x, y) => () => pan((x * view.width) / 8, (y * view.height) / 8);
  const [closer, farther, all] = buttons.map((button) => button[2]);
  const keys = {
    ArrowLeft: move(-1, 0), ArrowRight: move(1, 0), ArrowUp: move(0, -1), ArrowDown: move(0, 1),
    "+": closer, "=": closer, "-": farther, 0: all,
  };
  frame.tabIndex = 0;
  frame.parentNode.onkeydown = (event) => {
    if (!keys[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    keys[event.key]();
  };

  // Paper gets the whole picture, and the screen then gets its view back.
  let onScreen = null;
  function print(begins) {
    if (begins) onScreen ??= { x: view.x, y: view.y, width: view.width, height: view.height };
    Object.assign(view, begins ? whole : onScreen);
    if (!begins) onScreen = null;
  }
  addEventListener("beforeprint", () => print(true));
  addEventListener("afterprint", () => print(false));
  matchMedia("print").addEventListener("change", (media) => print(media.matches));

  // Pans to a part of the picture if it is out of view. The stepper calls this.
  frame.reveal = (part) => {
    const [box, seen] = [part, frame].map((each) => each.getBoundingClientRect());
    if (box.left >= seen.left && box.right <= seen.right && box.top >= seen.top && box.bottom <= seen.bottom) return;
    const at = under(box.x + box.width / 2, box.y + box.height / 2);
    pan(at.x - middle().x, at.y - middle().y);
  };
}

document.querySelectorAll(".zoom").forEach(makeZoomable);
