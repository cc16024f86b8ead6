"""The plane that divides a body's left from its right, and which side each joint is on."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..maths import rotation as rot
from ..maths.arrays import Array
from ..rig.hierarchy import bulk
from ..rig.sides import mirror_name, side_of
from ..rig.skeleton import Skeleton
from ..rig.skin import boxes_of
from ..settings import Axis
from .anatomy import UP

AXES = {
    Axis(f"{sign}_{letter}"): rot.IDENTITY[axis] * (1 if sign == "POS" else -1)
    for axis, letter in enumerate("XYZ")
    for sign in ("POS", "NEG")
}
_OFF_CENTRE = 0.015  # in body sizes: nearer the mirror plane than this is the midline
_LANDMARKS = 100  # joints
_ASTRAY = 0.15  # in body sizes: the cap on a point's distance from its mirrored twin
_NEARLY = 0.02  # in body sizes


def turn_upright(up: Array) -> Array:
    """(3, 3): the rotation that brings this axis to Z."""
    return np.round(rot.between(up, UP)).astype(np.float32)


def named_left(skeleton: Skeleton) -> Array | None:
    index = {name: joint for joint, name in enumerate(skeleton.names)}
    named = ((joint, mirror_name(name)) for joint, name in enumerate(skeleton.names) if side_of(name) > 0)
    lefts, rights = np.array([(joint, index[twin]) for joint, twin in named if twin in index], int).reshape(-1, 2).T
    apart = skeleton.heads[lefts] - skeleton.heads[rights]
    # Hips outvote hands, which a rest pose may hold anywhere.
    votes = 0.25 ** np.array([len(skeleton.lineage(joint)) for joint in lefts.tolist()])
    across = votes * (rot.length(apart) > _OFF_CENTRE / 2 * skeleton.size) @ rot.unit(apart)
    return squared_up(across) if across[:2].any() else None


def squared_up(across: Array) -> Array:
    """A level unit vector, snapped to a world axis if it is within a few degrees, since riggers build along one."""
    across = across * (1, 1, 0) / np.abs(across[:2]).max()
    return rot.unit(np.round(across) if np.abs(across[:2]).min() < 0.05 else across).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Landmarks:
    """The body's joints, and the middle of each one's skin."""

    points: Array  # (points, 3), in body sizes
    ranks: Array  # (points,): only two of one rank can be twins

    @staticmethod
    def of(skeleton: Skeleton, hips: int, joint_skins: list[Array] | None) -> Landmarks:
        members = skeleton.subtree(hips)[:_LANDMARKS]
        skinned = [joint for joint in members if joint_skins and len(joint_skins[joint])]
        points = skeleton.heads[members]
        if skins := [joint_skins[joint] for joint in skinned if joint_skins]:
            points = np.concatenate([points, boxes_of(np.concatenate(skins), list(map(len, skins))).mean(axis=1)])
        ranks = [2 * len(skeleton.lineage(joint)) + (n >= len(members)) for n, joint in enumerate(members + skinned)]
        # Centred on the hips, since a sword would move the mean of the points off the midline.
        return Landmarks((points - points[0]) / max(float(np.ptp(points, axis=0).max()), 1e-9), np.array(ranks))

    def asymmetry(self, axes: Array) -> Array:
        """(axes,): how far the points' mirror images, across each axis, are from their twins or from themselves."""
        points, found = self.points, []
        squares = rot.dot(points, points)
        apart = squares[:, None] + squares - 2 * points @ points.T + (self.ranks[:, None] != self.ranks)
        for along in axes @ points.T:
            gaps = np.minimum(np.sqrt(np.abs(apart + 4 * np.outer(along, along)).min(axis=1)), _ASTRAY)
            # A flat figure is symmetric about its plane too, but only trivially.
            twinned = np.mean((np.abs(along) > 0.03) * (1 - gaps / _ASTRAY) ** 2)
            found.append(gaps.mean() - min(0.1 * twinned, 0.03))
        return np.array(found)

    def mirror_axes(self) -> list[Array]:
        """The level direction across which they are most nearly symmetric, and the one across that if it is close."""
        angles = np.radians(np.arange(-85, 95, 5))
        axes = np.stack([np.cos(angles), np.sin(angles), 0 * angles], axis=1).astype(np.float32)
        # Riggers build along an axis.
        misfits = self.asymmetry(axes) + 1e-3 * np.abs(np.sin(angles)) + 6e-3 * np.abs(np.sin(2 * angles)) ** 0.5
        best = int(misfits.argmin())
        return [axes[n] for n in (best, (best + len(axes) // 2) % len(axes)) if misfits[n] < misfits[best] + _NEARLY]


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
    above, weights, is_paired = skeleton.lineage(hips), bulk(skeleton), faced | (named != 0)
    for joint in reversed(range(len(skeleton))):
        children = skeleton.children[joint]
        is_paired[joint] = is_paired[joint] or any(is_paired[child] for child in children)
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
        elif not is_paired[joint]:
            sides[joint] = 0  # a tail that rests curled
    return sides
