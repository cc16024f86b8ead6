"""Which world axis is up, before the parts are known: from convention, the floor and the direction of travel."""

from __future__ import annotations

import numpy as np

from ...maths import rotation as rot
from ...maths.arrays import Array
from ...maths.order import median, percentile
from ...settings import Axis
from ..candidate import ramp
from ..facing import AXES
from ..figure import RigSample

_HABIT = {Axis.POS_Z: 4.5, Axis.POS_Y: 1.5}
_FRAMES = 60


def for_up(sample: RigSample) -> dict[Axis, float]:
    """A score for each axis being up. A rig's floor passes through its origin, and its body keeps returning to it."""
    points = np.ascontiguousarray((_outline(sample) - sample.origin).transpose(0, 2, 1))
    least, most = points.min(axis=2), points.max(axis=2)
    size = max(float(median((most - least).max(axis=1))), 0.5 * sample.rest.size)
    axes = np.array(list(AXES.values()))
    lows = np.minimum(least @ axes.T, most @ axes.T) / size
    scores, travels = {}, np.ptp(lows, axis=0)
    for name, least, usual, travel in zip(AXES, percentile(lows, 10), percentile(lows, 60), travels, strict=True):
        on_floor, under_floor = ramp(max(abs(least), abs(usual)), 0.2, 0.08), ramp(-least, 0.1, 0.3)
        climbs = ramp(travel, 0.8, 2) * ramp(travel / max(travels.max(), 1e-9), 0.4, 0.8)
        scores[name] = _HABIT.get(name, 0.0) + 2 * on_floor - 1.5 * under_floor - 3 * climbs
    return scores


def _outline(sample: RigSample) -> Array:
    """(frames, points, 3): the extremes of each joint's skin, or else the joints, in the clips or at rest."""
    rest, frames = sample.rest, sample.frames
    joints = rest.subtree(sample.hips)
    points = rest.heads[joints]
    joint_skins = sample.rest_skins
    if skinned := [joint for joint in joints if joint_skins and len(joint_skins[joint])]:
        points = np.concatenate(
            [joint_skins[j][[*joint_skins[j].argmin(axis=0), *joint_skins[j].argmax(axis=0)]] for j in skinned]
        )
        joints = np.repeat(skinned, 6).tolist()
    if frames is None:
        return points[None]
    frames = frames.cut(slice(None, None, 1 + len(frames) // _FRAMES))
    return frames.positions[:, joints] + rot.rotate(frames.rotations[:, joints], points - rest.heads[joints])


def carried_to(sample: RigSample, up: Axis) -> Axis:
    """The world axis that the rest pose's `up` points along in the clips, on average."""
    if sample.frames is None:
        return up
    mean: Array = rot.rotate(sample.frames.rotations[:, sample.hips], AXES[up]).mean(axis=0)
    return next((name for name, axis in AXES.items() if axis @ mean > 0.75), up)
