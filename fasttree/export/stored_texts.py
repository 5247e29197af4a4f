"""The texts that a database may hold for each category of a text column.

Besides the spellings that training saw, a label changes when its column is stored under another
type. DuckDB reads a CSV column of yes and no as booleans, and postal codes are often stored as
integers. Cast back to text, such cells read `true` and `1234`, not `yes` and `01234`.
"""

import re
from collections import Counter
from contextlib import suppress
from datetime import datetime, time
from typing import NamedTuple

from fasttree.export.inputs import spellings
from fasttree.model.schema import Column

# The words that DuckDB takes for booleans when it detects a column's type.
BOOLEAN_WORDS = dict.fromkeys(("t", "true", "yes"), "true") | dict.fromkeys(
    ("f", "false", "no"), "false"
)
INTEGER = re.compile(r"[+-]?[0-9]{1,19}")
DECIMAL = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")


class StoredTexts(NamedTuple):
    by_code: list[list[str]]  # Each starts with the category's own label.
    # Whether to trim spaces from a cell first. Databases keep the space that follows a comma in a
    # CSV file, and our reader drops it.
    trimmed: bool


def stored_texts(column: Column, has_booleans: bool) -> StoredTexts:
    """`has_booleans` says whether the database has a boolean type."""
    labels = [str(label) for label in column.categories]
    trimmed = all(label == label.strip(" ") for label in labels)
    has_decimals = any(DECIMAL.fullmatch(text) and not INTEGER.fullmatch(text) for text in labels)
    by_code = []
    for each in spellings(column):
        seen = [str(label).strip(" ") if trimmed else str(label) for label in each]
        others = [text for label in seen for text in retyped(label, has_booleans, has_decimals)]
        by_code.append(list(dict.fromkeys([*seen, *others])))
    # A text that could stand for two categories is kept only by one whose label it is.
    uses = Counter(text for texts in by_code for text in texts)
    unique = [[label, *(text for text in others if uses[text] == 1)] for label, *others in by_code]
    return StoredTexts(unique, trimmed)


def retyped(label: str, has_booleans: bool, has_decimals: bool) -> list[str]:
    """`has_decimals` says whether other labels would make a column of numbers floating-point."""
    if has_booleans and label.lower() in BOOLEAN_WORDS:
        return [BOOLEAN_WORDS[label.lower()]]
    if INTEGER.fullmatch(label):
        return [str(int(label)), *([repr(float(label))] if has_decimals else [])]
    if DECIMAL.fullmatch(label):
        return [repr(float(label)), repr(float(label)).removesuffix(".0")]
    for kind in (time, datetime) if ":" in label else ():
        with suppress(ValueError):
            return [re.sub(r"(\.[0-9]*?)0+$", r"\1", str(kind.fromisoformat(label)))]
    return []
