"""The choices that every kind of picture takes."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from fasttree.errors import InputError
from fasttree.export.cutting import check_max_depth
from fasttree.model._cells import Cells
from fasttree.model.fitted import Model
from fasttree.model.routing import arrivals
from fasttree.model.schema import Column
from fasttree.use.conditions import is_flag, is_whole
from fasttree.use.wording import label_text

DIRECTIONS = ("auto", "down", "right")


@dataclass(frozen=True)
class Options:
    """As `Tree.to_svg` describes them.

    `ends` describes the highlighted row, if there is one: it maps each node at which the row ends
    to the share of the row that ends there.
    """

    max_depth: int | None = None
    ends: Mapping[int, float] = field(default_factory=dict)
    direction: str = "auto"
    title: str | None = None

    def __post_init__(self) -> None:
        check_max_depth(self.max_depth)
        if self.direction not in DIRECTIONS:
            raise InputError(
                f"direction must be one of {', '.join(DIRECTIONS)}, not {self.direction!r}."
            )
        if not isinstance(self.title, str | None):
            raise InputError(f"title must be text or None, not {self.title!r}.")

    def title_for(self, model: Model) -> str:
        """The title on one line. It is empty if the picture is to have none."""
        if self.title is None:
            return default_title(model)
        return label_text(" ".join(self.title.split())) if self.title.strip() else ""


DEFAULTS = Options()


def default_title(model: Model) -> str:
    return f"Decision tree for {label_text(model.schema.target.name)}"


def with_row(model: Model, options: Options, row: Cells) -> tuple[Model, Options]:
    """The model and options that highlight the one row that `row` holds.

    If the row has 5.3 where training saw only whole numbers, neither "≤ 5" nor "≥ 6" would be true
    of it, so that column's thresholds are written as they are.
    """
    _, ends, shares = arrivals(model.nodes, row)
    schema, first = model.schema, np.zeros(1, np.uint32)
    values = {feature: float(row.column(feature, first)[0]) for feature in schema.whole_features}
    schema = replace(
        schema,
        whole_features=tuple(k for k in schema.whole_features if is_whole(values[k])),
        flag_features=tuple(k for k in schema.flag_features if is_flag(values[k])),
    )
    parts = dict(zip(ends.tolist(), shares.tolist(), strict=True))
    return replace(model, schema=schema), replace(options, ends=parts)


def with_display_names(model: Model, names: Mapping[str, str] | None) -> Model:
    """A model that is only for drawing, whose columns have the names that `names` gives them."""
    if names is None:
        return model
    if not isinstance(names, Mapping):
        raise InputError(
            "names must map columns to the names to show, such as {'x0': 'Age'}, "
            f"not be a {type(names).__name__}."
        )
    schema, shown = model.schema, {str(column): str(name) for column, name in names.items()}
    known = {*schema.feature_names, schema.target.name, schema.exposure, *schema.offered}
    if unknown := [column for column in shown if column not in known]:
        raise InputError(
            f"There is a display name for {unknown[0]!r}, which is not one of the tree's columns. "
            "Its feature_names lists them."
        )

    def renamed(column: Column) -> Column:
        return replace(column, name=shown.get(column.name, column.name))

    schema = replace(
        schema,
        features=tuple(map(renamed, schema.features)),
        target=renamed(schema.target),
        exposure=schema.exposure and shown.get(schema.exposure, schema.exposure),
    )
    return replace(model, schema=schema)
