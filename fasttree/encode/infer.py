"""Schema inference: what each column is, and which are no features.

It sees column statistics and never rows, so a table in memory and one on a cluster share it.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fasttree.encode.categories import categorical_column
from fasttree.encode.identifiers import SMALL_TABLE, identifier_evidence, reason_to_leave_out
from fasttree.encode.statistics import LabelStatistics, NumberStatistics, Statistics
from fasttree.encode.text import infer_values, may_hold_values
from fasttree.encode.values import Labels, Values
from fasttree.errors import InputError
from fasttree.limits import MAX_CATEGORIES
from fasttree.model.schema import PLAIN_SPELLING, Column, Label
from fasttree.model.spelling import Spelling

MIXED_NUMBERS = 20  # More distinct numbers than this, among fewer words, are measurements.
REPEATS_TARGET = "it repeats the target"


@dataclass(slots=True)
class FeatureOptions:
    """What is known of a table's columns before their values are seen. They go by position."""

    names: tuple[str, ...]
    candidates: Sequence[int]  # the features, before any is left out
    named: bool = True  # False for an array, whose names are made up
    categorical: frozenset[int] = frozenset()
    chosen: bool = False  # whether the user listed the candidates, so that none is left out
    merge_spellings: bool = True
    spelling: Spelling = PLAIN_SPELLING
    typed: frozenset[str] = frozenset()  # the columns whose text a file's reader has typed already
    exposure: str | None = None  # what the schema calls the exposure, if there is one

    def may_leave_out(self, position: int) -> bool:
        return not self.chosen and position not in self.categorical

    def statistics(
        self,
        position: int,
        values: Values,
        rows: NDArray[np.uint32] | None,
        is_partition: bool = False,
    ) -> Statistics:
        """Of one column. `rows` are those that are learned from, unless all are."""
        if isinstance(values, Labels):
            return LabelStatistics.of(values, rows)
        found = NumberStatistics(
            len(values if rows is None else rows), values.kind, values.timezone
        )
        if self.named and self.may_leave_out(position):
            name = self.names[position]
            found.whole_numbers = identifier_evidence(name, values, rows, is_partition)
        return found


@dataclass(slots=True)
class InferredFeatures:
    columns: dict[int, Column]  # by position, in the order of the candidates
    left_out: dict[str, str]  # the reason, by name
    spelling: Spelling


def infer_features(
    options: FeatureOptions, statistics: Mapping[int, Statistics], repeats: Collection[int] = ()
) -> InferredFeatures:
    """`repeats` are the candidates whose cells are those of the target."""
    statistics, spelling = _with_text_typed(options, statistics)
    names, reasons = options.names, {}
    for position, found in statistics.items():
        if position not in options.categorical:
            _refuse_stray_words(names[position], found)
        if options.may_leave_out(position):
            reason = reason_to_leave_out(names[position], found)
            if reason := REPEATS_TARGET if position in repeats else reason:
                reasons[position] = reason
    if len(reasons) == len(statistics):
        # With no other column, copies of the target were meant, and a small example needs them all.
        is_small = any(found.n_rows < SMALL_TABLE for found in statistics.values())
        if not (reasons and (is_small or set(reasons.values()) == {REPEATS_TARGET})):
            raise _no_features({names[position]: why for position, why in reasons.items()})
        reasons = {}
    columns = {
        position: _infer_column(names[position], found, options.merge_spellings)
        for position, found in statistics.items()
        if position not in reasons
    }
    left_out = {names[position]: reason for position, reason in reasons.items()}
    return InferredFeatures(columns, left_out, spelling)


def _with_text_typed(
    options: FeatureOptions, statistics: Mapping[int, Statistics]
) -> tuple[Mapping[int, Statistics], Spelling]:
    """Counts text such as "29.85" or "2024-01-31" as the numbers or dates that it spells."""
    names = options.names
    texts = {
        position: found
        for position, found in statistics.items()
        if isinstance(found, LabelStatistics)
        and position not in options.categorical
        and names[position] not in options.typed
        and may_hold_values(found)
    }
    if not texts:
        return statistics, options.spelling
    values, spelling = infer_values({names[j]: texts[j].labels for j in texts}, options.spelling)
    typed = {
        position: NumberStatistics(found.n_rows, numbers.kind, numbers.timezone)
        for position, found in texts.items()
        if (numbers := values.get(names[position])) is not None
    }
    return {**statistics, **typed}, spelling


def _no_features(left_out: Mapping[str, str]) -> InputError:
    why = "".join(f" {name!r} is left out: {why}." for name, why in left_out.items())
    remedy = " Name it in features or categorical_features to keep it." if why else ""
    return InputError(f"There is no column to learn from.{why:.500}{remedy}")


def _refuse_stray_words(name: str, statistics: Statistics) -> None:
    """Numbers with a few words among them must not quietly become categories."""
    if isinstance(statistics, NumberStatistics) or statistics.declared:
        return
    labels = statistics.labels
    words = [label for label in labels if isinstance(label, str)]
    if len(labels) - len(words) > max(MIXED_NUMBERS, len(words)) and words:
        raise InputError(
            f"Column {name!r} holds numbers, but also {words[0]!r:.60}. Make that a missing "
            "value, or name the column in categorical_features."
        )


def _infer_column(name: str, statistics: Statistics, merge_spellings: bool) -> Column:
    if isinstance(statistics, NumberStatistics):
        return Column(name, statistics.kind, timezone=statistics.timezone)
    if statistics.n_single_past_limit is None:
        column = categorical_column(name, statistics, merge_spellings)
        if len(column.categories) <= MAX_CATEGORIES:
            return column
    raise InputError(
        f"Column {name!r} has more than {MAX_CATEGORIES:,} categories, which is the limit. Leave "
        "it out, or group its values."
    )


def may_match_by_chance(target_labels: Sequence[Label], n_rows: int) -> bool:
    """Whether a column could equal the target without being its copy, as few numbers can."""
    return n_rows < SMALL_TABLE and not any(isinstance(label, str) for label in target_labels)
