"""What is saved in the .blend."""

REGISTERED = (
    "pairing",
    "directing",
    "delivery",
    "setup",
    "keeping",
)
