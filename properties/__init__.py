"""What is saved in the .blend."""

REGISTERED = (
    "pairing",
    "directing",
    "delivery",
    "body",
    "export_list",
    "live",
    "clips",
    "solving",
    "setup",
    "keeping",
)
