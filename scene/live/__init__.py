"""Listening to a tracker, and keeping what is performed."""
