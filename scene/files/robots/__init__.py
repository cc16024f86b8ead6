"""Robots' files: URDF and MJCF in, and joint angles in and out."""
