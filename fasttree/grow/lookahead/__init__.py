"""Chooses a split by the tree that grows below it, and not by its own gain."""
