"""Reviewing actions, and keeping and showing the outcome."""
