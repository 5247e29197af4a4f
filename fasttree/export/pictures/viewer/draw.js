// Draws the edges on a canvas and the boxes as elements. Only what is in the window is drawn, so
// the page stays quick however much of the tree is open.

const CORNER = 8;
const MAX_LABEL_LENGTH = 1000; // More letters than this could never be seen.

const elements = new Map();
let frame = 0;

function redraw() {
  frame ||= requestAnimationFrame(draw);
}

function draw() {
  frame = 0;
  measureWindow();
  keepTreeInWindow();
  const left = -view.x / view.zoom;
  const top = -view.y / view.zoom - rowHeight;
  const right = left + view.width / view.zoom;
  const bottom = top + view.height / view.zoom + 2 * rowHeight;
  const visible = new Set();
  const edges = [];
  for (const box of placed) {
    const above = Math.max(parent[box], 0);
    if (lowest[above] < top || highest[above] > bottom) continue;
    if (x(above) > right || x(box) + MAX_LABEL < left) continue;
    if (lowest[box] >= top && highest[box] <= bottom) visible.add(box);
    else if (!worthAnEdge(box)) continue;
    if (box) edges.push(box);
  }
  drawEdges(edges, top, bottom);
  drawBoxes(visible);
}

// 2 on the row's path, 1 on the path to the selected box, and otherwise 0.
const emphasis = (box) => (rowShare.has(box) ? 2 : selectedPath.has(box) ? 1 : 0);

// Edges to boxes outside the window lie on top of each other, so only those that would show are
// drawn: the longest, the highlighted and the thick ones.
function worthAnEdge(box) {
  const outermost = box === firstChild[parent[box]] || box === lastChild(parent[box]);
  return outermost || emphasis(box) || percentOfRows(box);
}

function drawEdges(boxes, top, bottom) {
  const style = getComputedStyle(stage);
  const colours = ["--edge", "--chosen", "--text"].map((name) => style.getPropertyValue(name));
  pen.canvas.width = view.width * devicePixelRatio;
  pen.canvas.height = view.height * devicePixelRatio;
  pen.scale(devicePixelRatio, devicePixelRatio);
  for (const box of boxes.sort((a, b) => emphasis(a) - emphasis(b))) {
    const [from, to] = [parent[box], box].map((end) => screenY(clamp(shownY(end), top, bottom)));
    const start = screenX(x(parent[box]) + cardWidth(parent[box]));
    const turn = screenX(x(box) - 0.4 * COLUMN_GAP);
    const end = screenX(x(box));
    const radius = Math.min(CORNER * view.zoom, Math.abs(to - from) / 2);
    pen.strokeStyle = colours[emphasis(box)];
    const thickness = Math.max(1.25 + 0.06 * percentOfRows(box), emphasis(box) ? 2.5 : 0);
    pen.lineWidth = Math.max(1, view.zoom * thickness);
    pen.setLineDash(isEmpty(box) ? [4, 3] : []);
    pen.beginPath();
    pen.moveTo(start, from);
    pen.arcTo(turn, from, turn, to, radius);
    pen.arcTo(turn, to, end, to, radius);
    pen.lineTo(end, to);
    pen.stroke();
  }
}

// Text is sharper on whole pixels, but in a tiny tree rounding would make neighbours overlap.
const snapped = (position) => (view.zoom < 0.5 ? position : Math.round(position));

function drawBoxes(visible) {
  for (const [box, element] of elements) {
    if (!visible.has(box)) {
      element.remove();
      elements.delete(box);
    }
  }
  stage.style.setProperty("--card-height", `${cardHeight}px`);
  const freeFrom = []; // for each level, the y at which the last card drawn ends
  for (const box of visible) {
    if (!elements.has(box)) elements.set(box, byId("boxes").appendChild(boxElement(box)));
    const element = elements.get(box);
    const [left, top] = [screenX(x(box)), screenY(shownY(box))].map(snapped);
    element.style.transform = `translate(${left}px, ${top}px) scale(${view.zoom})`;
    element.style.setProperty("--card-width", `${cardWidth(box)}px`);
    element.style.setProperty("--label-width", `${levels[depth[box]].width}px`);
    // A long label may also use the free room between its card and the one above.
    const room = shownY(box) - cardHeight / 2 - (freeFrom[depth[box]] ?? -view.y / view.zoom);
    const lines = clamp(Math.floor((room - ROW_GAP) / LINE), labelLines, MAX_LABEL_LINES);
    element.style.setProperty("--label-lines", lines);
    freeFrom[depth[box]] = shownY(box) + cardHeight / 2;
    element.classList.toggle("closed", isClosed(box));
    element.classList.toggle("selected", box === selected);
    const button = element.querySelector(".toggle");
    if (button && button.ariaExpanded !== String(!isClosed(box))) {
      const splits = tree.splits[tree.node[box]];
      button.ariaExpanded = !isClosed(box);
      button.textContent = isClosed(box) ? `+${grouped(splits)}` : "−";
      button.title = `${isClosed(box) ? "Open" : "Close"} ${counted(splits, "split")}`;
    }
  }
}

// Makes the elements afresh, for when their text has changed.
function rebuildBoxes() {
  drawBoxes(new Set());
  redraw();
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
  const { title, figure, number, lines } = wording(box);
  const { fill, colour, bar } = appearance(box);
  const name = make("b", titleMatch(box) ? "found" : "", title);
  const heading = make("div", "heading", name, make("small", "", figure));
  heading.append(make("small", "number", number));
  const card = make("div", "card", heading, ...lines.map((line) => make("small", "", line)));
  const element = make("div", nBranches[box] ? "box" : "box leaf", card);
  element.dataset.box = box;
  element.classList.toggle("empty", isEmpty(box));
  element.classList.toggle("on-row", rowShare.has(box));
  if (!isEmpty(box)) {
    card.append(barElement(bar));
    card.style.setProperty("--fill", fill);
  }
  if (nBranches[box]) element.append(Object.assign(make("button", "toggle"), { tabIndex: -1 }));
  else card.style.setProperty("--border", colour);
  if (box) element.append(labelElement(box));
  return element;
}

// A category that the search found comes first, or the end of a long list could hide it.
function labelElement(box) {
  const text = label(box).slice(0, MAX_LABEL_LENGTH);
  const { category, rank } = labelMatch(box);
  const parts = [text];
  if (category !== undefined) {
    const listed = text.split(", ");
    const others = listed.filter((name) => name !== category).map((name) => `, ${name}`);
    const rest = others.length < listed.length ? others.join("") : ` (${text})`;
    parts.splice(0, 1, make("mark", "", category), rest);
  }
  const element = make("div", rank ? "label found" : "label", ...parts, rowNote(box));
  element.title = text;
  return element;
}
