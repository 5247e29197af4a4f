"""Typed tables and arrays to the numbers that the kernels read."""
