"""Decides which node is split next and by whom, and records the result."""
