"""Tidy positions for the boxes of a tree, after Reingold and Tilford (1981), in linear time.

Only the position across the levels is found here. Each parent is midway between its first and
last child, and subtrees are pushed as close together as their outlines allow.
"""

from collections.abc import Sequence
from dataclasses import dataclass

SNAP = 20  # A parent this many pixels from a child lines up with it, to straighten the edge.


@dataclass(slots=True)
class Contour:
    """One side of a subtree's outline.

    `reach` holds that side's position at each level, deepest first. `shift` is to be added to
    every position, so that a whole subtree can be moved in constant time.
    """

    reach: list[float]
    shift: float = 0

    def cover(self, inner: "Contour") -> "Contour":
        """This side, continued by `inner` where that goes deeper. Reuses one of the two."""
        if len(self.reach) >= len(inner.reach):
            return self
        offset = self.shift - inner.shift
        inner.reach[-len(self.reach) :] = [reach + offset for reach in self.reach]
        return inner


def tidy(parents: Sequence[int], breadths: Sequence[float]) -> list[float]:
    """The centre of each box, the root's being 0. Parents come before their children.

    Packing from one side leaves small subtrees huddled against that side. The mean of both
    packings spaces them evenly, and keeps boxes apart because each packing does.
    """
    children: list[list[int]] = [[] for _ in parents]
    for child in range(1, len(parents)):
        children[parents[child]].append(child)
    forward = pack(children, breadths)
    mirrored = pack([siblings[::-1] for siblings in children], breadths)
    centres = [0.0] * len(parents)
    for child in range(1, len(parents)):
        centres[child] = centres[parents[child]] + (forward[child] - mirrored[child]) / 2
    return centres


def pack(children: list[list[int]], breadths: Sequence[float]) -> list[float]:
    """Each box's offset from its parent, with every subtree as near to the one before as fits."""
    offsets = [0.0] * len(children)
    sides: dict[int, tuple[Contour, Contour]] = {}
    for box in reversed(range(len(children))):
        siblings = children[box]
        left, right = sides.pop(siblings[0]) if siblings else (Contour([]), Contour([]))
        for child in siblings[1:]:
            near, far = sides.pop(child)
            levels = zip(reversed(right.reach), reversed(near.reach), strict=False)
            offsets[child] = max(a - b for a, b in levels) + right.shift - near.shift
            near.shift += offsets[child]
            far.shift += offsets[child]
            left, right = left.cover(near), far.cover(right)
        middle = offsets[siblings[-1]] / 2 if siblings else 0
        if siblings:
            nearest = min((offsets[child] for child in siblings), key=lambda at: abs(at - middle))
            middle = nearest if abs(nearest - middle) < SNAP else middle
        for child in siblings:
            offsets[child] -= middle
        for side, sign in ((left, -1), (right, 1)):
            side.shift -= middle
            side.reach.append(sign * breadths[box] / 2 - side.shift)
        sides[box] = left, right
    return offsets
