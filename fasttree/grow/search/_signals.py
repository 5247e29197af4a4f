"""A former name, until nothing imports it."""

from fasttree.grow.common._signals import Signals

__all__ = ["Signals"]
