"""A character's set of clips, each with its own set-up, direction and result."""
