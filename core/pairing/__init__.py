"""Which bone follows which: names, other tools' maps, symmetry, limbs and automatic pairing."""
