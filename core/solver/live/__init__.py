"""The method for live input: the planner and the solve, run repeatedly on the frames so far."""

from .stream import Stream
from .window import DELAY

__all__ = ["DELAY", "Stream"]
