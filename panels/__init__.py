"""The sidebar, top to bottom. Layout only."""

REGISTERED: tuple[str, ...] = (
    "examples",
    "pairs",
    "export",
)
