"""Finds a large node's cuts: count into bins, bound each, and sort the few that could win."""
