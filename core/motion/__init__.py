"""What a clip does: its path, its contacts and its cycles."""
