"""Finds a large node's cuts: count into buckets, bound each, and sort the few that could win."""
