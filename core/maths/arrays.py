"""The type of every array. Shapes are stated where an array is declared."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# For the helpers that every stage calls. numpy 1 takes longer to convert a Python number than to add a few frames.
ZERO, HALF, ONE, THREE = (np.array(number, np.float32) for number in (0, 0.5, 1, 3))


class ByFrame:
    """For a dataclass whose every field is an array with a row for each frame."""

    def cut(self, frames: Array | slice) -> Self:
        return type(self)(*[values[frames] for values in vars(self).values()])


def has_any(values: Array) -> bool:
    """`values.any()`, in a quarter of the time on a few frames."""
    return bool(np.count_nonzero(values))
