"""Which way is up, which way is left, and which side each joint is on."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from ..maths import rotation as rot
from ..maths.arrays import Array
from ..rig.hierarchy import bulk
from ..rig.sides import mirror_name, side_of
from ..rig.skeleton import Motion, Skeleton
from .anatomy import UP

AXES = {
    f"{sign}_{letter}": rot.IDENTITY[axis] * (1 if sign == "POS" else -1)
    for axis, letter in enumerate("XYZ")
    for sign in ("POS", "NEG")
}
_OFF_CENTRE = 0.015  # in body sizes: nearer the mirror plane than this is the midline
_STANDS = 0.12  # in body sizes: daylight under the trunk of a body that is on its legs
_ON_ORIGIN = 0.08  # in body sizes: the floor of a capture or a game rig passes through the origin


def turn_upright(up: Array) -> Array:
    """(3, 3): the rotation that brings this axis to Z."""
    return np.round(rot.between(up, UP)).astype(np.float32)


def find_up(skeleton: Skeleton, hips: int, motions: Sequence[Motion], origin: Array | None) -> Array:
    """Z, unless the body keeps standing on a floor that faces another way."""
    branches = _twin_branches(skeleton, hips)
    if not branches:
        return UP
    members, axes = skeleton.subtree(hips), np.array(list(AXES.values()))
    trunk = sorted({joint for pair in branches for joint in skeleton.between(hips, skeleton.parents[pair[0][0]])})
    positions = np.concatenate([m.positions[:: 1 + len(m) // 40] for m in motions] or [skeleton.heads[None]])
    positions = positions - (0 if origin is None else origin)
    size = float(np.median(rot.length(np.ptp(positions[:, members], axis=1))))

    def daylight(points: Array) -> Array:
        """(axes,): how far the trunk is held above both ends of some pair of limbs."""
        heights = points @ axes.T
        ends = [np.maximum(*(heights[:, branch].min(axis=1) for branch in pair)) for pair in branches]
        return np.median(heights[:, trunk].min(axis=1) - np.min(ends, axis=0), axis=0) / size

    moving, resting, z = daylight(positions), daylight(skeleton.heads[None]), list(AXES).index("POS_Z")
    lows = np.percentile((positions[:, members] @ axes.T).min(axis=1), [10, 60, 100], axis=0) / size
    has_floor = np.abs(lows[:2]).max(axis=0) < _ON_ORIGIN
    # One who lies down or swims has a rest pose that stands, and keeps to the floor or above it.
    off_its_floor = lows[0, z] < -2 * _STANDS or lows[2, z] - lows[0, z] > 8 * _STANDS
    # A sprawling body has feet both ahead and behind, and a standing one has them at one end only.
    is_tall = (resting > 3 * _STANDS) & (resting[np.argmin(axes @ axes.T, axis=1)] < _STANDS)
    rests_on = (resting > np.maximum(_STANDS, 3 * resting[z])) & (
        has_floor | is_tall | (bool(motions) and resting[z] < 0)
    )
    scores = moving * ((has_floor & (off_its_floor or resting[z] < 0)) | rests_on)
    if off_its_floor and (sure := scores * has_floor * (resting > _STANDS)).max() > _STANDS and not has_floor[z]:
        return axes[sure.argmax()]
    best = int(scores.argmax())
    return axes[best] if scores[best] > _STANDS and moving[z] < max(_STANDS, rests_on[best] * scores[best]) / 2 else UP


def _twin_branches(skeleton: Skeleton, hips: int) -> list[tuple[list[int], list[int]]]:
    """Pairs of long branches from one joint that are built alike, whatever the pose."""
    weights = bulk(skeleton)
    return [
        (skeleton.subtree(first), skeleton.subtree(second))
        for joint in skeleton.subtree(hips)
        for first, second in combinations([c for c in skeleton.children[joint] if weights[c] > 0.03 * weights[hips]], 2)
        if abs(weights[first] - weights[second]) < 0.1 * weights[first]
    ]


def named_left(skeleton: Skeleton) -> Array | None:
    index = {name: joint for joint, name in enumerate(skeleton.names)}
    across = np.zeros(3)
    for joint, name in enumerate(skeleton.names):
        if side_of(name) > 0 and (twin := mirror_name(name)) in index:
            # Hips outvote hands, which a rest pose may hold anywhere.
            apart = skeleton.heads[joint] - skeleton.heads[index[twin]]
            if rot.length(apart) > _OFF_CENTRE / 2 * skeleton.size:
                across += rot.unit(apart) / 4.0 ** len(skeleton.lineage(joint))
    return squared_up(across) if across[:2].any() else None


def squared_up(across: Array) -> Array:
    """A level unit vector. Riggers build along an axis, and a few degrees off is the rig's own asymmetry."""
    across = across * (1, 1, 0) / np.abs(across[:2]).max()
    return rot.unit(np.round(across) if np.abs(across[:2]).min() < 0.05 else across).astype(np.float32)


def mirror_axis(skeleton: Skeleton, hips: int) -> Array:
    """The level direction across which the pose is most nearly symmetric."""
    points = skeleton.heads[skeleton.subtree(hips)[:200]]
    points = (points - points.mean(axis=0)) / skeleton.size
    angles = np.radians(np.arange(-85, 95, 5))
    axes = np.stack([np.cos(angles), np.sin(angles), 0 * angles], axis=1).astype(np.float32)
    squares = rot.dot(points, points)
    misfits = []
    for axis in axes:
        mirrored = points - 2 * np.outer(points @ axis, axis)
        gaps = np.sqrt(np.abs(squares[:, None] + squares - 2 * mirrored @ points.T).min(axis=1))
        # A flat figure is symmetric about its own plane too, but only trivially.
        misfits.append(gaps.mean() - 0.02 * np.mean(np.abs(points @ axis) > 0.04))
    return axes[int(np.argmin(np.array(misfits) + 1e-3 * np.abs(np.sin(angles))))]


def faces_backward(
    skeleton: Skeleton, hips: int, legs: Sequence[Sequence[int]], forward: Array, motions: Sequence[Motion]
) -> bool:
    """With no side in the names, weigh the toes, the head, the travel, and Blender's habit of facing -Y."""
    votes = 0.25 * -forward[1]
    if toes := [skeleton.tails[leg[-1]] - skeleton.heads[leg[max(-2, -len(leg))]] for leg in legs]:
        votes += float(np.mean(rot.unit(np.array(toes)) @ forward))
    members = skeleton.subtree(hips)
    ahead = (skeleton.heads - skeleton.heads[members].mean(axis=0)) @ forward / skeleton.size
    if not legs:  # a snake carries its head higher than its tail
        heights = skeleton.heads[members, 2] / skeleton.size
        votes += float(np.clip(50 * np.mean((heights - heights.mean()) * ahead[members]), -1, 1))
    if heads := [joint for joint in members if "head" in skeleton.names[joint].lower()]:
        votes += float(np.clip(5 * ahead[heads].mean(), -1, 1))
    for motion in motions:
        steps = np.diff(motion.positions[:, hips], axis=0) / skeleton.size
        votes += float(np.clip(rot.dot(steps, motion.rotations[1:, hips] @ forward).sum(), -1, 1)) / len(motions)
    return bool(votes < 0)


def find_sides(skeleton: Skeleton, hips: int, left: Array) -> Array:
    """(joints,): by name, unless the shape plainly says otherwise or the name says nothing."""
    named = np.array([side_of(name) for name in skeleton.names])
    points = (skeleton.heads - skeleton.heads[hips]) / skeleton.size
    across, has_names = points @ left, np.any(named > 0) and np.any(named < 0)
    # A pose may lean, so a joint is on a side only if something stands across from it.
    apart, flattened = across[:, None] - across, points - across[:, None] * left
    squares = rot.dot(flattened, flattened)
    level = squares[:, None] + squares - 2 * flattened @ flattened.T
    faced = ((np.abs(apart) > _OFF_CENTRE) & (level < 0.25 * apart**2) & (across[:, None] * across < 0)).any(axis=1)
    least = np.where(faced, 1, np.inf if has_names else 3) * _OFF_CENTRE
    sides = (np.sign(across) * (np.abs(across) > least)).astype(int)
    if has_names:
        sides = np.where((named != 0) & ((sides == 0) | (np.abs(across) < 3 * _OFF_CENTRE)), named, sides)
    above, weights = skeleton.lineage(hips), bulk(skeleton)
    for joint in reversed(range(len(skeleton))):
        children = skeleton.children[joint]
        below = {int(sides[child]) for child in children}
        carries_both = {-1, 1} <= {int(sides[child]) for child in children if weights[child] > 0.1 * skeleton.size}
        if joint in above or (
            not named[joint] and (carries_both or ({-1, 1} <= below and abs(across[joint]) < 3 * _OFF_CENTRE))
        ):
            sides[joint] = 0
        elif len(below) == 1 and not sides[joint] and (not has_names or len(children) == 1) and weights[joint]:
            sides[joint] = below.pop()  # a girdle bone starts on the midline
        elif has_names and not named[joint] and children and below == {0}:
            sides[joint] = 0
    for joint, parent in enumerate(skeleton.parents):
        if parent >= 0 and sides[parent]:
            sides[joint] = sides[parent]
    return sides
