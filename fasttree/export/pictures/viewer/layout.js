// Which boxes are open, and where they go. Each level of the tree has a column, each box with
// nothing open below it has a row, and a parent lies midway between its children. A box is drawn
// as a card, with its branch's label above it.

const MIN_CARD = 96;
const MAX_CARD = 290;
const NARROW_LABEL = 190; // what a long label gets when there is no room to spare
const MAX_LABEL = 480;
const CARD_PADDING = 20; // across, with the borders
const CARD_FRAME = 29; // the height of a card without its small lines
const LINE = 15;
const MAX_LABEL_LINES = 10;
const COLUMN_GAP = 32;
const ROW_GAP = 6;
const MARGIN = 20;
const MAX_MEASURED = 200; // A level with more boxes than this gets the widest cards.

const pen = byId("edges").getContext("2d");
const open = new Uint8Array(size);
const y = new Float64Array(size); // of the middle of each card
const highest = new Float64Array(size); // the y of the first row below each box
const lowest = new Float64Array(size); // and of the last
let placed = []; // the boxes that no closed box hides, depth first
let levels = []; // for each level: its x, its width, and its cards' width
let [cardHeight, labelLines, rowHeight, nRows] = [0, 0, 0, 0];

const x = (box) => levels[depth[box]].x;
const cardWidth = (box) => levels[depth[box]].card;
const isClosed = (box) => nBranches[box] > 0 && !open[box];

function place() {
  placed = [];
  for (const waiting = [0]; waiting.length; ) {
    const box = waiting.pop();
    placed.push(box);
    if (!open[box]) continue;
    for (let child = lastChild(box); child >= firstChild[box]; child--) waiting.push(child);
  }
  nRows = placed.filter((box) => !open[box]).length;
  measure();
  placeColumns();
  placeRows();
}

// Finds the width that each level's cards and labels would like, and the height of a card.
function measure() {
  const family = getComputedStyle(stage).fontFamily;
  const widthOf = (text, font) => {
    pen.font = `${font} ${family}`;
    return Math.ceil(pen.measureText(text.slice(0, 1000)).width);
  };
  levels = [];
  cardHeight = 0;
  for (const box of placed) {
    const level = (levels[depth[box]] ??= { count: 0, card: MIN_CARD, label: 0 });
    if (++level.count > MAX_MEASURED) {
      level.card = MAX_CARD;
      continue;
    }
    const { title, figure, number, lines } = wording(box);
    const heading = widthOf(title, "600 13px") + widthOf(` ${figure}  ${number}`, "11px");
    const widest = Math.max(heading, ...lines.map((line) => widthOf(line, "11px")));
    level.card = clamp(widest + CARD_PADDING, level.card, MAX_CARD);
    level.label = Math.max(level.label, widthOf(label(box) + rowNote(box), "12px") + 6);
    cardHeight = Math.max(cardHeight, CARD_FRAME + LINE * lines.length);
  }
}

// Long labels share out whatever width the window has to spare.
function placeColumns() {
  const total = (amount) => levels.reduce((sum, level) => sum + amount(level), 0);
  const least = (level) => Math.max(level.card, Math.min(0.6 * level.label, NARROW_LABEL));
  const wanted = (level) => Math.max(0, Math.min(level.label, MAX_LABEL) - least(level));
  const spare = stage.clientWidth - 2 * MARGIN - total((level) => least(level) + COLUMN_GAP);
  const granted = clamp(spare / (total(wanted) || 1), 0, 1);
  let left = 0;
  for (const level of levels) {
    Object.assign(level, { x: left, width: Math.ceil(least(level) + granted * wanted(level)) });
    left += level.width + COLUMN_GAP;
  }
}

// Labels that are still too long get two lines, or more if the window has height to spare.
function placeRows() {
  const linesOf = ({ label, width }) => (label > width ? Math.ceil((1.3 * label) / width) : 1);
  const wanted = levels.reduce((most, level) => Math.max(most, linesOf(level)), 1);
  const spare = (stage.clientHeight - 2 * MARGIN) / nRows - cardHeight - ROW_GAP;
  labelLines = Math.min(wanted, clamp(Math.floor(spare / LINE), 2, MAX_LABEL_LINES));
  rowHeight = cardHeight + LINE * labelLines + ROW_GAP;
  let row = 0;
  for (const box of placed) {
    highest[box] = rowHeight * row;
    if (!open[box]) y[box] = lowest[box] = rowHeight * row++;
  }
  for (const box of placed.filter((box) => open[box]).reverse()) {
    y[box] = (y[firstChild[box]] + y[lastChild(box)]) / 2;
    lowest[box] = lowest[lastChild(box)];
  }
}

function openTo(level) {
  for (let box = 0; box < size; box++) open[box] = nBranches[box] > 0 && depth[box] < level;
}

function openOneLevel() {
  for (const box of placed.filter(isClosed)) {
    open[box] = 1;
    // The children may have been left open when this box was closed.
    open.fill(0, firstChild[box], lastChild(box) + 1);
  }
}

function closeDeepestLevel() {
  for (const box of placed) if (depth[box] === levels.length - 2) open[box] = 0;
}
