"""The tables of leaves and of folds: as CSV with every digit, or rounded for a reader."""

import math
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from fasttree.cli.console import check_outputs, print_result, write
from fasttree.cli.formats import csv_bytes, extension_of, refuse_foreign_name
from fasttree.cli.models import Flags
from fasttree.model.fitted import Model
from fasttree.use.outcomes import answer_texts
from fasttree.use.report import SCORE_NAMES, aligned, percent_text, score_text
from fasttree.use.wording import label_text

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class TableOutput:
    path: str | None
    is_csv: bool

    @classmethod
    def take(cls, flags: Flags) -> "TableOutput":
        path = flags.pop("output", None)
        inputs = filter(None, map(flags.get, ("model", "validation_data")))
        check_outputs([path], [*flags.get("data", []), *inputs])
        is_read = sys.stdout.isatty() if path in (None, "-") else extension_of(path) == "txt"
        is_csv = flags.pop("format", "table" if is_read else "csv") == "csv"
        refuse_foreign_name(path, *(("CSV", "csv") if is_csv else ("text", "txt")))
        return cls(path, is_csv)

    def write_csv(self, rows: Iterable[Iterable[object]]) -> None:
        write(csv_bytes(rows), self.path)

    def write_text(self, text: str) -> None:
        if self.path is None:
            print_result(text)
        else:
            write(f"{text}\n".encode(), self.path)


def leaves_text(model: Model, table: "pd.DataFrame") -> str:
    """With what each leaf predicts, and the rule last because it is long."""
    schema, name = model.schema, label_text(model.schema.target.name)
    rate: Callable[[float], str] = amount_text
    if not schema.is_regression:
        label = label_text(schema.classes[model.decision.positive or 0])
        meaning, rate = f"the share of {name} = {label}", percent_text
    elif schema.exposure is not None:
        meaning = f"{name} per unit of {label_text(schema.exposure)}"
    else:
        is_median = model.criterion == "absolute_error" and "train_rate" not in table
        meaning = f"the {'median' if is_median else 'mean'} of {name}"
    texts = dict.fromkeys(["rate", "low", "high", "weighted_rate", "train_rate"], rate)
    texts |= dict.fromkeys(["share", "gain", "train_share"], percent_text)
    texts |= {"node": str, "lift": lambda lift: "-" if math.isnan(lift) else f"{lift:.2f}"}
    columns = [
        [key, *map(texts.get(key, amount_text), table[key].tolist())]
        for key in table.columns.drop("rule")
    ]
    columns += [["predicts", *answer_texts(model, table["node"].to_numpy())]]
    columns += [["rule", *table["rule"]]]
    body = aligned(list(zip(*columns, strict=True)), left=(len(columns) - 1,))
    return f"The rate is {meaning}. Its 95% interval runs from low to high.\n\n{body}"


def amount_text(amount: float) -> str:
    if math.isnan(amount):
        return "-"
    return f"{amount:,.0f}" if 1000 <= abs(amount) < 1e15 else f"{amount:.4g}"


def folds_text(folds: Sequence[dict[str, Any]]) -> str:
    """A fold without a score, such as AUC when it has one class, is left out of that mean."""
    columns = [["fold", *map(str, range(1, len(folds) + 1)), "mean", "sd"]]
    for key in folds[0]:
        scores = np.array([fold[key] for fold in folds], float)
        if key == "unseen_class_weight" and not scores.any():
            continue
        known = scores[~np.isnan(scores)]
        mean = known.mean() if len(known) else math.nan
        spread = known.std(ddof=1) if len(known) > 1 and math.isfinite(mean) else math.nan
        values = [*scores, mean, spread]
        texts = [score_text(key, v) if key in SCORE_NAMES else amount_text(v) for v in values]
        columns.append([key, *texts])
    return aligned(list(zip(*columns, strict=True)))
