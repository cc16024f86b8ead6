"""Feet on the floor: held while they are down, eased between, and reached by the legs."""

from __future__ import annotations

import numpy as np

from ...maths import rotation as rot
from ...maths.arrays import Array
from ...maths.filters import gaussian_reach, nearest_marks, saturate, slope, smooth, smoothstep, tidy
from ...motion.root_track import Track, flat, raised
from ..posing.body import Body
from ..posing.pose import Pose
from .footing import run_means

_ANCHOR_SECONDS = 0.7  # a longer contact in the examples' own stepping creeps instead of holding
_EASE_SECONDS = 0.5  # a correction is gone this long after its contact
_PEEL_SECONDS = 0.04  # a foot leaves its spot gradually, not at the matched speed at once
# In leg lengths: a foot that is pulled further starts to slide. A stride can stretch more than a stance.
STRIDE_PULL, STANCE_PULL = 0.45, 0.27
_TOO_QUICK = 1.0  # in leg lengths a second, over the body's own speed: such a foot is being swung
_BRIEFEST_SECONDS = 0.08
_LOWER_SECONDS = 0.07
_TOO_FAR_OUT = 0.65  # of a leg's reach
_ROLL_SHARE = 0.7  # of what a leg lacks is made up by its foot, and the rest by sinking the body
_MOST_ROLL = np.radians(40)
_POINTED = np.radians(15)  # from the line of the leg: a foot gains nothing by pointing further
_CLEARANCE = 0.05  # in leg lengths
_DRAGS, _SWINGS = 0.3, 2.0  # in leg lengths a second
_CARRIED = 0.6  # in leg lengths above the floor
_LOWEST = 0.2  # in leg lengths: how far the body sinks to let a foot reach


def margin(fps: float) -> int:
    """How many frames to each side a frame's result depends on."""
    return (
        int(np.ceil((_ANCHOR_SECONDS + _EASE_SECONDS + 2 * _BRIEFEST_SECONDS) * fps))
        + 2 * gaussian_reach(_LOWER_SECONDS * fps)
        + 7
    )


def settled(feet: Array, contacts: Array, walked: Track, unit: float, fps: float) -> Array:
    """The contacts in which a foot is slow enough to be held, without flicker."""
    speeds = np.abs(slope(walked.to_world(flat(feet)))) - np.abs(slope(walked.path))[:, None]
    return tidy(contacts & (speeds * fps < _TOO_QUICK * unit), max(2, round(_BRIEFEST_SECONDS * fps)))


def own_spots(feet: Array, floors: Array, contacts: Array, walked: Track, fps: float) -> Array:
    """Where feet that step by themselves stand: the middle of where they would slide."""
    return raised(walked.to_local(run_means(walked.to_world(flat(feet)), contacts, int(_ANCHOR_SECONDS * fps))), floors)


def corrections(feet: Array, spots: Array, contacts: Array, pull: Array | float, fps: float) -> Array:
    """(frames, legs, 3): puts each foot on its spot during a contact, and carries that through the swings."""
    gaps = limited(spots - feet, pull)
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


def limited(gaps: Array, pull: Array | float) -> Array:
    sizes = rot.length(gaps)
    return gaps * (saturate(sizes, pull, 1.6 * pull) / np.maximum(sizes, 1e-12))[..., None]


def clearance(speeds: Array, unit: float) -> Array:
    """The least height of a foot that moves this fast. A person's toes skim the floor; other feet would scrape it."""
    return (_CLEARANCE * unit * smoothstep((speeds / unit - _DRAGS) / (_SWINGS - _DRAGS))).astype(np.float32)


def ground_speeds(feet: Array, walked: Track, fps: float) -> Array:
    """(frames, legs): the slower of arriving and leaving, so that the first and last frame of a contact are still."""
    steps = np.abs(np.diff(walked.to_world(flat(feet)), axis=0)) * fps
    return np.minimum(np.concatenate([steps[:1], steps]), np.concatenate([steps, steps[-1:]]))


def above(heights: Array, least: Array) -> Array:
    """A maximum with no corner where both are above zero."""
    return np.cbrt(np.maximum(heights, 0) ** 3 + least**3)


def buried(pose: Pose, body: Body) -> Array:
    """(frames,): how far the body must rise to keep its trunk and head out of the floor."""
    return np.maximum(body.trunk_floors - pose.points[:, body.trunk, 2], 0).max(axis=1)


def roll(pose: Pose, body: Body, goals: Array, forward: Array) -> None:
    """Tip each foot up on its toes where the leg is too short for its goal."""
    assert body.legs is not None
    legs, ankles = np.flatnonzero(body.has_ankle), body.legs.ends[body.has_ankle]
    bases, heels = pose.points[:, body.legs.bases[legs]], pose.points[:, ankles]
    feet, spans = body.foot_points(pose)[:, legs] - heels, goals[:, legs] - bases
    foot, span, reach = rot.length(feet), rot.length(spans), np.maximum(body.legs.easy[legs], rot.length(heels - bases))
    cosines = np.stack([rot.dot(feet, spans), (span**2 + foot**2 - reach**2) / 2]) / np.maximum(foot * span, 1e-12)
    now, needed = np.arccos(np.clip(cosines, -1, np.cos(_POINTED)))
    angles = np.float32(_MOST_ROLL) * np.tanh(_ROLL_SHARE * np.maximum(now - needed, 0) / np.float32(_MOST_ROLL))
    # A flat foot lands heel first, so it rolls only behind the hip. A hoof rolls either way.
    angles *= np.maximum(smoothstep(-5 * rot.unit(spans) @ forward), smoothstep(-4 * rot.unit(feet)[..., 2] - 2))
    axes = rot.unrotate(pose.turns[:, ankles], rot.unit(rot.cross(feet, spans)))
    pose.local[:, ankles] = rot.compose(pose.local[:, ankles], rot.from_vector(axes * angles[..., None]))
    pose.update(ankles)


def shortfall(pose: Pose, body: Body, goals: Array, down: Array, unit: float) -> Array:
    """(frames,): how far the body must sink for the feet that are `down` to reach their goals."""
    assert body.legs is not None
    bases, tips = pose.points[:, body.legs.bases], body.legs.tips(pose)
    spans = goals + tips - body.foot_points(pose) - bases
    reach = np.maximum(body.legs.easy, rot.length(tips - bases))
    out = np.minimum(rot.length(spans[..., :2]) / reach, 1)
    # Sinking does little for a foot that is too far out, so that one is left to slide.
    down = down * (1 - smoothstep((out - _TOO_FAR_OUT) / (1 - _TOO_FAR_OUT)))
    needed = np.maximum((-spans[..., 2] - reach * np.sqrt(1 - out**2)) * down, 0).max(axis=1)
    return saturate(needed, _LOWEST * unit / 2, _LOWEST * unit)


def eased(needed: Array, fps: float) -> Array:
    reach = round(1.5 * _LOWER_SECONDS * fps)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(needed, reach, "edge"), 2 * reach + 1)
    return smooth(windows.max(axis=1), _LOWER_SECONDS * fps, keep_trend=False)


def lower(pose: Pose, body: Body, drop: Array, goals: Array, floors: Array, unit: float) -> None:
    """Move the body down, or up. The goals of feet in the air rise with it, or the hips could pass through them."""
    body.shift(pose, raised(np.zeros(len(drop)), -drop))
    goals[..., 2] += np.maximum(-drop, 0)[:, None] * smoothstep((goals[..., 2] - floors) / (_CARRIED * unit))


def step_to(pose: Pose, body: Body, goals: Array, trust: Array) -> None:
    """Bring each foot to its goal, keeping its angle to the floor."""
    assert body.legs is not None
    if body.closest.any():
        # A sprawling leg that is drawn under the body folds its knee into the floor.
        # It is pushed out the way that it was posed, since right under its hip a goal has no way of its own.
        bases = pose.points[:, body.legs.bases]
        ways = rot.unit((body.foot_points(pose) - bases) * np.array([1, 1, 0], np.float32))
        out = rot.dot(goals - bases, ways)
        lacking = -saturate(-out, -0.8 * body.closest, -0.6 * body.closest) - out
        goals = goals + ways * (lacking * (body.closest > 0))[..., None]
    ankles = body.legs.ends[body.has_ankle]
    held = pose.turns[:, ankles]
    body.legs.reach(pose, goals + body.legs.tips(pose) - body.foot_points(pose), trust)
    pose.update(body.legs.bases)
    if len(ankles):
        pose.local[:, ankles] = rot.compose(rot.inverse(pose.turns[:, pose.puppet.parents[ankles]]), held)
        pose.update(ankles)


def lift_toes(pose: Pose, body: Body, grounded: Array) -> None:
    """Bend a toe up where a foot that pushes off would drive it into the floor."""
    toes = rot.rotate(pose.turns[:, body.feet], body.toes)
    sizes = np.maximum(rot.length(toes), 1e-12)
    lowest = np.clip((body.toe_floors - pose.points[:, body.feet, 2]) / sizes, -1, body.toes[:, 2] / sizes)
    slopes = np.arcsin(np.clip(toes[..., 2] / sizes, -1, 1))
    # Less as the toe nears straight down, where the way to bend it turns round.
    angles = np.clip(np.arcsin(lowest) - slopes, 0, 2 * slopes + np.float32(np.pi)) * grounded
    axes = rot.unit(rot.cross(toes, rot.IDENTITY[2]))
    # Only while the toe points more ahead than down, or a hoof that is curled back would flip over.
    angles *= smoothstep(4 * rot.dot(toes[..., :2], body.toes[:, :2]) / sizes**2)
    lifts = rot.from_vector(rot.unrotate(pose.turns[:, body.feet], axes) * angles[..., None])
    pose.local[:, body.feet] = rot.compose(pose.local[:, body.feet], lifts)
    pose.update(body.feet)
