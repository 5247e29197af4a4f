"""Searches a node of any size, from one sorted list of its rows for each feature."""
