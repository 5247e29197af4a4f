"""ID3, C4.5 and CART in plain Python, the way a textbook writes them.

Split the list of rows for each candidate, count, recurse. It shares no code with the engine:
the tests compare the engine's trees with these, and the benchmark its speed.
"""

from tests.reference.tree import Data, Node, Row, Split, predict

__all__ = ["Data", "Node", "Row", "Split", "predict"]
