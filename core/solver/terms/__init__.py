"""The terms of the objective, one to a file. `term.py` has their interface."""
