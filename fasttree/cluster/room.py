"""A former name, until nothing imports it."""

from fasttree.cluster.budget import MemoryBudget as Room

__all__ = ["Room"]
