"""What is saved in the .blend."""

REGISTERED = (
    "pairing",
    "directing",
    "delivery",
    "body",
    "setup",
    "keeping",
)
