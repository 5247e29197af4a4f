"""What a fitted tree is: a schema and flat arrays of nodes."""
