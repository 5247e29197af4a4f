"""A former name, until nothing imports it."""

from fasttree.grow.building.task import Task
from fasttree.grow.building.task import root_context as root_place

__all__ = ["Task", "root_place"]
