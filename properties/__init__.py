"""What is saved in the .blend."""

REGISTERED = (
    "pairing",
    "delivery",
    "setup",
    "keeping",
)
