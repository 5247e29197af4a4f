"""A former name, until nothing imports it."""

from fasttree.grow.binning.features import spaced_rows

__all__ = ["spaced_rows"]
