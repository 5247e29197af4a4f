"""The methods of a `Tree` that show it as text or as a picture."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fasttree.model.routing import arrivals
from fasttree.tree.base import TreeBase

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Drawing(TreeBase):
    def to_text(self, max_depth: int | None = None) -> str:
        """The tree as indented text, down to `max_depth` if given."""
        from fasttree.export.text import to_text

        return to_text(self.model, max_depth)

    def to_svg(self, max_depth: int | None = None, row: Any = None, direction: str = "auto") -> str:
        """A picture of the tree.

        Parameters
        ----------
        max_depth : int, optional
            By default a large tree is cut where it stays readable.
        row : dict, table or array, optional
            A row whose path is highlighted.
        direction : {"auto", "down", "right"}
        """
        from fasttree.export.pictures.svg import to_svg

        return to_svg(self.model, max_depth, self._ends(row), direction=direction)

    def to_html(self, max_depth: int | None = None, row: Any = None) -> str:
        """An offline page for exploring the whole tree, open to `max_depth` at first."""
        from fasttree.export.pictures.html import to_html

        return to_html(self.model, max_depth, self._ends(row))

    def to_dot(self, max_depth: int | None = None, row: Any = None, direction: str = "auto") -> str:
        """The picture of `to_svg` in Graphviz's language."""
        from fasttree.export.pictures.dot import to_dot

        return to_dot(self.model, max_depth, self._ends(row), direction=direction)

    def to_png(
        self, max_depth: int | None = None, row: Any = None, direction: str = "auto"
    ) -> bytes:
        """The picture of `to_svg` as a PNG file's bytes. Needs matplotlib."""
        from fasttree.export.pictures.plot import to_png

        return to_png(self.model, max_depth, self._ends(row), direction=direction)

    def plot(
        self,
        ax: "Axes | None" = None,
        max_depth: int | None = None,
        row: Any = None,
        direction: str = "auto",
    ) -> "Axes":
        """Draw the picture of `to_svg` on matplotlib axes, and return them."""
        from fasttree.export.pictures.plot import plot

        return plot(self.model, ax, max_depth, self._ends(row), direction=direction)

    def plot_pruning(self, ax: "Axes | None" = None) -> "Axes":
        """Draw `pruning_table` on matplotlib axes, and return them."""
        from fasttree.export.pictures.pruning_plot import plot_pruning

        return plot_pruning(self.model, ax)

    def _ends(self, row: Any) -> Sequence[int] | NDArray[np.intp]:
        return () if row is None else arrivals(self.nodes, self._one_row(row, {}))[1]
