"""What transfers between two people besides their bones' rotations."""
