"""What patches are compared on."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...maths import rotation as rot
from ...maths.arrays import Array
from ...maths.filters import smooth
from .. import weights
from ..correspondence.mapping import Mapping
from ..correspondence.proportions import Proportions
from .library import Library
from .search import as_keys
from .tempos import Grid, Strip

_BACKGROUND = 0.05  # of the source's variance: a standing example with less is matched by its mean pose
_CLOCKS = 4  # how many standing examples get a clock feature
_HELD, _HELD_FRAMES, _HELD_GAIN = 0.01, 3, 10  # a held pose's speed, its smoothing, and the clocks' gain in it
_BOUNCE = 0.85  # above this share a body still stands
_NEGLIGIBLE = 1e-4  # of the examples' variance
_LEAST_VARIANCE = 0.1  # so that the free bones still count where the paired ones hardly move


@dataclass(frozen=True, eq=False)
class Features:
    """The features to match. `source` is compared with `paired`, and the previous round's blend with `free`."""

    strip: Strip
    grid: Grid
    source: Array  # (source frames, columns), at the match rate
    weights: Array  # (source frames,): 0 where the source is not to be trusted
    paired: Array  # (strip frames, columns)
    free: Array  # (strip frames, free columns)
    free_rows: Array  # the same by library row
    is_published: bool = False  # the published method: a noise start, one block grid, and normalised distances

    @cached_property
    def axes(self) -> Array:
        """(columns, fewer): the principal axes of `paired`.

        Dropping the others does not change which patch is nearest.
        """
        if self.is_published:  # normalising depends on the full distances
            return np.eye(self.paired.shape[1], dtype=np.float32)
        variances, axes = np.linalg.eigh(self.paired.T @ self.paired)
        return axes[:, np.cumsum(variances) >= _NEGLIGIBLE * variances.sum()]

    @cached_property
    def keys(self) -> Array:
        return as_keys(self.paired @ self.axes, self.free)


def pose_features(mapping: Mapping, proportions: Proportions, rotations: Array, spans: Array) -> Array:
    """(frames, columns): the chains' spans and the paired links' 6D rotations, for example poses or for goals."""
    paired = [number for number, link in enumerate(mapping.links) if link.paired]
    sixes = rot.to_6d(rot.compose(rotations[:, paired], rot.inverse(proportions.usual.rotations[0][paired])))
    spans = spans * (weights.MATCH_TIP / proportions.lengths[:, None])
    return np.hstack([spans.reshape(len(spans), -1), sixes.reshape(len(spans), -1)], dtype=np.float32)


def ground_features(velocity: Array, air: Array, stepping: Array, posture: Array, tempos: Array | float = 1.0) -> Array:
    """(frames, 8): stepping, velocity, ground clearance and posture. Lengths are in the target's leg lengths."""
    pace = weights.MATCH_PACE * velocity * tempos * stepping
    lowered = weights.MATCH_POSTURE * np.maximum(_BOUNCE - posture[:, :3], 0)
    columns = [
        weights.MATCH_STEPPING * stepping,
        pace.real,
        pace.imag,
        weights.MATCH_AIR * air,
        lowered,
        weights.MATCH_POSTURE * _BOUNCE * posture[:, 3],
    ]
    return np.column_stack(columns).astype(np.float32)


def joined(poses: Array, changes: Array, ground: Array, clocks: Array) -> Array:
    return np.hstack([poses, weights.MATCH_VELOCITY * changes, ground, clocks], dtype=np.float32)


def strip_features(library: Library, strip: Strip, poses: Array, liveliness: float, velocities: float = 1) -> Array:
    """The examples' features on the strip.

    `poses` are their `pose_features`, and `liveliness` the source's variance.
    """
    leg_length, poses = library.anatomy.leg_length, poses.copy()
    for clip in library.stationary:
        rows = poses[library.starts[clip] :][: library.lengths[clip]]
        # Otherwise the match would freeze on the moment of an idle that is slightly nearest the gesture.
        if rows.var(axis=0).sum() < _BACKGROUND * liveliness:
            rows[:] = rows.mean(axis=0)
    support = library.support
    ground = np.stack([support.velocity.real, support.velocity.imag, support.air], axis=1) / leg_length
    ground = np.column_stack([ground, support.stepping, library.posture])
    ground = library.sample(ground, strip.clips, strip.times)
    before, after = (library.sample(poses, strip.clips, strip.times + side * strip.rates) for side in (-1, 1))
    ground = ground_features(ground[:, 0] + 1j * ground[:, 1], ground[:, 2], ground[:, 3], ground[:, 4:], strip.tempos)
    stationary = library.stationary[:_CLOCKS]
    clocks = _clock(strip.times[:, None] / library.lengths[stationary]) * np.tile(strip.clips[:, None] == stationary, 2)
    return joined(library.sample(poses, strip.clips, strip.times), velocities * (after - before) / 2, ground, clocks)


def source_clocks(library: Library, seconds: Array, cycle: float = 0.0) -> Array:
    """Each standing example's phase at normal speed, as cosine and sine. A `cycle` of seconds gets whole laps."""
    rates = np.array([library.clips[clip].fps / library.lengths[clip] for clip in library.stationary[:_CLOCKS]])
    return _clock(seconds[:, None] * (np.maximum(np.round(rates * cycle), 1) / cycle if cycle else rates))


def clock_gains(changes: Array, period: int) -> Array:
    """(frames, 1): the clocks' weight. It rises while the source holds a pose, so that an idle keeps playing."""
    speeds = rot.length(np.concatenate([changes, changes[:1]]) if period else changes)
    speeds = smooth(speeds, _HELD_FRAMES, period, keep_trend=False)[: len(changes), None]
    return 1 + _HELD_GAIN * np.exp(-speeds / _HELD)


def _clock(laps: Array) -> Array:
    return weights.MATCH_CLOCK * np.hstack([np.cos(2 * np.pi * laps), np.sin(2 * np.pi * laps)])


def balance(library: Library, strip: Strip, grid: Grid, source: Array, trust: Array, paired: Array) -> Features:
    """Centre the features, for float32 precision, and scale the free ones to the variance of the paired."""
    centre = paired.mean(axis=0)
    variance = max(float(paired.var(axis=0).sum()), _LEAST_VARIANCE)
    free = library.pose_components * np.float32(
        np.sqrt(variance / max(float(library.pose_components.var(axis=0).sum()), 1e-8))
    )
    return Features(
        strip, grid, source - centre, trust, paired - centre, library.sample(free, strip.clips, strip.times), free
    )
