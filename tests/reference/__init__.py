"""ID3, C4.5 and CART in plain Python, the way a textbook writes them.

Split the list of rows for each candidate, count, recurse. It shares no code with the engine:
the tests compare the engine's trees with these, and the benchmark its speed.
"""

from tests.reference.c45 import c45
from tests.reference.greedy import CART, ID3, Recipe, column_scores, grow
from tests.reference.tree import Data, Node, Row, Split, predict

__all__ = [
    "CART", "ID3", "Data", "Node", "Recipe", "Row", "Split",
    "c45", "column_scores", "grow", "predict",
]  # fmt: skip
