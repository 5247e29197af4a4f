// The panel beside the tree: the highlighted row, the selected box, and the table of leaves.

const MAX_ROW_PATHS = 20;
const LEAVES_ON_A_PAGE = 50;

// Removing the element that has the focus would lose the focus, so the tree takes it first.
function replaceContent(container, children) {
  if (container.contains(document.activeElement)) stage.focus();
  container.replaceChildren(...children);
}

function linkTo(box, ...content) {
  return Object.assign(make("button", "link", ...content), { onclick: () => jumpTo(box) });
}

const factElement = (...pair) => make("p", "fact", ...pair.map((part) => make("span", "", part)));

function showRowPrediction() {
  const parts = [make("h3", "", "The row"), make("p", "", make("b", "", tree.rowPrediction))];
  if (rowEnds.length > 1) {
    parts.push(make("p", "", "A missing value shares the row among these paths:"));
    for (const [box, share] of rowEnds.slice(0, MAX_ROW_PATHS)) {
      const link = linkTo(box, `#${tree.node[box]}: ${appearance(box).summary.join(", ")}`);
      parts.push(factElement(link, `${percent(share)} of the row`));
    }
  }
  if (rowEnds.length > MAX_ROW_PATHS) {
    const rest = rowEnds.slice(MAX_ROW_PATHS);
    const share = rest.reduce((sum, [, part]) => sum + part, 0);
    parts.push(factElement(counted(rest.length, "smaller path"), `${percent(share)} of the row`));
  }
  byId("row-details").append(...parts);
}

function showDetails(box) {
  const { headline, figure, notes, support, bar, facts } = appearance(box);
  const parts = [];
  if (isEmpty(box)) {
    parts.push(make("h3", "", "Empty branch"), make("h2", "", prediction(box)));
    parts.push(make("p", "", "No training row came here, so the node before it answers."));
  } else {
    parts.push(make("h3", "", `Node ${tree.node[box]}`));
    parts.push(make("h2", "", headline, " ", make("small", "", figure)));
    parts.push(...[...notes, ...support].map((line) => make("p", "", line)), barElement(bar));
    parts.push(...facts.map(([name, value]) => factElement(texts[name], texts[value])));
  }
  if (nBranches[box]) {
    parts.push(make("h3", "", "Splits on"), make("p", "", make("b", "", column(box))));
    parts.push(make("p", "", missingRule(box)));
  }
  if (box) {
    const step = (to) => linkTo(to, make("b", "", column(parent[to])), ` ${label(to)}`);
    const steps = pathTo(box).slice(1).map((to) => make("li", "", step(to)));
    parts.push(make("h3", "", "Path"), make("ol", "", ...steps));
  }
  replaceContent(byId("details"), parts);
}

function missingRule(box) {
  let branch = tree.missingBranch[tree.node[box]];
  if (branch === -1) return "A missing value takes every branch, in proportion to its rows.";
  for (let child = firstChild[box]; child <= lastChild(box); child++) {
    if (!isEmpty(child) && branch-- === 0) return `A missing value takes “${label(child)}”.`;
  }
  return "A missing value stops here.";
}

// The table of leaves shows one page at a time, since a tree may have a million.

const leafRank = new Int32Array(size).fill(-1);
tree.leaves.forEach((node, rank) => (leafRank[boxOf[node]] = rank));
let leafPage = -1;

function showLeafPage(page) {
  const nPages = Math.ceil(tree.leaves.length / LEAVES_ON_A_PAGE);
  leafPage = (page + nPages) % nPages;
  const first = leafPage * LEAVES_ON_A_PAGE;
  const nodes = tree.leaves.slice(first, first + LEAVES_ON_A_PAGE);
  replaceContent(byId("leaves").tBodies[0], nodes.map((node) => leafRow(boxOf[node])));
  byId("leaf-pages").hidden = nPages === 1;
  const range = `${grouped(first + 1)}–${grouped(first + nodes.length)}`;
  byId("leaf-range").textContent = `${range} of ${grouped(tree.leaves.length)}`;
}

function leafRow(box) {
  const { headline, figure, notes, support, fill } = appearance(box);
  const lines = (list) => list.map((line) => make("small", "", line));
  const answer = make("td", "", make("b", "", headline), ` ${figure}`, ...lines(notes));
  answer.style.background = fill;
  const number = make("td", "", make("button", "link", `#${tree.node[box]}`));
  const row = make("tr", box === selected ? "current" : "", number, answer);
  row.append(make("td", "", ...lines(support)));
  row.onclick = () => jumpTo(box);
  return row;
}

// Marks the box's row, if it is a leaf, and turns to it.
function showInLeafTable(box) {
  const rank = leafRank[box];
  const page = rank < 0 ? Math.max(leafPage, 0) : Math.floor(rank / LEAVES_ON_A_PAGE);
  if (page !== leafPage) showLeafPage(page);
  const rows = [...byId("leaves").tBodies[0].rows];
  const row = rows[rank % LEAVES_ON_A_PAGE];
  for (const other of rows) other.classList.toggle("current", other === row);
  if (!row) return;
  // scrollIntoView would also scroll a notebook that holds this page.
  const list = byId("leaf-list");
  const end = row.offsetTop + row.offsetHeight;
  list.scrollTop = clamp(list.scrollTop, end - list.clientHeight, row.offsetTop);
}
