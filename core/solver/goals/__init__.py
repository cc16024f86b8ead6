"""What the source asks of the target."""
