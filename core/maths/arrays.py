"""The type of every array. Shapes are stated where an array is declared."""

from typing import Any, Self

from numpy.typing import NDArray

Array = NDArray[Any]


class ByFrame:
    """For a dataclass whose every field is an array with a row for each frame."""

    def cut(self, frames: Array | slice) -> Self:
        return type(self)(*(values[frames] for values in vars(self).values()))
