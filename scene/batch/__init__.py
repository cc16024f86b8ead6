"""One set-up over many clips."""
