"""How the two bodies correspond: pairs as chains, likeness, scales and usual poses."""
