// Shows the tree that html.py writes into the page. A box is the root or a branch: a node, or an
// empty branch. Only open boxes get a place, and only those in the window get an element.
// Names enter the page only as text nodes, so they stay text.
"use strict";

const CARD_WIDTH = 180;
const CARD_HEIGHT = 50;
const ROW = 60;
const STEM = 30; // from a card to where its edges turn
const LEAD = 30; // the edge that shows on both sides of a label
const MIN_LABEL = 70;
const MAX_LABEL = 170;
const CORNER = 10;
const MARGIN = 28;
const MIN_ZOOM = 0.12;
const LEGIBLE_ZOOM = 0.55; // worth it to see everything that is open
const READABLE_ZOOM = 0.8;
const MAX_ZOOM = 3;

const byId = (id) => document.getElementById(id);
const stage = byId("stage");
const pen = byId("edges").getContext("2d");
const tree = JSON.parse(byId("tree").textContent);
const { texts, nBranches } = tree;

// The tree. Boxes are breadth first, so a parent comes before its children.

const size = nBranches.length;
const parent = new Int32Array(size).fill(-1);
const firstChild = new Int32Array(size);
const depth = new Int32Array(size);
const boxOf = new Int32Array(tree.feature.length);
for (let box = 0, next = 1; box < size; next += nBranches[box++]) {
  firstChild[box] = next;
  parent.fill(box, next, next + nBranches[box]);
  depth.fill(depth[box] + 1, next, next + nBranches[box]);
  if (tree.node[box] >= 0) boxOf[tree.node[box]] = box;
}
const orMissing = new Set(tree.orMissing);
const onRow = new Set(tree.rowPath.map((node) => boxOf[node]));

const lastChild = (box) => firstChild[box] + nBranches[box] - 1;
const isEmpty = (box) => tree.node[box] < 0;
const record = (box) => tree.looks[tree.lookOf[tree.node[isEmpty(box) ? parent[box] : box]]];
const column = (box) => tree.columns[tree.feature[tree.node[box]]];
const title = (box) => (nBranches[box] ? column(box) : texts[record(box)[0]]);
const label = (box) => texts[tree.label[box]];
const percent = (box) => (isEmpty(box) ? 0 : record(box)[5]);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

// A record holds these in order, with the percent before the bar.
function look(box) {
  const fields = record(box);
  const [answer, certainty, support, fill, colour] = fields.slice(0, 5).map((n) => texts[n]);
  const pairs = (list) => list.flatMap((item, i) => (i % 2 ? [[list[i - 1], item]] : []));
  const [bar, facts] = fields.slice(6).map(pairs);
  return { answer, certainty, support, fill, colour, bar, facts };
}

function pathTo(box) {
  const path = [];
  for (; box >= 0; box = parent[box]) path.push(box);
  return path.reverse();
}

// The layout: a row for each open tip, a column for each level, a parent amid its children.

const open = new Uint8Array(size);
const y = new Float64Array(size);
const highest = new Float64Array(size); // the y of the first tip below each box
const lowest = new Float64Array(size);
let x = []; // by level
let placed = []; // depth first
let nRows = 0;

function place() {
  const labelWidths = [];
  const measured = [];
  pen.font = `12px ${getComputedStyle(stage).fontFamily}`;
  placed = [];
  nRows = 0;
  for (const waiting = [0]; waiting.length; ) {
    const box = waiting.pop();
    const level = depth[box];
    placed.push(box);
    measured[level] = (measured[level] ?? 0) + 1;
    const width = measured[level] > 200 ? MAX_LABEL : pen.measureText(label(box)).width + 10;
    labelWidths[level] = clamp(width, labelWidths[level] ?? MIN_LABEL, MAX_LABEL);
    highest[box] = ROW * nRows;
    if (!open[box]) y[box] = lowest[box] = ROW * nRows++;
    else for (let child = lastChild(box); child >= firstChild[box]; child--) waiting.push(child);
  }
  for (let i = placed.length - 1; i >= 0; i--) {
    const box = placed[i];
    if (!open[box]) continue;
    y[box] = (y[firstChild[box]] + y[lastChild(box)]) / 2;
    lowest[box] = lowest[lastChild(box)];
  }
  x = [0];
  for (const width of labelWidths.slice(1)) x.push(x.at(-1) + CARD_WIDTH + STEM + LEAD + width);
}

// Opens or closes boxes, while the anchor, or what now hides it, stays where it is in the window.
function reshape(change, anchor = selected) {
  const before = new Map(pathTo(anchor).map((box) => [box, [x[depth[box]], shownY(box)]]));
  change();
  place();
  const shown = (box) => pathTo(box).find((above) => !open[above]) ?? box;
  anchor = shown(anchor);
  const [oldX, oldY] = before.get(anchor);
  view.x += (oldX - x[depth[anchor]]) * view.zoom;
  view.y += (oldY - y[anchor]) * view.zoom;
  select(shown(selected));
}

function openTo(level) {
  for (let box = 0; box < size; box++) open[box] = nBranches[box] > 0 && depth[box] < level;
}

function toggle(box) {
  if (nBranches[box]) reshape(() => (open[box] ^= 1), box);
}

// The view. A point of the layout is drawn at view.x + zoom * x, and likewise for y.

const view = { x: 0, y: 0, zoom: 1 };
const elements = new Map();
let selected = 0;
let selectedPath = new Set();
let frame = 0;
let stageHeight = 0; // as last drawn; asking the page is slow

const screenX = (point) => view.x + view.zoom * point;
const screenY = (point) => view.y + view.zoom * point;

// A box slides along its own rows to stay in the window, so that what is in view has its context.
function shownY(box) {
  const top = (MARGIN - view.y) / view.zoom + ROW / 2;
  const bottom = (stageHeight - MARGIN - view.y) / view.zoom - ROW / 2;
  return clamp(clamp(y[box], top, bottom), highest[box], lowest[box]);
}

function redraw() {
  frame ||= requestAnimationFrame(draw);
}

function draw() {
  frame = 0;
  stageHeight = stage.clientHeight;
  const left = -view.x / view.zoom;
  const top = -view.y / view.zoom - ROW;
  const right = left + stage.clientWidth / view.zoom;
  const bottom = top + stageHeight / view.zoom + 2 * ROW;
  const visible = new Set();
  const edges = [];
  for (const box of placed) {
    const above = Math.max(parent[box], 0);
    if (lowest[above] < top || highest[above] > bottom) continue;
    if (x[depth[above]] > right || x[depth[box]] + 2 * CARD_WIDTH < left) continue;
    if (lowest[box] >= top && highest[box] <= bottom) visible.add(box);
    else if (!worthAnEdge(box)) continue;
    if (box) edges.push(box);
  }
  drawEdges(edges, top, bottom);
  drawBoxes(visible);
}

const emphasis = (box) => (onRow.has(box) ? 2 : selectedPath.has(box) ? 1 : 0);

// Of the many edges that may leave the window along one trunk, few add anything to it.
function worthAnEdge(box) {
  const outermost = box === firstChild[parent[box]] || box === lastChild(parent[box]);
  return outermost || emphasis(box) || percent(box);
}

function drawEdges(boxes, top, bottom) {
  const style = getComputedStyle(stage);
  const colours = ["--edge", "--chosen", "--ink"].map((name) => style.getPropertyValue(name));
  pen.canvas.width = stage.clientWidth * devicePixelRatio;
  pen.canvas.height = stage.clientHeight * devicePixelRatio;
  pen.scale(devicePixelRatio, devicePixelRatio);
  for (const box of boxes.sort((a, b) => emphasis(a) - emphasis(b))) {
    const start = x[depth[box] - 1] + CARD_WIDTH;
    const [from, to] = [parent[box], box].map((end) => screenY(clamp(shownY(end), top, bottom)));
    const turn = screenX(start + STEM);
    const end = screenX(x[depth[box]]);
    const radius = Math.min(CORNER * view.zoom, Math.abs(to - from) / 2);
    pen.strokeStyle = colours[emphasis(box)];
    const thickness = Math.max(1.25 + 0.07 * percent(box), emphasis(box) ? 2.5 : 0);
    pen.lineWidth = Math.max(1, view.zoom * thickness);
    pen.setLineDash(isEmpty(box) ? [4, 3] : []);
    pen.beginPath();
    pen.moveTo(screenX(start), from);
    pen.arcTo(turn, from, turn, to, radius);
    pen.arcTo(turn, to, end, to, radius);
    pen.lineTo(end, to);
    pen.stroke();
  }
}

function drawBoxes(visible) {
  for (const [box, element] of elements) {
    if (!visible.has(box)) {
      element.remove();
      elements.delete(box);
    }
  }
  for (const box of visible) {
    if (!elements.has(box)) elements.set(box, byId("boxes").appendChild(boxElement(box)));
    const element = elements.get(box);
    const closed = nBranches[box] > 0 && !open[box];
    const [left, top] = [screenX(x[depth[box]]), screenY(shownY(box))].map(Math.round);
    element.style.transform = `translate(${left}px, ${top}px) scale(${view.zoom})`;
    element.classList.toggle("closed", closed);
    element.classList.toggle("selected", box === selected);
    element.querySelector("b").classList.toggle("found", matches(title(box)));
    element.querySelector(".label")?.classList.toggle("found", matches(label(box)));
    const button = element.querySelector(".toggle");
    if (button && button.ariaExpanded !== String(!closed)) {
      const splits = tree.splits[tree.node[box]];
      button.ariaExpanded = !closed;
      button.textContent = closed ? `+${splits.toLocaleString("en")}` : "−";
      button.title = `${closed ? "Open" : "Close"} ${counted(splits, "split")}`;
    }
  }
}

function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children); // which makes text nodes of strings
  return element;
}

function barElement(pieces) {
  const parts = pieces.map(([share, colour]) => {
    const part = make("i");
    Object.assign(part.style, { flexGrow: share, background: texts[colour] });
    return part;
  });
  return make("div", "bar", ...parts);
}

function boxElement(box) {
  const { answer, certainty, support, fill, colour, bar } = look(box);
  const card = make("div", "card", make("b", "", title(box)));
  const element = make("div", "box", card);
  element.dataset.box = box;
  element.classList.toggle("empty", isEmpty(box));
  element.classList.toggle("on-row", onRow.has(box));
  if (isEmpty(box)) {
    card.append(make("small", "", "no rows"));
  } else {
    const figure = nBranches[box] ? answer : certainty;
    card.append(make("small", "", support), make("small", "", figure), barElement(bar));
  }
  element.classList.toggle("leaf", !nBranches[box]);
  if (nBranches[box]) {
    element.append(Object.assign(make("button", "toggle"), { tabIndex: -1 }));
  } else {
    card.style.setProperty("--border", colour);
  }
  if (!isEmpty(box)) card.style.setProperty("--fill", fill);
  if (box) {
    const note = orMissing.has(box) ? [make("small", "", "or missing")] : [];
    element.append(make("div", "label", make("span", "", label(box).slice(0, 200)), ...note));
  }
  return element;
}

function zoomAt(factor, atX = stage.clientWidth / 2, atY = stage.clientHeight / 2) {
  factor = clamp(view.zoom * factor, MIN_ZOOM, MAX_ZOOM) / view.zoom;
  view.x = atX + (view.x - atX) * factor;
  view.y = atY + (view.y - atY) * factor;
  view.zoom *= factor;
  redraw();
}

// Along each axis, centres what is open if it fits, and otherwise keeps the selected box in view.
function fit(leastZoom) {
  const width = x.at(-1) + CARD_WIDTH + 2 * MARGIN;
  const height = nRows * ROW;
  const [roomX, roomY] = [stage.clientWidth - 2 * MARGIN, stage.clientHeight - 2 * MARGIN];
  const whole = Math.min(roomX / width, roomY / height, 1.15);
  view.zoom = whole >= LEGIBLE_ZOOM ? whole : Math.max(whole, leastZoom);
  const offset = (room, length, focus) => {
    const spare = room - view.zoom * length;
    return MARGIN + (spare >= 0 ? spare / 2 : clamp(room / 2 - view.zoom * focus, spare, 0));
  };
  view.x = offset(roomX, width, x[depth[selected]] + CARD_WIDTH / 2);
  view.y = offset(roomY, height, y[selected] + ROW / 2) + (view.zoom * ROW) / 2;
  redraw();
}

// Selects a box, opens the way to it, and brings it into the window if it is outside.
function reveal(box) {
  const closed = pathTo(box).slice(0, -1).filter((above) => !open[above]);
  if (closed.length) reshape(() => closed.forEach((above) => (open[above] = 1)));
  select(box);
  const [left, middle] = [screenX(x[depth[box]]), screenY(y[box])];
  const width = view.zoom * CARD_WIDTH;
  if (left < view.zoom * MAX_LABEL || left + width + MARGIN > stage.clientWidth) {
    view.x += (box ? 0.6 * (stage.clientWidth - width) : MARGIN) - left;
  }
  if (middle < ROW || middle > stage.clientHeight - ROW) view.y += stage.clientHeight / 2 - middle;
}

// The details of the selected box.

function select(box) {
  selected = box;
  selectedPath = new Set(pathTo(box));
  const { answer, support, bar, facts } = look(box);
  const parts = [make("h3", "", isEmpty(box) ? "Empty branch" : `Node ${tree.node[box]}`)];
  parts.push(make("h2", "", answer));
  if (isEmpty(box)) {
    parts.push(make("p", "", "No training row came here, so the node before it answers."));
  } else {
    const fact = (pair) => make("p", "fact", ...pair.map((n) => make("span", "", texts[n])));
    parts.push(make("p", "", support), barElement(bar), ...facts.map(fact));
  }
  if (nBranches[box]) {
    parts.push(make("h3", "", "Splits on"), make("p", "", make("b", "", column(box))));
    parts.push(make("p", "", missingRule(box)));
  }
  if (box) {
    const steps = pathTo(box).slice(1).map(stepElement);
    parts.push(make("h3", "", "Path"), make("ol", "", ...steps));
  }
  byId("details").replaceChildren(...parts);
  redraw();
}

function missingRule(box) {
  let branch = tree.missingBranch[tree.node[box]];
  if (branch === -1) return "A missing value takes every branch, in proportion to its rows.";
  for (let child = firstChild[box]; child <= lastChild(box); child++) {
    if (!isEmpty(child) && branch-- === 0) return `A missing value takes “${label(child)}”.`;
  }
  return "A missing value stops here.";
}

function stepElement(box) {
  const condition = ` ${label(box)}${orMissing.has(box) ? " or missing" : ""}`;
  const step = make("li", "", make("b", "", column(parent[box])), condition);
  step.onclick = () => reveal(box);
  return step;
}

// Search, through closed boxes too. Enter moves to the next match, and Shift+Enter back.

let query = "";
let found = [];
let current = 0;

const matches = (text) => query !== "" && text.toLowerCase().includes(query);

function search() {
  query = byId("search").value.trim().toLowerCase();
  const node = /^#\d+$/.test(query) ? Number(query.slice(1)) : NaN;
  found = node < boxOf.length ? [boxOf[node]] : [];
  for (let box = 0; query && box < size; box++) {
    if (matches(title(box)) || matches(label(box))) found.push(box);
  }
  showMatch(0);
}

function showMatch(index) {
  current = (index + found.length) % found.length;
  const position = `${(current + 1).toLocaleString("en")} of ${found.length.toLocaleString("en")}`;
  byId("found").textContent = found.length ? position : query && "none";
  if (found.length) reveal(found[current]);
  redraw();
}

// Input.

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
  if (other) return zoomAt(distance(event, other) / distance(last, other) || 1, ...inStage(other));
  view.x += event.clientX - last.clientX;
  view.y += event.clientY - last.clientY;
  redraw();
};

function inStage(event) {
  const { left, top } = stage.getBoundingClientRect();
  return [event.clientX - left, event.clientY - top];
}

stage.onwheel = (event) => {
  event.preventDefault();
  const rate = event.deltaMode ? 0.05 : event.ctrlKey ? 0.01 : 0.002; // lines, a pinch, pixels
  zoomAt(Math.exp(clamp(-event.deltaY * rate, -0.4, 0.4)), ...inStage(event));
};

stage.onclick = (event) => {
  const element = event.target.closest(".box");
  if (!element || travelled > 4) return;
  const box = Number(element.dataset.box);
  select(box);
  if (event.target.closest(".toggle") || event.detail === 2) toggle(box);
};

stage.onkeydown = (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const above = Math.max(parent[selected], 0);
  const sibling = (step) => selected && clamp(selected + step, firstChild[above], lastChild(above));
  const action = {
    ArrowLeft: () => reveal(above),
    ArrowRight: () => nBranches[selected] && reveal(firstChild[selected]),
    ArrowUp: () => reveal(sibling(-1)),
    ArrowDown: () => reveal(sibling(1)),
    Enter: () => toggle(selected),
    "+": () => zoomAt(1.25),
    "-": () => zoomAt(0.8),
    "/": () => byId("search").select(),
  }[event.key];
  if (!action) return;
  event.preventDefault();
  action();
};

function showLevels(levels) {
  reshape(() => openTo(levels));
  fit(READABLE_ZOOM);
}

function showRow() {
  for (const box of onRow) open[box] = nBranches[box] > 0;
  place();
  select([...onRow].at(-1));
  fit(READABLE_ZOOM);
}

byId("search").oninput = search;
byId("search").onkeydown = (event) => {
  if (event.key === "Enter" && !event.isComposing) showMatch(current + (event.shiftKey ? -1 : 1));
};
byId("less").onclick = () => showLevels(x.length - 2);
byId("more").onclick = () => showLevels(x.length);
byId("all").onclick = () => showLevels(Infinity);
byId("zoom-out").onclick = () => zoomAt(0.8);
byId("zoom-in").onclick = () => zoomAt(1.25);
byId("fit").onclick = () => fit(MIN_ZOOM);
byId("row").onclick = showRow;
byId("row-buttons").hidden = !onRow.size;
new ResizeObserver(redraw).observe(stage);

// The first view.

for (const { colours, text, before } of tree.keys) {
  const swatch = make("i", colours.length > 1 ? "ramp" : "");
  swatch.style.background = `linear-gradient(to right, ${colours[0]}, ${colours})`;
  swatch.hidden = !colours.length;
  byId("legend").append(make("div", "key", before, swatch, make("span", "", text)));
}
stage.style.setProperty("--card-width", `${CARD_WIDTH}px`);
stage.style.setProperty("--card-height", `${CARD_HEIGHT}px`);
stage.style.setProperty("--label-width", `${MAX_LABEL}px`);
openTo(tree.openDepth);
place();
select(0);
fit(READABLE_ZOOM);
if (onRow.size) showRow();
