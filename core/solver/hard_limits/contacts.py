"""A robot's foot cannot skim the floor as a keyed or captured one does, so its source's contacts are read widely."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...anatomy.anatomy import Anatomy
from ...maths.arrays import Array
from ...maths.filters import tidy
from ...motion.clip import Clip
from ...motion.contacts import LOW
from ...motion.root_track import flat

_GRAZES = 0.07  # in leg lengths above its usual lowest: a heel or a toe may be on the floor
_STILL = 0.3  # leg lengths a second
_LEFT_BEHIND = 0.55  # of the body's speed: a foot that gets on more slowly is being stood on
_BRIEFEST_SECONDS = 0.07


def with_firm_contacts(anatomy: Anatomy, clip: Clip) -> Clip:
    """A foot is also down while any joint of it is low and is left behind by the body."""
    if not (clip.grounded and anatomy.legs):
        return clip
    support, length, down = clip.support, anatomy.leg_length, clip.support.down.copy()
    rows = np.arange(len(clip))
    pace = (support.velocity * np.exp(1j * clip.track.heading[rows]))[:, None] / length
    for number, leg in enumerate(anatomy.legs):
        points = np.concatenate(
            [clip.motion.positions[:, leg.joints[leg.joints.index(leg.end) :]], leg.tip.at(clip.motion)[:, None]],
            axis=1,
        )
        heights = (points[rows, :, 2] - support.levels[:, number, None]) / length
        is_low = heights - np.percentile(heights, 5, axis=0) < _GRAZES
        steps = (np.diff(flat(points), axis=0) + clip.treadmill) * clip.fps / length
        steps = steps[np.minimum(rows, len(steps) - 1)]
        onward = (steps * np.conj(pace)).real / np.maximum(np.abs(pace), 1e-9)
        # A cycle on the spot is keyed by eye, and its feet may go back faster than the floor does.
        is_slow = np.abs(steps) < _STILL + _LEFT_BEHIND / 2 * np.abs(pace)
        is_slow |= (onward < _LEFT_BEHIND * np.abs(pace)) & bool(clip.treadmill)
        stays = (is_low & _shifted(is_low, -1, clip.period) & is_slow).any(axis=1) & (
            support.heights[:, number] < 2 * LOW * length
        )
        down[:, number] |= stays | _shifted(stays, 1, clip.period)
    shortest, legs = max(1, round(_BRIEFEST_SECONDS * clip.fps)), len(anatomy.legs)
    laps = 3 if clip.period else 1
    down[:, :legs] = tidy(np.tile(down[:, :legs], (laps, 1)), shortest)[laps // 2 * len(down) :][: len(down)]
    return replace(clip, support=replace(support, down=down, touches=support.touches | down))


def _shifted(marks: Array, frames: int, period: int) -> Array:
    rows = np.arange(len(marks)) - frames
    return marks[rows % period if period else rows.clip(0, len(marks) - 1)]
