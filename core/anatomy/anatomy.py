"""What a skeleton is as a body: its hips, its facing, its sides and its legs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..maths import rotation as rot
from ..maths.arrays import Array
from ..rig.hierarchy import find_body, offsets
from ..rig.sides import mirror_name, side_of
from ..rig.skeleton import Motion, Skeleton

UP = np.array([0.0, 0.0, 1.0])
FACINGS = {"NEG_Y": (0, -1, 0), "POS_Y": (0, 1, 0), "NEG_X": (-1, 0, 0), "POS_X": (1, 0, 0)}

_OFF_CENTRE = 0.015  # in body sizes: nearer the mirror plane than this is the midline
_NEAR_FLOOR = 0.2  # in leg lengths: how high a foot may hang in the rest pose
_DESCENDS = 0.14  # of its length: a sprawling leg comes down at least this far, and a drooping wing does not
_TAIL_DROP = 0.12  # in leg lengths: a last bone that reaches down this far stands on its tail
_TOES = 0.35  # in leg lengths: a fork this near the end is toes, not two legs
_GIRDLE_SHARE = 0.3  # a first bone shorter than this, and across the limb, is a pelvis or a collar bone
_THROUGH_FLOOR = 0.05  # in leg lengths
_SWINGS = np.radians(5)
_GIRDLE_ANGLE = np.radians(40)


@dataclass(frozen=True)
class Leg:
    joints: tuple[int, ...]  # from the hip to the last bone of the foot
    on_tail: bool  # it stands on that bone's tail, not its head
    length: float  # along the bones, to the point it stands on


@dataclass(frozen=True, eq=False)
class Anatomy:
    body: int  # the hips
    left: Array  # (3,), level, in the rest pose
    forward: Array  # (3,)
    sides: Array  # (joints,): 1 left, -1 right, 0 midline
    main_child: Array  # (joints,): the child that continues the bone, -1 for a leaf
    legs: tuple[Leg, ...]

    @property
    def has_limbs(self) -> bool:
        return bool(self.legs or self.sides.any())

    @property
    def yaw(self) -> float:
        """How far the rest pose is turned from facing -Y."""
        return float(np.arctan2(self.left[1], self.left[0]))


def analyse(
    skeleton: Skeleton, motions: Sequence[Motion] = (), facing: str = "AUTO", feet: Sequence[int] = ()
) -> Anatomy:
    """`facing` and `feet` overrule the guesses."""
    body = find_body(skeleton)
    left = _named_left(skeleton) if facing == "AUTO" else np.cross(UP, FACINGS[facing])
    guessed = left is None
    if left is None:
        left = _mirror_axis(skeleton, body)
    sides = _sides(skeleton, body, left)
    main_child = _main_children(skeleton, sides)
    ends = [onward(main_child, foot)[-1] for foot in feet] or _low_ends(skeleton, body, sides)
    legs = _legs(skeleton, body, sides, ends, left, motions)
    if guessed and _faces_backward(skeleton, body, legs, np.cross(left, UP), motions):
        left = -left
        sides = _sides(skeleton, body, left)
    return Anatomy(body, left, np.cross(left, UP), sides, main_child, legs)


def _named_left(skeleton: Skeleton) -> Array | None:
    index = {name: joint for joint, name in enumerate(skeleton.names)}
    across = np.zeros(3)
    for joint, name in enumerate(skeleton.names):
        if side_of(name) > 0 and (twin := mirror_name(name)) in index:
            # Hips outvote hands, which a rest pose may hold anywhere.
            apart = skeleton.heads[joint] - skeleton.heads[index[twin]]
            if rot.length(apart) > _OFF_CENTRE / 2 * skeleton.size:
                across += rot.unit(apart) / 4.0 ** len(skeleton.lineage(joint))
    across[2] = 0
    if not across.any():
        return None
    across /= np.abs(across).max()
    # Riggers build along an axis; a few degrees off is the rig's own asymmetry.
    return rot.unit(np.round(across) if np.abs(across[:2]).min() < 0.05 else across)


def _mirror_axis(skeleton: Skeleton, body: int) -> Array:
    """The level direction across which the rest pose is most nearly symmetric."""
    points = skeleton.heads[skeleton.subtree(body)[:200]]
    points = (points - points.mean(axis=0)) / skeleton.size
    angles = np.radians(np.arange(-85, 95, 5))
    axes = np.stack([np.cos(angles), np.sin(angles), 0 * angles], axis=1)
    squares = rot.dot(points, points)
    misfits = []
    for axis in axes:
        mirrored = points - 2 * np.outer(points @ axis, axis)
        gaps = np.sqrt(np.abs(squares[:, None] + squares - 2 * mirrored @ points.T)).min(axis=1)
        # A flat figure is symmetric about its own plane too, but only trivially.
        misfits.append(gaps.mean() - 0.02 * np.mean(np.abs(points @ axis) > 0.04))
    return axes[int(np.argmin(np.array(misfits) + 1e-3 * np.abs(np.sin(angles))))]


def _faces_backward(
    skeleton: Skeleton, body: int, legs: Sequence[Leg], forward: Array, motions: Sequence[Motion]
) -> bool:
    """With no side in the names, weigh the toes, the head, the travel, and Blender's habit of facing -Y."""
    votes = 0.25 * -forward[1]
    toes = [skeleton.tails[leg.joints[-1]] - skeleton.heads[leg.joints[max(-2, -len(leg.joints))]] for leg in legs]
    if toes:
        votes += float(np.mean(rot.unit(np.array(toes)) @ forward))
    members = skeleton.subtree(body)
    ahead = (skeleton.heads - skeleton.heads[members].mean(axis=0)) @ forward / skeleton.size
    heads = [joint for joint in members if "head" in skeleton.names[joint].lower()]
    if heads:
        votes += float(np.clip(5 * ahead[heads].mean(), -1, 1))
    for motion in motions:
        steps = np.diff(motion.positions[:, body], axis=0) / skeleton.size
        votes += float(np.clip(rot.dot(steps, motion.rotations[1:, body] @ forward).sum(), -1, 1)) / len(motions)
    return bool(votes < 0)


def _sides(skeleton: Skeleton, body: int, left: Array) -> Array:
    sides = np.array([side_of(name) for name in skeleton.names])
    if not (np.any(sides > 0) and np.any(sides < 0)):
        across = (skeleton.heads - skeleton.heads[body]) @ left / skeleton.size
        # A rest pose may lean, so a joint is on a side only if something stands across from it.
        apart = across[:, None] - across
        level = rot.length((skeleton.heads[:, None] - skeleton.heads) / skeleton.size - apart[..., None] * left)
        faced = ((np.abs(apart) > _OFF_CENTRE) & (level < 0.5 * np.abs(apart)) & (across[:, None] * across < 0)).any(
            axis=1
        )
        off_centre = np.sign(across) * (np.abs(across) > _OFF_CENTRE * np.where(faced, 1, 3))
        sides = off_centre.astype(int)
        for joint in reversed(range(len(skeleton))):
            # A girdle bone starts on the midline, and belongs to the side that all its children are on.
            below = {int(sides[child]) for child in skeleton.children[joint]}
            if len(below) == 1 and not sides[joint] and joint not in skeleton.lineage(body):
                sides[joint] = below.pop()
            elif {-1, 1} <= below and abs(across[joint]) < 3 * _OFF_CENTRE:
                sides[joint] = 0
    for joint, parent in enumerate(skeleton.parents):
        if parent >= 0 and sides[parent] and not sides[joint]:
            sides[joint] = sides[parent]
    return sides


def _main_children(skeleton: Skeleton, sides: Array) -> Array:
    """Of each joint's children on its own side, the one that leads farthest, unless the bone points at another."""
    spans, reach = offsets(skeleton), np.zeros(len(skeleton))
    main = np.full(len(skeleton), -1)
    for joint in reversed(range(len(skeleton))):
        if children := [c for c in skeleton.children[joint] if sides[c] == sides[joint]]:
            aimed = rot.length(skeleton.heads[children] - skeleton.tails[joint]) < 0.002 * skeleton.size
            main[joint] = children[int(np.argmax((reach[children] + spans[children]) * (1 + aimed)))]
            reach[joint] = reach[main[joint]] + spans[main[joint]]
    return main


def onward(main_child: Array, joint: int) -> list[int]:
    """The joint and those that continue it, down to a leaf."""
    chain = [joint]
    while main_child[chain[-1]] >= 0:
        chain.append(int(main_child[chain[-1]]))
    return chain


def _along(skeleton: Skeleton, joints: Sequence[int], on_tail: bool) -> float:
    points = [*skeleton.heads[list(joints)], *([skeleton.tails[joints[-1]]] if on_tail else [])]
    return float(rot.length(np.diff(points, axis=0)).sum())


def _low_ends(skeleton: Skeleton, body: int, sides: Array) -> list[int]:
    """The last bone of each side limb that comes down to the floor in the rest pose."""
    members = skeleton.subtree(body)
    leaves = [joint for joint in members if sides[joint] and not skeleton.children[joint]]
    if not leaves:
        return []
    lows = np.minimum(skeleton.heads[:, 2], skeleton.tails[:, 2])
    floor = max(skeleton.heads[members, 2].min(), lows[leaves].min())
    paths = {leaf: [joint for joint in skeleton.lineage(leaf) if sides[joint]] for leaf in leaves}
    lengths = {leaf: _along(skeleton, path, True) for leaf, path in paths.items()}
    ends: list[int] = []
    for leaf in sorted(leaves, key=lambda leaf: (-len(paths[leaf]), -lengths[leaf])):
        path, margin = paths[leaf], _NEAR_FLOOR * lengths[leaf]
        end = skeleton.heads[leaf, 2] if len(path) > 3 else lows[leaf]  # an importer only guesses a last bone's tail
        stands = lows[leaf] < floor + margin and skeleton.heads[path, 2].max() > end + _DESCENDS * lengths[leaf]
        forks = [[joint for joint in path if joint in paths[end]][-1:] for end in ends]
        is_toe = any(
            skeleton.heads[fork[0], 2] < floor + 2 * margin
            and _along(skeleton, path[path.index(fork[0]) :], True) < 2 * _TOES * lengths[leaf]
            or len(path) - path.index(fork[0]) <= 2
            for fork in forks
            if fork
        )
        if stands and len(path) >= 2 and not is_toe:
            ends.append(leaf)
    longest = max((lengths[end] for end in ends), default=0)
    return sorted(end for end in ends if lengths[end] > 0.3 * longest)


def _legs(
    skeleton: Skeleton, body: int, sides: Array, ends: Sequence[int], left: Array, motions: Sequence[Motion]
) -> tuple[Leg, ...]:
    lines = {end: skeleton.lineage(end) for end in ends}
    legs = []
    for end, line in lines.items():
        shared = {joint for other in lines if other != end for joint in lines[other]} | set(skeleton.lineage(body))
        joints = [joint for joint in line if joint not in shared and sides[joint] == sides[end]]
        if joints:
            drop = skeleton.heads[end, 2] - skeleton.tails[end, 2]
            on_tail = bool(len(joints) < 3 or drop > _TAIL_DROP * _along(skeleton, joints, True))
            if len(joints) > 3 and not on_tail and _is_phantom(skeleton, joints, motions):
                joints = joints[:-1]
            across = np.abs((skeleton.heads[joints[:2]] - skeleton.heads[body]) @ left) / skeleton.size
            if len(joints) + on_tail > 3 and across[0] < _OFF_CENTRE / 3 and across[1] > _OFF_CENTRE:
                joints = joints[1:]  # a pelvis bone, which starts on the spine
            start = joints.index(without_girdle(skeleton, joints, on_tail)[0])
            turns = [_turning(skeleton, joint, motions) for joint in joints[: start + 2]]
            # A bone that lies like a girdle but swings like a thigh is a thigh, and the other way round.
            start = next((n for n in range(start) if turns[n] > max(_SWINGS, 0.7 * turns[start])), start)
            if len(joints) - start + on_tail > 4 and turns[start] < _SWINGS / 10 and turns[start + 1] > _SWINGS:
                start += 1
            joints = joints[start:]
            legs.append(Leg(tuple(joints), on_tail, _along(skeleton, joints, on_tail)))
    return tuple(leg for leg in legs if leg.length > 0)


def _is_phantom(skeleton: Skeleton, joints: list[int], motions: Sequence[Motion]) -> bool:
    """Whether a flat foot's last joint swings through the floor, and so lies beyond the real foot."""
    margin = _THROUGH_FLOOR * _along(skeleton, joints, False)
    if np.ptp(skeleton.heads[joints[-2:], 2]) > margin / 2:
        return False
    strides = [m for m in motions if np.ptp(m.positions[:, joints[-2], :2], axis=0).max() > 6 * margin]
    lows = [np.percentile(motion.positions[:, joints[-2:], 2], 5, axis=0) for motion in strides]
    return any(low[1] < low[0] - margin for low in lows)


def _turning(skeleton: Skeleton, joint: int, motions: Sequence[Motion]) -> float:
    """About how many radians a joint swings against its parent, in the motion where it swings most."""
    parent, spreads = skeleton.parents[joint], [0.0]
    for motion in motions if parent >= 0 else ():
        turns = motion.rotations[:: 1 + len(motion) // 60, [parent, joint]]
        spreads.append(float(np.sqrt((rot.inverse(turns[:, 0]) @ turns[:, 1]).var(axis=0).sum() / 2)))
    return max(spreads)


def without_girdle(skeleton: Skeleton, joints: list[int], on_tail: bool) -> list[int]:
    """A limb from its hip or shoulder joint: without the bones that only lead there from the spine."""
    end = (skeleton.tails if on_tail else skeleton.heads)[joints[-1]]
    whole = _along(skeleton, joints, on_tail)
    while len(joints) + on_tail > 3:
        first, rest = skeleton.heads[joints[1]] - skeleton.heads[joints[0]], end - skeleton.heads[joints[1]]
        share = rot.length(first) / max(whole, 1e-12)
        across = rot.dot(rot.unit(first), rot.unit(rest)) < np.cos(_GIRDLE_ANGLE)
        # A thigh may lie across the leg too, but then it heads down or lifts a sprawling knee.
        level = abs(rot.unit(first)[2]) < 0.75 and (abs(rot.unit(rest)[2]) > 0.7 or share < _GIRDLE_SHARE / 2)
        if not (share < 0.04 or (across and level and share < 1.2 * _GIRDLE_SHARE)):
            break
        joints = joints[1:]
    return joints
