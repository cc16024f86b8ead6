"""Finds the moments of the examples that are most like the source, and blends them."""
