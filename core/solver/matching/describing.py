"""A whole source clip and the examples, described for matching."""

from __future__ import annotations

import numpy as np

from ...maths import rotation as rot
from ...maths.arrays import Array
from ...motion.clip import Clip
from ...motion.sparse_keys import KeyedFrames
from ...settings import Settings
from .. import published
from ..goals.calibration import Calibration
from ..goals.mapping import Mapping, Reading
from . import features
from .features import Features
from .library import Library
from .tempos import CONTEXT, Grid, lay_out

_KEYS_A_PATCH = (1.2, 2.5)  # of dense keys, and of sparse ones, which have no velocity to say which way a limb is going
_BETWEEN = 0.3  # the weight of the curve between sparse keys, which tells two matches apart that fit the keys alike
_LONGEST_PATCH = 61


def describe(
    mapping: Mapping,
    library: Library,
    calibration: Calibration,
    examples: Reading,
    clip: Clip,
    wanted: Reading,
    keyed: KeyedFrames | None,
    settings: Settings,
) -> Features:
    grid, is_paper = Grid.over(len(clip), clip.fps, bool(clip.period)), settings.method == "PAPER"
    size, weights = settings.patch_size, np.ones(grid.count, np.float32)
    if keyed is not None:
        keys = np.flatnonzero(keyed.marks) / grid.step
        size = max(size, min(round(keyed.between(*_KEYS_A_PATCH) * grid.count / len(keys)) | 1, _LONGEST_PATCH))
        weights = np.isin(np.arange(grid.count), grid.fold(np.round(keys).astype(int))[0]).astype(np.float32)
        weights = np.maximum(weights, keyed.between(_BETWEEN, 0))
        weights *= grid.count / weights.sum()
    strip = lay_out(library, size, clip.fps / grid.step, (1.0,) if is_paper else CONTEXT, is_paper)

    def on_grid(rows: Array, shift: int = 0) -> Array:
        frames, shares = np.divmod((np.arange(grid.count) + shift) * grid.step, 1)
        before, after = (rows[clip.fold(frames.astype(int) + side)] for side in (0, 1))
        return before + shares.astype(np.float32)[:, None] * (after - before)

    if is_paper:
        raw = rot.to_6d(published.source_turns(mapping, clip)).reshape(len(clip), -1)
        return published.raw_features(mapping, library, strip, grid, on_grid(raw), weights)

    poses, scale = features.pose_features(mapping, calibration, wanted), calibration.scale / mapping.target.unit
    changes = (on_grid(poses, 1) - on_grid(poses, -1)) / 2
    velocity = clip.velocity * scale * np.exp(1j * mapping.turn)
    ground = features.ground_features(velocity, clip.air * scale, clip.stepping)
    clocks = features.source_clocks(library, np.arange(grid.count) * grid.step / clip.fps, clip.period / clip.fps)
    clocks = clocks * features.holding(changes, grid.count * grid.cyclic)
    pace = keyed.between(1, 0) if keyed else 1
    source = features.joined(on_grid(poses), pace * changes, on_grid(ground), clocks)
    own = features.pose_features(mapping, calibration, examples)
    paired = features.strip_features(library, strip, own, float(poses.var(axis=0).sum()), pace)
    return features.balance(library, strip, grid, source, weights, paired)
