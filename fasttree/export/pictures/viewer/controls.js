// The mouse, touch, keys and buttons, and then the first view.

const ZOOM_STEP = 1.25;
const MAX_CLICK_TRAVEL = 4; // A pointer that moves more pixels than this is dragging.

const pointers = new Map();
let travelled = 0;

stage.onpointerdown = (event) => {
  if (event.button) return;
  pointers.set(event.pointerId, event);
  travelled = 0;
};
window.onpointerup = window.onpointercancel = (event) => pointers.delete(event.pointerId);
window.onpointermove = (event) => {
  const last = pointers.get(event.pointerId);
  if (!last) return;
  const distance = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
  const other = [...pointers.values()].find((pointer) => pointer !== last);
  pointers.set(event.pointerId, event);
  travelled += distance(event, last);
  if (other) zoomAt(distance(event, other) / distance(last, other) || 1, ...inStage(other));
  else moveBy(event.clientX - last.clientX, event.clientY - last.clientY);
};

function inStage(event) {
  const { left, top } = stage.getBoundingClientRect();
  return [event.clientX - left, event.clientY - top];
}

stage.onwheel = (event) => {
  event.preventDefault();
  // A wheel may count in lines or in pixels, and a pinch on a touchpad arrives with the Ctrl key.
  const rate = event.deltaMode ? 0.05 : event.ctrlKey ? 0.01 : 0.002;
  zoomAt(Math.exp(clamp(-event.deltaY * rate, -0.4, 0.4)), ...inStage(event));
};

stage.onclick = (event) => {
  const element = event.target.closest(".box");
  if (!element || travelled > MAX_CLICK_TRAVEL) return;
  const box = Number(element.dataset.box);
  select(box);
  if (event.target.closest(".toggle") || event.detail === 2) toggle(box);
};

// A box's button is removed when the box leaves the window, so it must not hold the focus.
stage.addEventListener("focusin", () => stage.focus());

function sibling(step) {
  const above = parent[selected];
  return selected && clamp(selected + step, firstChild[above], lastChild(above));
}

const KEYS = {
  ArrowLeft: () => reveal(Math.max(parent[selected], 0)),
  ArrowRight: () => reveal(nBranches[selected] ? firstChild[selected] : selected),
  ArrowUp: () => reveal(sibling(-1)),
  ArrowDown: () => reveal(sibling(1)),
  // A box that is out of sight is brought back first, so that nothing changes unseen.
  Enter: () => (isInWindow(selected) ? toggle(selected) : reveal(selected)),
  "+": () => zoomBy(ZOOM_STEP),
  "-": () => zoomBy(1 / ZOOM_STEP),
  "/": () => byId("search").select(),
};

// The keys work wherever the focus is, except where they already have a meaning.
document.onkeydown = (event) => {
  const isTaken = event.target.matches(event.key === "Enter" ? "input, button" : "input");
  if (!KEYS[event.key] || isTaken || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  stage.focus();
  KEYS[event.key]();
};

function changeLevels(change) {
  reshape(change);
  fit(placed, READABLE_ZOOM);
}

const BUTTONS = {
  "previous-match": () => showMatch(current - 1),
  "next-match": () => showMatch(current + 1),
  less: () => changeLevels(closeDeepestLevel),
  more: () => changeLevels(openOneLevel),
  all: () => changeLevels(() => openTo(Infinity)),
  "zoom-out": KEYS["-"],
  "zoom-in": KEYS["+"],
  fit: () => fit(placed, MIN_ZOOM),
  row: showRow,
  "previous-leaves": () => showLeafPage(leafPage - 1),
  "next-leaves": () => showLeafPage(leafPage + 1),
};
for (const [id, action] of Object.entries(BUTTONS)) byId(id).onclick = action;
byId("search").oninput = search;
byId("search").onblur = () => (openedForMatch = []);
byId("search").onkeydown = (event) => {
  if (event.key === "Enter" && !event.isComposing) showMatch(current + (event.shiftKey ? -1 : 1));
};

function showLegend() {
  byId("legend").append(make("b", "key", make("span", "", tree.subject)));
  for (const { colours, text, before } of tree.legend) {
    const swatch = make("i", colours.length > 1 ? "ramp" : "");
    swatch.style.background = `linear-gradient(to right, ${colours[0]}, ${colours})`;
    swatch.hidden = !colours.length;
    byId("legend").append(make("div", "key", before, swatch, make("span", "", text)));
  }
}

function showFirstView() {
  measureWindow();
  openTo(tree.openDepth);
  place();
  select(0);
  fit(placed, READABLE_ZOOM);
  if (rowEnds.length) showRow();
}

showLegend();
byId("leaf-order").textContent = `Leaves, by ${tree.measure}`;
byId("row-buttons").hidden = byId("row-details").hidden = !rowEnds.length;
if (rowEnds.length) showRowPrediction();
showFirstView();
// In a hidden frame or tab the window has no size at first, so the first view is made again.
new ResizeObserver(() => (view.width ? redraw() : showFirstView())).observe(stage);
