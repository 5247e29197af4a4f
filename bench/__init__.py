"""The benchmark. docs/development.md says how to run it and how to add to it."""
