"""Exact ID3, C4.5 and CART decision trees, fast, on tables as they come."""
