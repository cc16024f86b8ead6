"""Feet on the floor: held while they are down, eased between, and reached by the legs."""

from __future__ import annotations

import numpy as np

from .. import rotation as rot
from ..signal import gaussian_reach, nearest_marks, saturate, smooth, smoothstep
from ..skeleton import Array
from .body import Body
from .footing import run_means
from .puppet import Pose
from .track import Track, flat, raised

_ANCHOR_SECONDS = 0.7  # a longer contact in the examples' own stepping creeps instead of holding
_EASE_SECONDS = 0.5  # a correction is gone this long after its contact
_PEEL_SECONDS = 0.04  # a foot leaves its spot gradually, not at the matched speed at once
_HELD_FULLY, _HELD_AT_MOST = 0.45, 0.7  # in leg lengths: a foot that is pulled further slides
_LOWER_SECONDS = 0.07
_LOWEST = 0.2  # in leg lengths: how far the body sinks to let a foot reach


def margin(fps: float) -> int:
    """How many frames to each side a frame's result depends on."""
    return int(np.ceil((_ANCHOR_SECONDS + _EASE_SECONDS) * fps)) + 2 * gaussian_reach(_LOWER_SECONDS * fps) + 3


def own_spots(feet: Array, contacts: Array, walked: Track, fps: float) -> Array:
    """Where feet that step by themselves stand: the middle of where they would slide."""
    return walked.to_local(run_means(walked.to_world(flat(feet)), contacts, int(_ANCHOR_SECONDS * fps)))


def corrections(feet: Array, spots: Array, floors: Array, contacts: Array, unit: float, fps: float) -> Array:
    """(frames, legs, 3): puts each foot on its spot during a contact, and carries that through the swings."""
    gaps = limited(raised(spots, floors) - feet, unit)
    count, legs = len(feet), np.arange(feet.shape[1])
    frames, ease = np.arange(count)[:, None], _EASE_SECONDS * fps
    before, after = nearest_marks(contacts)
    since, until = np.where(before < 0, np.inf, frames - before), np.where(after < count, after - frames, np.inf)
    swing = np.clip(since + until, 1, ease)
    out = np.zeros_like(gaps)
    for edges, apart, inward in ((before, since, -1), (after, until, 1)):
        edges = np.clip(edges, 0, count - 1)
        inner = np.clip(edges + inward, 0, count - 1)
        trend = (gaps[edges, legs] - gaps[inner, legs]) * contacts[inner, legs, None]
        carried = -_PEEL_SECONDS * fps * np.expm1(-apart / (_PEEL_SECONDS * fps))
        out += (1 - smoothstep(apart / swing))[..., None] * (gaps[edges, legs] + trend * carried[..., None])
    return np.where(contacts[..., None], gaps, out)


def limited(gaps: Array, unit: float) -> Array:
    sizes = rot.length(gaps)
    return gaps * (saturate(sizes, _HELD_FULLY * unit, _HELD_AT_MOST * unit) / np.maximum(sizes, 1e-12))[..., None]


def shortfall(pose: Pose, body: Body, goals: Array, down: Array, unit: float) -> Array:
    """(frames,): how far the body must sink for the feet that are `down` to reach their goals."""
    assert body.legs is not None
    bases, tips = pose.points[:, body.legs.bases], body.legs.tips(pose)
    spans = goals + tips - body.foot_points(pose) - bases
    reach = np.maximum(body.legs.easy, rot.length(tips - bases))
    height = np.sqrt(np.maximum(np.square(reach) - np.square(spans[..., :2]).sum(axis=-1), np.square(0.4 * reach)))
    needed = np.maximum((-spans[..., 2] - height) * down, 0).max(axis=1)
    return saturate(needed, _LOWEST * unit / 2, _LOWEST * unit)


def eased_drop(needed: Array, fps: float) -> Array:
    reach = round(1.5 * _LOWER_SECONDS * fps)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(needed, reach, "edge"), 2 * reach + 1)
    return smooth(windows.max(axis=1), _LOWER_SECONDS * fps, keep_trend=False)


def lower(pose: Pose, body: Body, drop: Array) -> None:
    pose.offsets[:, body.hips, 2] -= drop
    pose.update()


def step_to(pose: Pose, body: Body, goals: Array) -> None:
    """Bring each foot to its goal, keeping its angle to the floor."""
    assert body.legs is not None
    ankles = body.legs.ends[body.has_ankle]
    held = pose.turns[:, ankles]
    body.legs.reach(pose, goals + body.legs.tips(pose) - body.foot_points(pose))
    pose.update()
    if len(ankles):
        pose.local[:, ankles] = rot.inverse(pose.turns[:, pose.puppet.parents[ankles]]) @ held
        pose.update()
