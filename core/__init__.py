"""The method, on numpy arrays. Nothing here imports Blender or any package above it."""
