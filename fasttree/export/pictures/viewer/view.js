// Which part of the layout the window shows, and which box is selected. A point of the layout is
// drawn at view.x + view.zoom * x, and likewise for y.

const MIN_ZOOM = 0.09;
const READABLE_ZOOM = 0.92; // The smallest text is then 10 pixels high.
const MAX_FIT_ZOOM = 1.15;
const MAX_ZOOM = 3;

const view = { x: 0, y: 0, zoom: 1, width: 0, height: 0 };
let selected = 0;
let selectedPath = new Set();

const screenX = (point) => view.x + view.zoom * point;
const screenY = (point) => view.y + view.zoom * point;
// How far a box reaches above and below its y.
const reachUp = () => cardHeight / 2 + LINE * labelLines;
const reachDown = () => cardHeight / 2;

// The size is kept here because asking the page for it is slow.
function measureWindow() {
  [view.width, view.height] = [stage.clientWidth, stage.clientHeight];
}

// An open box slides along its own rows to stay in the window, so that the boxes in view always
// have their parents beside them.
function shownY(box) {
  const top = (MARGIN - view.y) / view.zoom + reachUp();
  const bottom = (view.height - MARGIN - view.y) / view.zoom - reachDown();
  return clamp(clamp(y[box], top, bottom), highest[box], lowest[box]);
}

// The least movement of the view, in x and y, that puts the whole of a box in the window.
function shiftToShow(box) {
  const shift = (start, end, room) => {
    const margin = clamp((room - (end - start)) / 2, 0, MARGIN / 2);
    return Math.max(Math.min(0, room - margin - end), margin - start);
  };
  const middle = shownY(box);
  return [
    shift(screenX(x(box)), screenX(x(box) + levels[depth[box]].width), view.width),
    shift(screenY(middle - reachUp()), screenY(middle + reachDown()), view.height),
  ];
}

const isInWindow = (box) => Math.hypot(...shiftToShow(box)) <= MARGIN / 2;

function moveBy(right, down) {
  view.x += right;
  view.y += down;
  redraw();
}

// However far the tree was dragged or zoomed, the box nearest to the window stays inside it.
function keepTreeInWindow() {
  let [nearest, least] = [[0, 0], Infinity];
  for (const box of placed) {
    const shift = shiftToShow(box);
    const distance = Math.abs(shift[0]) + Math.abs(shift[1]);
    if (distance === 0) return;
    if (distance < least) [nearest, least] = [shift, distance];
  }
  view.x += nearest[0];
  view.y += nearest[1];
}

function zoomAt(factor, atX, atY) {
  factor = clamp(view.zoom * factor, MIN_ZOOM, MAX_ZOOM) / view.zoom;
  view.zoom *= factor;
  moveBy((view.x - atX) * (factor - 1), (view.y - atY) * (factor - 1));
}

// Zooms around the selected box, unless the user has moved away from it to look elsewhere.
function zoomBy(factor) {
  if (!isInWindow(selected)) return zoomAt(factor, view.width / 2, view.height / 2);
  zoomAt(factor, screenX(x(selected) + cardWidth(selected) / 2), screenY(shownY(selected)));
  moveBy(...shiftToShow(selected));
}

// The rectangle of the layout that holds these boxes, and the zoom at which it fills the window.
function extent(boxes) {
  let [right, top, bottom] = [0, Infinity, -Infinity];
  for (const box of boxes) {
    right = Math.max(right, x(box) + levels[depth[box]].width + COLUMN_GAP * isClosed(box));
    top = Math.min(top, y[box] - reachUp());
    bottom = Math.max(bottom, y[box] + reachDown());
  }
  const [roomX, roomY] = [view.width - 2 * MARGIN, view.height - 2 * MARGIN];
  return { right, top, bottom, zoom: Math.min(roomX / right, roomY / (bottom - top)) };
}

// Along each axis, centres the rectangle if it fits in the window. If it does not, centres the
// selected box as nearly as the rectangle's edges allow.
function centre({ right, top, bottom }) {
  const offset = (length, start, end, focus) => {
    const [atStart, atEnd] = [MARGIN - view.zoom * start, length - MARGIN - view.zoom * end];
    if (atStart <= atEnd) return (atStart + atEnd) / 2;
    return clamp(length / 2 - view.zoom * focus, atEnd, atStart);
  };
  view.x = offset(view.width, 0, right, x(selected) + cardWidth(selected) / 2);
  view.y = offset(view.height, top, bottom, y[selected]);
  moveBy(...shiftToShow(selected));
}

function fit(boxes, leastZoom) {
  const rectangle = extent(boxes);
  view.zoom = clamp(rectangle.zoom, leastZoom, MAX_FIT_ZOOM);
  centre(rectangle);
}

function select(box) {
  selected = box;
  selectedPath = new Set(pathTo(box));
  showDetails(box);
  showInLeafTable(box);
  redraw();
}

// Opens or closes boxes, while the anchor, or what now hides it, stays where it is in the window.
function reshape(change, anchor = selected) {
  const before = new Map(pathTo(anchor).map((box) => [box, [x(box), shownY(box)]]));
  change();
  place();
  const shown = (box) => pathTo(box).find((above) => !open[above]) ?? box;
  anchor = shown(anchor);
  const [oldX, oldY] = before.get(anchor);
  moveBy((oldX - x(anchor)) * view.zoom, (oldY - y[anchor]) * view.zoom);
  select(shown(selected));
}

function toggle(box) {
  if (nBranches[box]) reshape(() => (open[box] ^= 1), box);
}

// Selects a box, opens the way to it, and brings it into the window if it is outside.
function reveal(box) {
  const closed = pathTo(box).slice(0, -1).filter(isClosed);
  if (closed.length) reshape(() => closed.forEach((above) => (open[above] = 1)));
  select(box);
  if (!isInWindow(box)) centre(extent(placed));
}

// The same, for a box that the user has asked for by name and will want to read.
function jumpTo(box) {
  reveal(box);
  if (view.zoom >= READABLE_ZOOM) return;
  view.zoom = READABLE_ZOOM;
  centre(extent(placed));
}

// Shows all of the row's paths, and closes the rest of the tree if that makes them easier to read.
function showRow() {
  const path = [...rowShare.keys()];
  const openPath = () => {
    for (const box of path) open[box] = nBranches[box] > 0;
    place();
  };
  openPath();
  if (extent(path).zoom < READABLE_ZOOM) {
    open.fill(0);
    openPath();
  }
  // No one leaf speaks for a shared row, so the split that first shares it is selected.
  select(pathTo(rowEnds[0][0]).findLast((box) => rowShare.get(box) === rowShare.get(0)));
  if (extent(placed).zoom >= READABLE_ZOOM) fit(placed, READABLE_ZOOM);
  else fit(path, extent(path).zoom < MIN_ZOOM ? READABLE_ZOOM : MIN_ZOOM);
}
