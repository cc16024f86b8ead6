"""What is drawn over the 3D view, and picked in it."""
