"""The sidebar, top to bottom. Layout only."""

REGISTERED: tuple[str, ...] = (
    "rigs",
    "body",
    "examples",
    "pairs",
    "motion",
    "directing",
    "preview",
    "live",
    "export",
    "review",
    "clips",
)
