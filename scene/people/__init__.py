"""The face, and what else of a performance lies outside the solver."""
