"""Editing a target's set-up: its pairs and its examples."""
