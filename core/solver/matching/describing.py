"""The matching features of a whole source clip and of the examples."""

from __future__ import annotations

import numpy as np

from ...maths.arrays import Array
from ...motion.clip import Clip
from ...motion.sparse_keys import KeyedFrames
from ..casting.limbs import LimbGoals
from ..casting.trunk import TrunkGoals
from ..correspondence.mapping import LimbPoses, Mapping
from ..correspondence.proportions import Proportions
from . import features
from .features import Features
from .library import Library
from .tempos import Grid, lay_out

_KEYS_A_PATCH = (1.6, 2.5)  # keys in a patch, when dense and when sparse. Sparse keys have no velocity, so need more
_BETWEEN = 0.3  # the weight of frames between dense keys, which breaks ties between matches
_LONGEST_PATCH = 61


def match_grid(clip: Clip, keyed: KeyedFrames | None, size: int) -> tuple[Grid, int, Array]:
    """The source's timeline at the match rate, the patch size on it, and each frame's weight."""
    grid = Grid.over(len(clip), clip.fps, bool(clip.period))
    if keyed is None:
        return grid, size, np.ones(grid.count, np.float32)
    keys = np.flatnonzero(keyed.marks) / grid.step
    size = max(size, min(round(keyed.between(*_KEYS_A_PATCH) * grid.count / len(keys)) | 1, _LONGEST_PATCH))
    weights = np.isin(np.arange(grid.count), grid.fold(np.round(keys).astype(int))[0]).astype(np.float32)
    weights = np.maximum(weights, keyed.between(_BETWEEN, 0))
    return grid, size, weights * (grid.count / weights.sum())


def on_grid(clip: Clip, grid: Grid, rows: Array, shift: int = 0) -> Array:
    """The clip's `rows`, resampled on the grid and `shift` places later."""
    if grid.step == 1 and grid.count == len(rows):
        return rows.take(np.arange(shift, grid.count + shift), 0, mode="wrap" if clip.period else "clip")
    frames, shares = np.divmod((np.arange(grid.count) + shift) * grid.step, 1)
    before, after = (rows[clip.fold(frames.astype(int) + side)] for side in (0, 1))
    return before + shares.astype(np.float32)[:, None] * (after - before)


def describe(
    mapping: Mapping,
    library: Library,
    proportions: Proportions,
    examples: LimbPoses,
    clip: Clip,
    trunk: TrunkGoals,
    limbs: LimbGoals,
    keyed: KeyedFrames | None,
    patch_size: int,
) -> Features:
    grid, size, weights = match_grid(clip, keyed, patch_size)
    strip, pace = lay_out(library, size, clip.fps / grid.step), keyed.between(1, 0) if keyed else 1
    poses = features.pose_features(mapping, proportions, limbs.rotations, limbs.spans)
    source = source_features(mapping, library, proportions, clip, trunk, poses, grid, pace)
    shown = features.pose_features(mapping, proportions, examples.rotations, examples.spans)
    paired = features.strip_features(library, strip, shown, float(poses.var(axis=0).sum()), pace)
    return features.balance(library, strip, grid, source, weights, paired)


def source_features(
    mapping: Mapping,
    library: Library,
    proportions: Proportions,
    clip: Clip,
    trunk: TrunkGoals,
    poses: Array,
    grid: Grid,
    pace: float = 1.0,
    start: float = 0.0,
) -> Array:
    """(places of the grid, columns). `poses` are the clip's `pose_features`, and `start` is its time in seconds."""
    changes = (on_grid(clip, grid, poses, 1) - on_grid(clip, grid, poses, -1)) / 2
    support, scale = clip.support, proportions.path_scale / mapping.target.leg_length
    velocity = support.velocity * scale * np.exp(1j * mapping.yaw)
    ground = features.ground_features(velocity, support.air * scale, support.stepping, trunk.posture)
    seconds = start + np.arange(grid.count) * grid.step / clip.fps
    clocks = features.source_clocks(library, seconds, clip.period / clip.fps)
    clocks = clocks * features.clock_gains(changes, grid.count * grid.cyclic)
    return features.joined(on_grid(clip, grid, poses), pace * changes, on_grid(clip, grid, ground), clocks)
