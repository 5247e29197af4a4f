"""ID3, C4.5 and CART in plain Python, written to be read.

Each algorithm divides the list of rows for every candidate split, counts, and recurses. Read the
modules in this order:

- `tree`: rows, splits and nodes, and how a row goes down a tree.
- `impurity`: how mixed the targets of some rows are.
- `splits`: every way to split a node on one column.
- `greedy`: ID3 and CART.
- `c45`: C4.5, with its pruning.

Those five use the standard library alone, so the tests can hold the engine to their trees.
`training` and `wording` only bring the user's table in and word the result. They borrow fasttree's
reading of columns and its spelling of numbers, so that the two trees can be compared.
"""

from fasttree.reference.c45 import c45
from fasttree.reference.greedy import CART, ID3, Recipe, column_scores, grow
from fasttree.reference.training import ReferenceTree, train
from fasttree.reference.tree import Data, Node, Row, Split, predict

__all__ = [
    "CART", "ID3", "Data", "Node", "Recipe", "ReferenceTree", "Row", "Split",
    "c45", "column_scores", "grow", "predict", "train",
]  # fmt: skip
