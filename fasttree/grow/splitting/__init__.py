"""Scores candidate splits and keeps the best. Both ways of searching end here."""
