// The search, which looks inside closed boxes too.

// How well a text matches. Whole names come first, so that "male" is found before "female".
const [NO_MATCH, PARTLY, WHOLLY] = [0, 1, 2];

let query = "";
let textMatches = new Map();
let foundCategories = {}; // for each column, the codes that match, best first
let found = [];
let current = 0;
let openedForMatch = []; // until the user leaves the search field

// People type "old town" for Old_Town and "zurich" for Zürich.
function normalised(text) {
  const letters = text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();
  return letters.replace(/[\s_]+|(?<=\p{L})-(?=\p{L})/gu, " ").trim();
}

function match(text) {
  if (!query) return NO_MATCH;
  if (!textMatches.has(text)) {
    const plain = normalised(text);
    textMatches.set(text, plain === query ? WHOLLY : plain.includes(query) ? PARTLY : NO_MATCH);
  }
  return textMatches.get(text);
}

const titleMatch = (box) => match(nBranches[box] ? column(box) : prediction(box));

// Whether rows of a category reach the box, through every split above it on the same column.
function takesCategory(box, code) {
  const tested = feature(parent[box]);
  for (; box > 0; box = parent[box]) {
    if (feature(parent[box]) !== tested) continue;
    if (tree.takes[box]) return tree.takes[box].includes(code);
    if (tree.excludes[box]?.includes(code)) return false;
  }
  return true;
}

// A branch on categories matches by those that it takes, and not by its label, which may list
// those that it excludes.
function labelMatch(box) {
  if (!tree.takes[box] && !tree.excludes[box]) return { rank: match(label(box)) };
  const tested = feature(parent[box]);
  const code = foundCategories[tested]?.find((code) => takesCategory(box, code));
  const category = tree.categories[tested][code];
  return { category, rank: category === undefined ? NO_MATCH : match(category) };
}

function search() {
  query = normalised(byId("search").value);
  textMatches = new Map();
  for (const [tested, names] of Object.entries(tree.categories)) {
    const rank = (code) => match(names[code]);
    const codes = Object.keys(names).map(Number).filter(rank);
    foundCategories[tested] = codes.sort((a, b) => rank(b) - rank(a));
  }
  const node = /^#\d+$/.test(query) ? Number(query.slice(1)) : NaN;
  const byRank = { [PARTLY]: [], [WHOLLY]: node < boxOf.length ? [boxOf[node]] : [] };
  for (let box = 0; query && box < size; box++) {
    byRank[Math.max(titleMatch(box), labelMatch(box).rank)]?.push(box);
  }
  found = byRank[WHOLLY].concat(byRank[PARTLY]);
  rebuildBoxes();
  showMatch(0);
}

function showMatch(index) {
  current = (index + found.length) % found.length;
  const position = `${grouped(current + 1)} of ${grouped(found.length)}`;
  byId("found").textContent = found.length ? position : query && "none";
  if (!found.length) return;
  // Typing "#500" passes through "#5" and "#50", whose paths should not be left open.
  if (openedForMatch.length) reshape(() => openedForMatch.forEach((box) => (open[box] = 0)));
  const isTyping = document.activeElement === byId("search");
  openedForMatch = isTyping ? pathTo(found[current]).slice(0, -1).filter(isClosed) : [];
  jumpTo(found[current]);
}
