"""Whether two readings of a rig agree. Most rigs read the same in every clip, and what was built on one still holds."""

from __future__ import annotations

from dataclasses import fields, is_dataclass, replace
from typing import Any

import numpy as np

from .anatomy import Anatomy


def is_same_reading(first: Anatomy, second: Anatomy) -> bool:
    """Exactly, in all but the margin by which each was chosen."""
    return _are_equal(first, replace(second, margin=first.margin))


def _are_equal(first: Any, second: Any) -> bool:
    if first is second or type(first) is not type(second):
        return first is second
    if isinstance(first, np.ndarray):
        return first.shape == second.shape and first.tobytes() == second.tobytes()
    if is_dataclass(first):
        return all(_are_equal(getattr(first, field.name), getattr(second, field.name)) for field in fields(first))
    if isinstance(first, list | tuple):
        return len(first) == len(second) and all(map(_are_equal, first, second))
    return bool(first == second)
