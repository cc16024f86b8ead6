"""The arithmetic of drawing and picking bones."""
