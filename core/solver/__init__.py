"""The method. `plan.py` and `solve.py` show its stages in order, and `docs/method.md` explains them."""
