"""The text that a label turns into when a database stores its column under another type.

DuckDB reads a CSV column of yes and no as booleans, and a column of postal codes is often stored
as integers. Cast back to text, such cells read `true` and `1234`, not `yes` and `01234`.
"""

import re
from collections import Counter
from contextlib import suppress
from datetime import datetime, time

from fasttree.model.schema import Column

# The words that DuckDB takes for booleans when it detects a column's type.
BOOLEAN_WORDS = dict.fromkeys(("t", "true", "yes"), "true") | dict.fromkeys(
    ("f", "false", "no"), "false"
)
INTEGER = re.compile(r"[+-]?[0-9]{1,19}")
DECIMAL = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")


def retyped_labels(column: Column, has_booleans: bool) -> dict[str, list[str]]:
    """For each label of a text column, the other texts that can only stand for it.

    `has_booleans` says whether the database has a boolean type.
    """
    labels = [str(label) for label in column.categories]
    has_decimals = any(DECIMAL.fullmatch(text) and not INTEGER.fullmatch(text) for text in labels)
    forms = {label: {label, *retyped(label, has_booleans, has_decimals)} for label in labels}
    uses = Counter(text for texts in forms.values() for text in texts)
    return {
        label: sorted(text for text in texts - {label} if uses[text] == 1)
        for label, texts in forms.items()
    }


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
