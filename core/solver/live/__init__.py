"""The method for a source with no future: the planner and the solve, run again and again on the frames so far."""

from .stream import Stream
from .window import DELAY

__all__ = ["DELAY", "Stream"]
