"""What SMPL and joint-position files share: plain arrays, which may say neither their rate nor which way is up."""

from __future__ import annotations

import tokenize
import warnings
from pathlib import Path
from typing import IO

import numpy as np

from ....core.errors import UserError
from ....core.maths.arrays import Array
from ....core.maths.rotation import unit
from ...caveats import Caveat
from .smpl_skeleton import BODY

Y, Z = 1, 2
_UPRIGHT = 0.5  # the mean cosine between the trunk and an axis that it stands along
_ON_FLOOR = (-0.15, 0.5)  # metres: SMPL's `trans` lies up to 0.35 above the pelvis
_PELVIS_LYING = 0.05  # metres: no pelvis is nearer the floor


def read_numbers(file: IO[bytes], what: str) -> Array:
    """One array in numpy's format. `what` names it at the start of a sentence."""
    try:
        with np.errstate(all="ignore"):
            values = np.lib.format.read_array(file, allow_pickle=False).astype(float, casting="same_kind")
    except (ValueError, TypeError, MemoryError, OverflowError, SyntaxError, tokenize.TokenError) as error:
        raise UserError(f"{what} is cut off, or not a plain array of numbers (pickles are not loaded).") from error
    if not (np.abs(values) < 1e9).all():
        raise UserError(f"{what} holds values that are not finite numbers of a usable size.")
    return values


def assume_rate(path: Path, fps: float, convention: str) -> float:
    message = f'"{path.name}" states no frame rate, so it was read at {fps:g} frames a second, as {convention} has it.'
    warnings.warn(message, Caveat, stacklevel=1)
    return fps


def up_axis(joints: Array, usual: int) -> int:
    """Y or Z, from (frames, joints, 3) positions in the order of `BODY`.

    It is the `usual` one, unless the body stands along the other and is not simply lying on the usual floor.
    """
    other = Y + Z - usual
    pelvis = joints[:, BODY.index("pelvis")]
    trunk = unit(joints[:, BODY.index("neck")] - pelvis).mean(axis=0)

    def has_floor(axis: int) -> bool:
        lows = np.percentile(joints[..., axis].min(axis=1), [5, 75])
        return bool(_ON_FLOOR[0] < lows[0] <= lows[1] < _ON_FLOOR[1] and np.median(pelvis[:, axis]) > _PELVIS_LYING)

    stands = trunk[other] > max(_UPRIGHT, trunk[usual])
    return other if stands and (has_floor(other) or not has_floor(usual)) else usual
