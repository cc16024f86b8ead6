"""Robots: their URDF and MJCF files, their links and shapes, and their motion as joint values."""
