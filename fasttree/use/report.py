"""Scores and tables laid out as plain text."""

import math
import unicodedata
from collections.abc import Container, Mapping, Sequence
from types import MappingProxyType
from typing import Any

from fasttree.use.wording import label_text, number_text

CLASSES_IN_PRINTED_MATRIX = 20
CLASS_SCORES = ("precision", "recall", "f1")
SCORE_NAMES = {"accuracy": "accuracy", "auc": "AUC", "ks": "KS", "log_loss": "log loss"}
SCORE_NAMES |= {"brier": "Brier score", "cost": "cost per row"}
SCORE_NAMES |= {"rmse": "RMSE", "mae": "MAE", "r2": "R2", "deviance": "Poisson deviance"}


class Scores(dict[str, Any]):
    """A dict of plain values that prints as a report. `Tree.evaluate` lists the keys.

    Attributes
    ----------
    one_leaf : dict
        The scores, on the same rows, of the tree cut back to its root.
    """

    one_leaf: Mapping[str, float] = MappingProxyType({})

    def __str__(self) -> str:
        lines = [["", "this tree", "one leaf"]]
        for key, name in SCORE_NAMES.items():
            if key in self:
                if key == "auc" and len(self["classes"]) > 2:
                    name += ", mean of one against the rest"
                both = self[key], self.one_leaf.get(key, math.nan)
                lines.append([name, *(score_text(key, score) for score in both)])
        lines.append(["rows", f"{self['n_rows']:,}", ""])
        if "classes" not in self:
            return aligned(lines)
        if self["unseen_class_weight"]:
            lines.append(["of unseen classes", number_text(self["unseen_class_weight"]), ""])
        names = [label_text(label) for label in self["classes"]]
        by_class = [
            [name, *(f"{scores[key]:.4f}" for key in CLASS_SCORES), number_text(scores["support"])]
            for name, scores in zip(names, self["per_class"].values(), strict=True)
        ]
        tables = [lines, [["class", *CLASS_SCORES, "support"], *by_class]]
        if len(names) <= CLASSES_IN_PRINTED_MATRIX:
            rows = zip(names, self["confusion_matrix"], strict=True)
            matrix = [[name, *map(number_text, row)] for name, row in rows]
            tables.append([["actual \\ predicted", *names], *matrix])
        return "\n\n".join(map(aligned, tables))


def score_text(key: str, score: float) -> str:
    if math.isnan(score):
        return "-"
    is_plain = key not in ("rmse", "mae") and abs(score) < 1000  # Those are in the target's unit.
    return f"{score:z.4f}" if is_plain else number_text(score)


def percent_text(share: float) -> str:
    """With one decimal, so that a column of them lines up."""
    return "-" if math.isnan(share) else "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def aligned(rows: Sequence[Sequence[str]], left: Container[int] = (0,)) -> str:
    """A table whose columns are flush right, except those numbered in `left`."""
    widths = [max(map(screen_width, column)) for column in zip(*rows, strict=True)]

    def padded(place: int, cell: str) -> str:
        gap = " " * (widths[place] - screen_width(cell))
        return cell + gap if place in left else gap + cell

    return "\n".join("  ".join(map(padded, range(len(row)), row)).rstrip() for row in rows)


def screen_width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in text)
