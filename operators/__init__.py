"""Operators are thin: check, call, report."""

REGISTERED: tuple[str, ...] = (
    "examples",
    "pairs",
    "pair_files",
    "pick",
)
