"""Stricter contacts for a robot, whose foot must either stand or step.

It cannot skim the floor as a captured one does.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...anatomy.anatomy import Anatomy, Limb
from ...maths.arrays import Array
from ...maths.filters import nearest_marks, tidy
from ...motion.clip import Clip
from ...motion.contacts import LOW
from ...motion.root_track import flat

_GRAZES = 0.07  # in leg lengths above its usual lowest: a heel or a toe may be on the floor
_STILL, _STILL_SHARE = 0.22, 0.17  # leg lengths a second, and of the body's speed
_SCUFFS = 1.2  # times that: a foot whose every point is faster is stepping, however low it is
_LEFT_BEHIND = 0.55  # of the body's speed: on a treadmill, a foot that advances more slowly is planted
_BRIEFEST_CONTACT, _BRIEFEST_SWING = 0.07, 0.13  # seconds


def with_firm_contacts(anatomy: Anatomy, clip: Clip) -> Clip:
    """The clip with each foot down while any point of it is low and still, and up while all its points move."""
    if not (clip.grounded and anatomy.legs):
        return clip
    support, down = clip.support, clip.support.down.copy()
    pace = (support.velocity * np.exp(1j * clip.track.heading[: len(clip)]))[:, None] / anatomy.leg_length
    for number, leg in enumerate(anatomy.legs):
        heights, steps = _foot(clip, leg, support.levels[:, number], anatomy.leg_length)
        is_low = (heights < _GRAZES) & (support.heights[:, number, None] < 2 * LOW * anatomy.leg_length)
        unrest = np.abs(steps) / (_STILL + _STILL_SHARE * np.abs(pace))
        if clip.treadmill:  # a hand-keyed cycle's feet may move back faster than the floor does
            unrest = (steps / pace).real / _LEFT_BEHIND if np.abs(pace).all() else unrest
        stays = (is_low & _later(is_low, 1, clip.period) & (unrest < 1)).any(axis=1)
        firm = stays | _later(stays, -1, clip.period)
        if clip.treadmill:
            down[:, number] = _tidied(firm | down[:, number], clip)
        else:
            moves = (unrest > _SCUFFS).all(axis=1)
            down[:, number] = firm | (down[:, number] & ~moves & ~_later(moves, -1, clip.period))
    return replace(clip, support=replace(support, down=down, touches=support.touches | down))


def _foot(clip: Clip, leg: Limb, levels: Array, leg_length: float) -> tuple[Array, Array]:
    """For each of a foot's joints and its tip: height above its usual lowest, and velocity. Both (rows, points)."""
    joints, rows = clip.motion.positions[:, leg.joints[leg.joints.index(leg.end) :]], np.arange(len(clip))
    points = np.concatenate([joints, leg.tip.at(clip.motion)[:, None]], axis=1)
    heights = points[rows, :, 2] - levels[:, None]
    steps = (np.diff(flat(points), axis=0) + clip.treadmill)[np.minimum(rows, len(points) - 2)]
    return (heights - np.percentile(heights, 5, axis=0)) / leg_length, steps * clip.fps / leg_length


def _tidied(down: Array, clip: Clip) -> Array:
    """Fill brief gaps in a contact and drop brief contacts, either of which would make a robot hop."""
    laps = np.tile(down, 3 if clip.period else 1)
    before, after = nearest_marks(laps)
    laps |= (before >= 0) & (after < len(laps)) & (after - before < _BRIEFEST_SWING * clip.fps)
    return tidy(laps, max(1, round(_BRIEFEST_CONTACT * clip.fps)))[clip.period :][: len(clip)]


def _later(marks: Array, frames: int, period: int) -> Array:
    """`marks` as they are that many `frames` later."""
    rows = np.arange(len(marks)) + frames
    return marks[rows % period if period else rows.clip(0, len(marks) - 1)]
