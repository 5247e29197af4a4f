"""The units that numbers are written with, such as %, $ and hp."""

import re
import unicodedata
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.errors import InputError

NUMBER = re.compile(r"[.,]?\d(?:[\d.,]|[\s'’](?=\d))*(?:[eE][-+−]?\d+)?")
SIGNS_AND_SPACES = re.compile(r"[-+−–()\s]")
# With these units the number alone has another size: 50k is not 50, and 10% is not 10.
MULTIPLIER = re.compile(r"%|‰|\W?(k|thousand|million|mio|bn|billion|万|亿)|[$€£¥](m|b)")
# Fractions and percentages differ a hundredfold, so tenfold is halfway between them.
HALFWAY_TO_PERCENT = 10


def unit_of(cell: str) -> str:
    """What is written around a cell's number, without regard to case, spacing or a plural s."""
    around = NUMBER.sub("", unicodedata.normalize("NFKC", cell), count=1)
    unit = SIGNS_AND_SPACES.sub("", around).casefold()
    return unit.removesuffix("s") if len(unit) > 2 and "/" not in unit else unit


def is_multiplier(unit: str) -> bool:
    return bool(MULTIPLIER.fullmatch(unit))


def check_fractions(name: str, numbers: NDArray[Any], cut: float) -> None:
    """Refuses stored numbers such as 60 for a column that had percentages, read as 0.6.

    A stored number has no percent sign to go by, so its size must tell. `cut` is the largest
    magnitude among the tree's thresholds on the column.
    """
    sizes = np.abs(numbers[np.isfinite(numbers) & (numbers != 0)])
    too_large = sizes[sizes > max(1, HALFWAY_TO_PERCENT * cut)]
    if 2 * len(too_large) > len(sizes):
        raise InputError(
            f"Column {name!r} has numbers such as {too_large[0]:g}, but in training it had "
            "percentages, which are read as fractions (12% is 0.12); divide the column by 100"
        )
