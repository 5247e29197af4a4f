"""A former name, until nothing imports it."""

from fasttree.grow.building.pool import WorkerPool as Crew

__all__ = ["Crew"]
