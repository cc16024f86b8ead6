"""Operators are thin: check, call, report."""

REGISTERED: tuple[str, ...] = (
    "body",
    "examples",
    "files",
    "robots",
    "export",
    "pairs",
    "pair_files",
    "pick",
    "lists",
    "quick_start",
    "directing",
    "contacts",
    "bake",
    "live",
    "review",
    "clips",
    "batch",
)
