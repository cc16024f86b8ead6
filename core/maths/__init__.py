"""Rotations, filters and key reduction, on plain arrays."""
