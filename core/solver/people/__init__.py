"""Touches, stretch and props, cast from one person onto another."""
