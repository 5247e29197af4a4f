"""Decides which node is split next and on which thread, and records the result."""
