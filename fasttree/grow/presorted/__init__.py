"""Finds any node's cuts from one sorted list per column."""
