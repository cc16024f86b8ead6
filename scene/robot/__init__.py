"""An armature that is a robot: what is stored on it, and what the solver is told."""
