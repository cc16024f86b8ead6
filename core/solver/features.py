"""What patches are compared on."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .. import rotation as rot
from ..skeleton import Array
from .calibration import Calibration
from .library import WALKING_PACE, Library
from .mapping import Mapping, Reading
from .patches import Grid, Strip

_TIP = 3.0  # a limb's tip, in limb lengths, against a rotation's 1
_VELOCITY = 4.0  # change from frame to frame against the pose itself
_MOVING = 1.0  # keeps a standing source from matching a slow walk, where no leg is paired
_PACE = 0.4  # a leg length a second
_AIR = 3.0  # the height of a jump, in leg lengths


@dataclass(frozen=True, eq=False)
class Features:
    """Both sides' features on the paired bones, and the examples' on the rest, whose query is the blend so far."""

    strip: Strip
    grid: Grid
    source: Array  # (source frames, columns), at the match rate
    weights: Array  # (source frames,): 0 where the source is not to be trusted
    paired: Array  # (strip frames, columns)
    free: Array  # (strip frames, free columns)
    free_rows: Array  # the same by library row


def pose_features(mapping: Mapping, calibration: Calibration, reading: Reading) -> Array:
    """(frames, columns), of the target or of what is wanted of it."""
    paired = [number for number, link in enumerate(mapping.links) if link.paired]
    turns = rot.to_6d(reading.turns[:, paired] @ rot.inverse(calibration.neutral_turns[paired]))
    spans = reading.spans * (_TIP / calibration.reaches[:, None])
    return np.hstack([spans.reshape(len(turns), -1), turns.reshape(len(turns), -1)], dtype=np.float32)


def ground_features(velocity: Array, air: Array, tempos: Array | float = 1.0) -> Array:
    """(frames, 4), from velocity and air in the target's leg lengths."""
    moving = _MOVING * np.tanh(np.abs(velocity) / (2 * WALKING_PACE))
    pace = _PACE * velocity * tempos
    return np.stack([moving, pace.real, pace.imag, _AIR * air], axis=1).astype(np.float32)


def with_velocity(poses: Array, changes: Array | None, ground: Array) -> Array:
    return np.hstack([poses, ground] if changes is None else [poses, _VELOCITY * changes, ground], dtype=np.float32)


def strip_features(library: Library, strip: Strip, poses: Array, velocities: bool) -> Array:
    """`poses` are the `pose_features` of the library's rows."""
    unit = library.character.unit
    ground = np.stack([library.velocity.real, library.velocity.imag, library.air], axis=1) / unit
    ground = library.sample(ground, strip.clips, strip.times)
    changes = None
    if velocities:
        before, after = (library.sample(poses, strip.clips, strip.times + side * strip.rates) for side in (-1, 1))
        changes = (after - before) / 2
    ground = ground_features(ground[:, 0] + 1j * ground[:, 1], ground[:, 2], strip.tempos)
    return with_velocity(library.sample(poses, strip.clips, strip.times), changes, ground)


def balance(library: Library, strip: Strip, grid: Grid, source: Array, weights: Array, paired: Array) -> Features:
    """Centre the features, for float32's sake, and give the free ones as much variance as the paired."""
    centre = paired.mean(axis=0)
    variance = max(float(paired.var(axis=0).sum()), 0.1)
    free = library.style * np.float32(np.sqrt(variance / max(float(library.style.var(axis=0).sum()), 1e-8)))
    return Features(
        strip, grid, source - centre, weights, paired - centre, library.sample(free, strip.clips, strip.times), free
    )
