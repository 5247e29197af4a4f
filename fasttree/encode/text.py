"""Text in a frame that a file's reader would have taken for numbers, dates or missing targets.

The reader's own rules decide, so that one table gives one tree however it is passed.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from fasttree.encode.statistics import LabelStatistics
from fasttree.encode.values import Labels, Numbers, Values
from fasttree.model.schema import PLAIN_SPELLING, Column, Kind, Label
from fasttree.model.spelling import Spelling
from fasttree.read.names import missing_labels

LABELS_GLIMPSED = 50
MOST_NUMBERED_CLASSES = 20  # A text target with more distinct numbers than this is a quantity.


def may_hold_values(statistics: LabelStatistics) -> bool:
    """A quick test that rules out ordinary words, and categories that the user declared."""
    labels = statistics.labels
    first = (label for label in islice(labels, LABELS_GLIMPSED) if isinstance(label, str))
    has_digit = any(map(str.isdigit, "".join(first)))
    return has_digit and not statistics.declared and are_texts(labels)


def are_texts(labels: Sequence[Label]) -> bool:
    return set(map(type, labels)) == {str}


def infer_values(
    labels: Mapping[str, Any], spelling: Spelling, target: str | None = None
) -> tuple[dict[str, Numbers], Spelling]:
    """The values of the distinct labels, for those columns whose text is numbers or times."""
    from fasttree.read.text_columns import infer_text_columns

    arrays, spelling = infer_text_columns(
        {name: _encodable(texts) for name, texts in labels.items()}, spelling, target
    )
    return {name: _numbers(array) for name, array in arrays.items()}, spelling


def read_values(column: Column, texts: Any, spelling: Spelling, cut: float | None) -> Numbers:
    """Reads text for a column of numbers or times, or raises `InputError`."""
    from fasttree.read.text_columns import read_as_trained

    return _numbers(read_as_trained(column, _encodable(texts), spelling, cut))


def _encodable(texts: Sequence[str]) -> list[str]:
    """Without the lone surrogates that Python's text may have, and Arrow's may not."""
    return [text if text.isascii() else text.encode(errors="replace").decode() for text in texts]


def _numbers(array: Any) -> Numbers:
    from fasttree.encode.arrow import arrow_values

    values = arrow_values(array)
    assert isinstance(values, Numbers)
    return values


@dataclass(frozen=True)
class TargetText:
    """How to read a target that is text. It is decided once, from all the target's labels."""

    no_target: frozenset[Label] = frozenset()  # labels such as "?"
    numbers_spelt: Spelling | None = None  # set if the text is numbers, as in "29.85"

    @classmethod
    def infer(cls, name: str, statistics: LabelStatistics, may_be_numbers: bool) -> "TargetText":
        many = len(statistics.labels) > MOST_NUMBERED_CLASSES
        if may_be_numbers and many and may_hold_values(statistics):
            found, spelling = infer_values({name: statistics.labels}, PLAIN_SPELLING, name)
            if found and found[name].kind is Kind.NUMBER:
                return cls(numbers_spelt=spelling)
        return cls(frozenset(() if statistics.declared else missing_labels(statistics.labels)))

    def __bool__(self) -> bool:
        return bool(self.no_target) or self.numbers_spelt is not None

    def apply(self, name: str, values: Values) -> Values:
        if not (self and isinstance(values, Labels)):
            return values
        if self.numbers_spelt is not None:
            numbers = read_values(Column(name), values.labels, self.numbers_spelt, None).with_nan()
            return Numbers(np.append(numbers, np.nan)[values.codes])
        kept = np.array([label not in self.no_target for label in values.labels], bool)
        codes = np.append(np.where(kept, kept.cumsum() - 1, -1), -1).astype(np.int32)
        labels = [label for label in values.labels if label not in self.no_target]
        return replace(values, codes=codes[values.codes], labels=labels)


def without_unlabelled(column: Column, values: Labels) -> Labels:
    """In further rows, a label such as "?" means no target, unless it is one of the classes."""
    absent = missing_labels([*values.labels, *column.categories]).difference(column.categories)
    found = TargetText(frozenset(absent)).apply(column.name, values)
    assert isinstance(found, Labels)
    return found
