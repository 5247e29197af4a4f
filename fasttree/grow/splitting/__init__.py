"""Scores cuts and keeps the best. Both ways of finding cuts end here."""
