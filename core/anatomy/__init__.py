"""What a body is. The solver, pairing, review and export all use this one reading."""
