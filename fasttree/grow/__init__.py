"""An encoded table to an unpruned tree."""
