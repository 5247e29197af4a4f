"""A tree as text, pictures, files and programs."""
