"""Reads an SVG picture back with an XML parser, without using the code that made it."""

import re
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np


class Part(NamedTuple):
    texts: list[str]
    tooltip: str
    rects: list[dict]

    @property
    def bounds(self):
        """Left, top, right, bottom."""
        sides = np.array([[float(r[k]) for k in ("x", "y", "width", "height")] for r in self.rects])
        return (*sides[:, :2].min(axis=0), *(sides[:, :2] + sides[:, 2:]).max(axis=0))


class Picture:
    def __init__(self, svg):
        root = ElementTree.fromstring(svg.encode())
        self.tags = {element.tag.split("}")[1] for element in root.iter()}
        self.width, self.height = float(root.get("width")), float(root.get("height"))
        self.nodes, self.labels, (self.legend,), (self.title,) = (
            [part(group) for group in root if group.get("data-role") == role]
            for role in ("node", "label", "legend", "title")
        )
        self.edges = [path.attrib for path in root.findall(".//{*}path")]


def part(group):
    texts = [text.text or "" for text in group.findall("{*}text")]
    return Part(texts, group.findtext("{*}title"), [r.attrib for r in group.findall("{*}rect")])


def points(edge):
    return np.array(re.findall(r"-?[\d.]+", edge["d"]), float).reshape(-1, 2)


def overlaps(first, second):
    """For two lists of bounds, which pairs share more than a rounding error."""
    a, b = np.reshape(first, (-1, 1, 4)), np.reshape(second, (1, -1, 4))
    return ((a[..., :2] < b[..., 2:] - 0.2) & (b[..., :2] < a[..., 2:] - 0.2)).all(axis=2)


def assert_nothing_overlaps(picture):
    parts = picture.nodes + picture.labels
    bounds = np.array([part.bounds for part in parts])
    assert overlaps(bounds, bounds).sum() == len(parts)  # each with itself
    assert (bounds >= 0).all()
    assert (bounds[:, 2:] <= [picture.width, picture.height]).all()
    assert picture.legend.rects == [] or picture.legend.bounds[3] < bounds[:, 1].min()
    for edge in picture.edges:
        stops = points(edge)
        stretches = np.hstack(
            [np.minimum(stops[:-1], stops[1:]), np.maximum(stops[:-1], stops[1:])]
        )
        crossed = overlaps(stretches, bounds).any(axis=0)
        assert not crossed[: len(picture.nodes)].any()
        assert crossed.sum() == 1  # its own label
