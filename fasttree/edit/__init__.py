"""A fitted tree to a changed one: other splits, other counts, other answers."""
