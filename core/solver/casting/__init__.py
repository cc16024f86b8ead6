"""Casting: mapping each field of the source's action onto the target's steps, posture, effort, tone and springs."""
