"""Operators are thin: check, call, report."""

REGISTERED: tuple[str, ...] = (
    "examples",
    "files",
    "export",
    "pairs",
    "pair_files",
    "pick",
    "lists",
    "bake",
    "live",
    "review",
    "batch",
)
