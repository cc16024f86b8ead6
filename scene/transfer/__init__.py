"""Runs the solver on a set-up, for a preview, a bake or live input."""
