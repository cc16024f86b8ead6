"""What passes between two people besides the turns of their bones."""
