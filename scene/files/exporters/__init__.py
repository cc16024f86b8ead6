"""Writing a character and its clips to a file."""
