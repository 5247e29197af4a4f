"""What each column means. The schema travels with the model."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from fasttree.model.spelling import Spelling

Label = str | bool | int | float

PLAIN_SPELLING = Spelling()


class Kind(StrEnum):
    """How a column's cells become the numbers that a tree tests."""

    NUMBER = "number"
    CATEGORY = "category"  # the label's index in `Column.categories`
    ORDERED = "ordered"  # the same index, cut by a threshold
    DATETIME = "datetime"  # microseconds since 1970-01-01, in UTC if the column has a time zone
    TIME = "time"  # microseconds since midnight
    DURATION = "duration"  # microseconds


CODED_KINDS = (Kind.CATEGORY, Kind.ORDERED)  # whose cells are indices of categories


@dataclass(frozen=True, slots=True)
class Column:
    name: str
    kind: Kind = Kind.NUMBER
    categories: tuple[Label, ...] = ()  # in declared order, or else sorted
    timezone: str | None = None
    # Other spellings that training merged into a category, each with that category's index.
    aliases: tuple[tuple[str, int], ...] = ()


@dataclass(frozen=True)
class Schema:
    features: tuple[Column, ...]
    target: Column  # its categories are the classes, sorted; a NUMBER target means regression
    tie_order: tuple[int, ...] = ()  # class indices; the earliest wins a tie
    # The names of all the training table's columns, if they were not just the features, so that
    # an array laid out like that table can be matched by position.
    offered: tuple[str, ...] = ()
    named: bool = True  # False if training had an array, so that the names are x0, x1, ...
    spelling: Spelling = PLAIN_SPELLING
    # For each feature, the share of the training rows that lacked it. Empty if it is not known.
    missing_shares: tuple[float, ...] = ()
    # The features of numbers whose training values were all whole, and those of them that held
    # only 0 and 1. Empty if it is not known.
    whole_features: tuple[int, ...] = ()
    flag_features: tuple[int, ...] = ()
    # The name of the exposure's column, if the target counts events. Each node's weight is then
    # its exposure, and its value a rate for one unit of it.
    exposure: str | None = None

    @cached_property
    def feature_names(self) -> tuple[str, ...]:
        return tuple([column.name for column in self.features])

    @property
    def classes(self) -> tuple[Label, ...]:
        return self.target.categories

    @property
    def is_regression(self) -> bool:
        return self.target.kind is Kind.NUMBER
