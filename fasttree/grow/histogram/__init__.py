"""Searches a large node: build its histogram, bound each bin, and sort the few that could win."""
