"""Reading rigs and clips from files."""
