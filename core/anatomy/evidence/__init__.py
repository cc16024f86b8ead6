"""Evidence for or against a reading of a body. Each file scores one kind, and the scores add up."""
