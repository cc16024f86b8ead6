"""The sidebar, top to bottom. Layout only."""

REGISTERED: tuple[str, ...] = (
    "rigs",
    "examples",
    "pairs",
    "motion",
    "preview",
    "export",
    "review",
    "batch",
)
