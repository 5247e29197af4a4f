"""Predictions, scores and explanations."""
