"""Secondary motion of the spine, neck and tail: bending along a curved path, and swaying with a gait."""

from __future__ import annotations

import numpy as np

from ...anatomy.anatomy import UP, Anatomy, PartKind
from ...maths.arrays import Array
from ...maths.filters import saturate
from ...memo import once
from ...motion.clip import Support
from ..correspondence.mapping import Mapping

_MOST_BEND = np.radians(50)  # of a whole spine or tail
_SLOWEST = 0.5  # in leg lengths a second: a slower turn is on the spot, and does not bend the spine
# For each part: radians of sway for each leg length between the feet, and of nod for each leg length of bounce.
_SWAY = {PartKind.SPINE: 0.12, PartKind.HEAD: -0.1, PartKind.TAIL: -0.45}
_NOD = {PartKind.SPINE: 0.0, PartKind.HEAD: 2.5, PartKind.TAIL: 4.0}
_LAG_SECONDS = {PartKind.SPINE: 0.0, PartKind.HEAD: 0.1, PartKind.TAIL: 0.3}  # the delay at the part's tip


Turns = dict[int, Array]  # by joint: (frames, 3) rotation vectors, in the axes of the ground frame


def added(first: Turns, second: Turns) -> Turns:
    return first | {joint: turns + first.get(joint, 0) for joint, turns in second.items()}


def against_parents(body: Anatomy, swings: Turns) -> Turns:
    """Convert small world rotations of bones to rotations at their joints, by subtracting the nearest ancestor's."""
    lines = {joint: body.skeleton.lineage(joint)[-2::-1] for joint in swings}
    return {joint: swings[joint] - next((swings[j] for j in line if j in swings), 0) for joint, line in lines.items()}


@once
def midline(anatomy: Anatomy) -> list[tuple[int, PartKind, float, float]]:
    """For each bending midline joint: (joint, part kind, place along the part from 0 to 1, share of the part)."""
    found = []
    for part in (part for part in anatomy.parts if not part.side):
        joints = [joint for joint in part.joints if joint not in anatomy.skeleton.lineage(anatomy.pelvis.joint)]
        found += [(joint, part.kind, (n + 1) / len(joints), 1 / len(joints)) for n, joint in enumerate(joints)]
    return found


@once
def _bones_ahead(anatomy: Anatomy) -> Array:
    """(midline joints,): how far forward each bone reaches."""
    skeleton = anatomy.skeleton
    return (skeleton.tails - skeleton.heads)[[joint for joint, *_ in midline(anatomy)]] @ anatomy.forward


def turning_bends(anatomy: Anatomy, support: Support, path_scale: float) -> Array:
    """(frames, midline joints, 3): rotation vectors that bend the midline to the path's curvature."""
    ahead, speeds = _bones_ahead(anatomy), np.abs(support.velocity) * path_scale
    curvature = support.yaw_rate * support.stepping * speeds / (speeds**2 + (_SLOWEST * anatomy.leg_length) ** 2)
    length = max(float(np.abs(ahead).sum()) / 2, 1e-9)
    curvature = np.sign(curvature) * saturate(np.abs(curvature) * length, _MOST_BEND / 2, _MOST_BEND) / length
    bends = np.zeros((len(curvature), len(ahead), 3), np.float32)
    bends[..., 2] = curvature[:, None] * ahead
    return bends


def kept_level(anatomy: Anatomy, rears: Array) -> Array:
    """(frames, midline joints, 3): neck and tail rotations that cancel a trunk pitched up by `rears` (frames,)."""
    shares = np.array([share * (kind != PartKind.SPINE) for _, kind, _, share in midline(anatomy)])
    return (np.outer(rears, shares)[..., None] * anatomy.left).astype(np.float32)


@once
def _sway_response(anatomy: Anatomy, fps: float) -> tuple[Array, Array]:
    """By midline joint: its rotation vectors (2, 3) for a unit of scissoring and of bounce, and its lag in frames."""
    parts, ways = midline(anatomy), np.sign(_bones_ahead(anatomy))
    gains = [
        [share * _SWAY[kind] * UP, share * _NOD[kind] * way * anatomy.left]
        for (_, kind, _, share), way in zip(parts, ways, strict=True)
    ]
    lags = np.array([round(along * _LAG_SECONDS[kind] * fps) for _, kind, along, _ in parts], int)
    return np.array(gains, np.float32).reshape(-1, 2, 3), lags


def gait_sways(mapping: Mapping, swings: Array, bounce: Array, fps: float, period: int) -> Array:
    """(frames, midline joints, 3): sway from the legs' `swings` (frames, chains, 3), and nods from the `bounce`."""
    source, target, (gains, lags) = mapping.source, mapping.target, _sway_response(mapping.target, fps)
    signals = np.zeros((len(bounce), 2), np.float32)
    signals[:, 1] = bounce
    for number in mapping.legs[:2]:
        side = source.limbs[mapping.chains[number].source.limb].part.side
        signals[:, 0] += swings[:, number] @ (target.forward * (side / source.leg_length))
    late = signals.take(np.arange(len(bounce)) - lags[:, None], 0, mode="wrap" if period else "clip")
    return (late @ gains).swapaxes(0, 1)
