"""Bones that are no part of the body's frame: end markers, twist bones, hair and clothes."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from itertools import permutations

import numpy as np

from ..maths import rotation as rot
from ..maths.arrays import Array
from ..rig.hierarchy import offsets
from ..rig.loose_bones import ON_BONE
from ..rig.names import is_end_marker, sounds_like_dress
from ..rig.roles import Role
from ..rig.skeleton import Motion, Skeleton

_LONGEST_BODY_BRANCH = 4  # joints: a finger, a jaw or an ear has no more
_DANGLES = 0.12  # in body sizes: a chain with more joints, and longer than this, is hair or cloth
_STILL = 1e-3  # radians
_FEWEST_MARKERS = 4  # on bones that turn: one for each limb


def solid_joints(
    skeleton: Skeleton, joint_skins: list[Array] | None, roles: Sequence[Role | None], frames: Motion | None
) -> Array:
    """(joints,) bool: those that carry skin or, on a bare rig, that are more than a marker on their parent."""
    if joint_skins:
        solid = np.array([len(points) > 0 for points in joint_skins])
    else:
        solid = rot.length(skeleton.heads - skeleton.heads[skeleton.parents]) > 1e-4 * skeleton.size
        solid &= [not is_end_marker(name) for name in skeleton.names]
        solid[[] if frames is None else [leaf for leaf in _idle_leaves(skeleton, frames) if not roles[leaf]]] = False
    for joint in reversed(range(len(skeleton))):
        if skeleton.parents[joint] >= 0:
            solid[skeleton.parents[joint]] |= solid[joint]
    return solid


def _idle_leaves(skeleton: Skeleton, frames: Motion) -> list[int]:
    """The end markers, whatever their names: an exporter adds one to every chain, and none of them ever rotates."""
    leaves = np.array([joint for joint, children in enumerate(skeleton.children) if not children])
    local = rot.compose(rot.inverse(frames.rotations[:, skeleton.parents]), frames.rotations)
    turns = np.ptp(local, axis=0).max(axis=(1, 2)) > _STILL
    is_marked = turns[leaves].mean() < 0.1 and turns[skeleton.parents[leaves]].sum() >= _FEWEST_MARKERS
    return leaves[~turns[leaves]].tolist() if is_marked else []


def find_twists(skeleton: Skeleton, sides: Array, solid: Array) -> Array:
    """(joints,) bool: branches that lie along the bone between their parent and another of its children."""
    twists = np.zeros(len(skeleton), bool)
    for parent in np.flatnonzero(sides).tolist():
        children = [child for child in skeleton.children[parent] if solid[child]]
        for branch, end in permutations(children, 2):
            joints, bone = skeleton.subtree(branch), skeleton.heads[end] - skeleton.heads[parent]
            if (squared := float(bone @ bone)) > (0.01 * skeleton.size) ** 2:
                ways = (skeleton.heads[joints][solid[joints]] - skeleton.heads[parent]) / squared
                is_along = (rot.length(rot.cross(ways, bone)) < ON_BONE) & (np.abs(ways @ bone - 0.45) < 0.5)
                twists[joints] |= is_along.all()
    return twists


def without_twists(skeleton: Skeleton, joint_skins: list[Array] | None, twists: Array) -> list[Array] | None:
    """Each joint's vertices, with those of a twist bone given to the bone that it lies along."""
    joint_skins = joint_skins and list(joint_skins)
    for joint in np.flatnonzero(twists)[::-1].tolist():
        if joint_skins:
            parent = skeleton.parents[joint]
            joint_skins[parent], joint_skins[joint] = (
                np.concatenate([joint_skins[parent], joint_skins[joint]]),
                joint_skins[joint][:0],
            )
    return joint_skins


def find_dress(skeleton: Skeleton, primary: Collection[int], solid: Array, marked: Collection[int]) -> Array:
    """(joints,) bool: branches off the `primary` joints that dangle, that are named as dress, or that are `marked`."""
    spans, counts, reach = offsets(skeleton), np.ones(len(skeleton)), np.zeros(len(skeleton))
    for joint in np.flatnonzero(solid & (skeleton.parents >= 0))[::-1].tolist():
        parent = skeleton.parents[joint]
        counts[parent] = max(counts[parent], counts[joint] + 1)
        reach[parent] = max(reach[parent], reach[joint] + spans[joint])
    dress = (counts > _LONGEST_BODY_BRANCH) & (reach > _DANGLES * np.ptp(skeleton.heads[list(primary)], axis=0).max())
    dress |= [sounds_like_dress(name) or joint in marked for joint, name in enumerate(skeleton.names)]
    dress[list(primary)] = dress[skeleton.lineage(min(primary))] = False
    for joint, parent in enumerate(skeleton.parents.tolist()):
        dress[joint] |= parent >= 0 and dress[parent]
    return dress
