"""The colours of the pictures."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

BACKGROUND = "#ffffff"
FOREGROUND = "#1c2430"
MUTED = "#46505e"
OUTLINE = "#b4bcc8"
EDGE = "#c6ccd6"
TRACK = "#eef0f4"  # the empty part of a bar
TINT = 0.3  # how much of its class's colour a box's fill has at most

# From M. Petroff, "Accessible Color Sequences for Data Visualization" (2021), who chose them to
# stay apart under each kind of colour blindness. His two greys are moved to the end.
CLASS_COLOURS = (
    *("#3f90da", "#ffa90e", "#bd1f01", "#832db6", "#92dadd"),
    *("#a96b59", "#e76300", "#b9ac70", "#717581", "#94a4a2"),
)
N_HUES = 8
OTHER_CLASSES = "#aab1bc"

# The fills from a low rate or estimate to a high one. They darken all the way, so they can be read
# without seeing hue, and the darkest still leaves black text easy to read.
RAMP = ("#fffbe0", "#dcf0b4", "#9cdcbe", "#76c4e2", "#859ff0")
RAMP_STEPS = 32


@cache
def mix(first: str, second: str, share: float) -> str:
    """The colour that lies `share` of the way from the first to the second."""
    pairs = zip(bytes.fromhex(first[1:]), bytes.fromhex(second[1:]), strict=True)
    return "#" + bytes(round(a + share * (b - a)) for a, b in pairs).hex()


def darker(fill: str) -> str:
    """A shade that shows as a border or bar on the fill."""
    return mix(fill, FOREGROUND, 0.45)


@cache
def ramp() -> list[str]:
    stops = np.linspace(0, len(RAMP) - 1, RAMP_STEPS).tolist()
    lower = [min(int(stop), len(RAMP) - 2) for stop in stops]
    return [mix(RAMP[i], RAMP[i + 1], stop - i) for i, stop in zip(lower, stops, strict=True)]


def class_colours(importance: NDArray[np.float64]) -> list[str]:
    """A colour for each class. Of too many to tell apart, only the most important get their own."""
    if len(importance) <= len(CLASS_COLOURS):
        return list(CLASS_COLOURS[: len(importance)])
    chosen = np.sort(np.argsort(-importance, kind="stable")[:N_HUES]).tolist()
    own = dict(zip(chosen, CLASS_COLOURS, strict=False))
    return [own.get(index, OTHER_CLASSES) for index in range(len(importance))]
