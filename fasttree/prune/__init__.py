"""A tree to a smaller tree."""
