// The tree that html.py writes into the page, and helpers for the other scripts.
//
// A box is the root or a branch, so it is a node or else an empty branch. Boxes are numbered
// breadth first, so a parent comes before its children.
"use strict";

const byId = (id) => document.getElementById(id);
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
const grouped = (count) => count.toLocaleString("en");
const counted = (count, noun) => `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;
const percent = (share) => `${Number((100 * share).toPrecision(3))}%`;

// Users' names enter the page only through here. `append` makes text nodes of strings, so a name
// is never read as markup.
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

const stage = byId("stage");
const tree = JSON.parse(byId("tree").textContent);
const { texts, nBranches } = tree;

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

const lastChild = (box) => firstChild[box] + nBranches[box] - 1;
const isEmpty = (box) => tree.node[box] < 0;
const feature = (box) => tree.feature[tree.node[box]];
const column = (box) => tree.columns[feature(box)];
const label = (box) => texts[tree.label[box]];

function pathTo(box) {
  const path = [];
  for (; box >= 0; box = parent[box]) path.push(box);
  return path.reverse();
}

// The stored appearance of a box. An empty branch answers as the node that it leaves.
const stored = (box) =>
  tree.appearances[tree.appearanceOf[tree.node[isEmpty(box) ? parent[box] : box]]];
const percentOfRows = (box) => (isEmpty(box) ? 0 : stored(box)[0]);
const prediction = (box) => texts[stored(box)[5]];

function appearance(box) {
  const [, bar, facts, ...words] = stored(box);
  const [headline, figure, , fill, colour, ...lines] = words.map((number) => texts[number]);
  const [notes, summary, support] = lines.map((text) => (text ? text.split("\n") : []));
  const pairs = (list) => list.flatMap((item, i) => (i % 2 ? [[list[i - 1], item]] : []));
  const answer = { headline, figure, notes, summary };
  return { ...answer, support, fill, colour, bar: pairs(bar), facts: pairs(facts) };
}

// What a box says: a bold title, a figure after it, its node's number, and lines below.
function wording(box) {
  if (isEmpty(box)) return { title: prediction(box), figure: "", number: "", lines: ["no rows"] };
  const { headline, figure, notes, summary, support } = appearance(box);
  const number = `#${tree.node[box]}`;
  if (!nBranches[box]) return { title: headline, figure, number, lines: [...notes, ...support] };
  return { title: column(box), figure: "", number, lines: [...summary, ...support] };
}

// The share of the highlighted row that reaches each box on its paths. A missing value can share
// a row among branches.
const rowEnds = tree.rowEnds.map(([node, share]) => [boxOf[node], share]);
const rowShare = new Map();
for (const [end, share] of rowEnds) {
  for (const box of pathTo(end)) rowShare.set(box, (rowShare.get(box) ?? 0) + share);
}

function rowNote(box) {
  const isPart = rowShare.get(box) < rowShare.get(parent[box]);
  return isPart ? ` (${percent(rowShare.get(box))} of the row)` : "";
}
