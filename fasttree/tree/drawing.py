"""The methods of a `Tree` that show it as text or as a picture."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from fasttree.model.fitted import Model
from fasttree.tree.base import TreeBase

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from fasttree.export.pictures.options import Options


class Drawing(TreeBase):
    def to_text(self, max_depth: int | None = None) -> str:
        """The tree as indented text, down to `max_depth` if given."""
        from fasttree.export.text import to_text

        return to_text(self.model, max_depth)

    def to_svg(
        self,
        max_depth: int | None = None,
        row: Any = None,
        direction: str = "auto",
        *,
        title: str | None = None,
        names: Mapping[str, str] | None = None,
    ) -> str:
        """A picture of the tree.

        Parameters
        ----------
        max_depth : int, optional
            By default a large tree is cut where it stays readable.
        row : dict, table or array, optional
            A row whose path is highlighted.
        direction : {"auto", "down", "right"}
        title : str, optional
            By default the title names the target. An empty text leaves it out.
        names : dict, optional
            The names to show for some of the columns or the target, by their own names.
        """
        from fasttree.export.pictures.svg import to_svg

        return to_svg(*self._to_draw(max_depth, row, direction, title, names))

    def to_html(
        self,
        max_depth: int | None = None,
        row: Any = None,
        *,
        title: str | None = None,
        names: Mapping[str, str] | None = None,
    ) -> str:
        """An offline page for exploring the whole tree, open to `max_depth` at first.

        The other arguments are those of `to_svg`.
        """
        from fasttree.export.pictures.html import to_html

        return to_html(*self._to_draw(max_depth, row, "auto", title, names))

    def to_dot(
        self,
        max_depth: int | None = None,
        row: Any = None,
        direction: str = "auto",
        *,
        title: str | None = None,
        names: Mapping[str, str] | None = None,
    ) -> str:
        """The picture of `to_svg` in Graphviz's language."""
        from fasttree.export.pictures.dot import to_dot

        return to_dot(*self._to_draw(max_depth, row, direction, title, names))

    def to_png(
        self,
        max_depth: int | None = None,
        row: Any = None,
        direction: str = "auto",
        *,
        title: str | None = None,
        names: Mapping[str, str] | None = None,
    ) -> bytes:
        """The picture of `to_svg` as a PNG file's bytes. Needs matplotlib."""
        from fasttree.export.pictures.plot import to_png

        return to_png(*self._to_draw(max_depth, row, direction, title, names))

    def plot(
        self,
        ax: "Axes | None" = None,
        max_depth: int | None = None,
        row: Any = None,
        direction: str = "auto",
        *,
        title: str | None = None,
        names: Mapping[str, str] | None = None,
    ) -> "Axes":
        """Draw the picture of `to_svg` on matplotlib axes, and return them."""
        from fasttree.export.pictures.plot import plot

        model, options = self._to_draw(max_depth, row, direction, title, names)
        return plot(model, ax, options)

    def plot_pruning(self, ax: "Axes | None" = None) -> "Axes":
        """Draw `pruning_table` on matplotlib axes, and return them."""
        from fasttree.export.pictures.pruning_plot import plot_pruning

        return plot_pruning(self.model, ax)

    def _to_draw(
        self,
        max_depth: int | None,
        row: Any,
        direction: str,
        title: str | None,
        names: Mapping[str, str] | None,
    ) -> tuple[Model, "Options"]:
        from fasttree.export.pictures.options import Options, with_display_names, with_row

        model, options = (
            with_display_names(self.model, names),
            Options(max_depth, {}, direction, title),
        )
        return (model, options) if row is None else with_row(model, options, self._one_row(row, {}))
