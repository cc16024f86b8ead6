"""How the two bodies answer to each other: pairs as chains, likeness, scales and usual poses."""
