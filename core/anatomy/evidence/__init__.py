"""What speaks for or against a reading of a body. Each file is one kind of evidence, and all of it adds up."""
