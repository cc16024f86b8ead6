"""Blender's armatures, actions and meshes, read into arrays and written back."""
