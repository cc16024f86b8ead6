"""A robot's second solve, in joint space, where ranges, speeds, the floor and collisions are hard constraints."""
