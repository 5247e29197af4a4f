"""How dates and times are spelled when they are categories, whose labels JSON must hold."""

from collections.abc import Sequence
from datetime import datetime, time, timedelta

import numpy as np

from fasttree.model.schema import Kind, Label

EPOCH = datetime(1970, 1, 1)
MICROSECOND = timedelta(microseconds=1)


def time_label(kind: Kind, microseconds: int) -> str:
    if kind is Kind.DATETIME:
        return str(np.datetime_as_string(np.datetime64(microseconds, "us"), "auto"))
    span = timedelta(microseconds=microseconds)
    return (EPOCH + span).time().isoformat() if kind is Kind.TIME else str(span)


def labelled_kind(labels: Sequence[Label]) -> Kind | None:
    """Dates or times of day, if `time_label` could have written every one of the labels."""
    for kind in (Kind.DATETIME, Kind.TIME):
        if labels and all(_is_label_of(kind, label) for label in labels):
            return kind
    return None


def _is_label_of(kind: Kind, label: Label) -> bool:
    text = str(label)
    try:
        if kind is Kind.TIME:
            moment = datetime.combine(EPOCH, time.fromisoformat(text))
        else:
            moment = datetime.fromisoformat(text)
    except ValueError:
        return False
    return moment.tzinfo is None and label == time_label(kind, (moment - EPOCH) // MICROSECOND)
