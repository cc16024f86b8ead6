"""The method. `solver.py` shows its stages in order, and `docs/method.md` explains them."""
