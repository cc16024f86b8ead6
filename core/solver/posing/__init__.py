"""Turns the matched pose into one that meets the goals."""
