"""The joints that the solver moves: the body's parts, the paired and pinned bones, and their ancestors."""

from __future__ import annotations

from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...anatomy.anatomy import Anatomy
from ...maths import rotation as rot
from ...maths.arrays import Array
from ..matching.library import Library

GROUND = -1  # the last index of every pose: the ground frame itself
_FEW = 4  # frames, as live input solves


@dataclass(frozen=True, eq=False)
class JointTree:
    """Everything in a pose is by index into `joints`."""

    joints: tuple[int, ...]
    parents: Array  # (joints,)
    levels: tuple[Array, ...]  # by depth
    indices: Array  # (skeleton's joints,): each joint's index, or that of its nearest solved ancestor

    @cached_property
    def leaps(self) -> list[Array]:
        """Each joint's 1st, 2nd, 4th... ancestor, until all are the ground."""
        found = [np.append(self.parents, GROUND)]
        while ((further := found[-1][found[-1]]) != GROUND).any():
            found.append(further)
        return found

    def rows(self, library: Library) -> tuple[Array, Array]:
        """Each library row's rotations and offsets, in the parent's frame."""
        rotations, points = library.rotations(self.joints), library.points(self.joints)
        ground = np.broadcast_to(rot.IDENTITY, rotations[:, :1].shape)
        above = np.concatenate([rotations, ground], axis=1)[:, self.parents]
        origins = points[:, self.parents] * (self.parents >= 0)[:, None]
        return rot.compose(rot.inverse(above), rotations), rot.unrotate(above, points - origins)


def build_tree(anatomy: Anatomy, needed: Iterable[int]) -> JointTree:
    skeleton, body = anatomy.skeleton, anatomy.hips
    roots = set(skeleton.lineage(body)[:-1])
    joints = sorted({joint for end in (body, *needed) for joint in skeleton.lineage(end)} - roots)
    indices = np.full(len(skeleton) + 1, GROUND)
    for joint, parent in enumerate(skeleton.parents):
        indices[joint] = indices[parent]
        if joint in joints:
            indices[joint] = joints.index(joint)
    depths = np.array([len(set(skeleton.lineage(joint)) - roots) for joint in joints])
    levels = tuple(np.flatnonzero(depths == depth) for depth in np.unique(depths))
    return JointTree(tuple(joints), indices[skeleton.parents[joints]], levels, indices[:-1])


class Pose:
    """A tree's pose on some frames. `update` computes `rotations` and `points`, in the ground frame, from the rest."""

    def __init__(self, tree: JointTree, local: Array, offsets: Array) -> None:
        self.tree = tree
        self.local = np.empty((len(local), len(tree.joints) + 1, 3, 3), np.float32, order="F")
        self.offsets = np.zeros(self.local.shape[:-1], np.float32, order="F")
        self.local[:, :GROUND], self.local[:, GROUND], self.offsets[:, :GROUND] = local, rot.IDENTITY, offsets
        self.rotations, self.points = np.copy(self.local), np.copy(self.offsets)
        self.update()

    def __len__(self) -> int:
        return len(self.local)

    def update(self, changed: Array | None = None) -> None:
        """Forward kinematics, below the `changed` joints or for all."""
        if len(self) <= _FEW:
            self._update_by_doubling()
            return
        if changed is None:
            for indices in self.tree.levels:
                self.update_level(indices)
            return
        stale = np.zeros(len(self.tree.joints) + 1, bool)
        stale[changed[changed >= 0]] = True
        for indices in self.tree.levels:
            stale[indices] |= stale[self.tree.parents[indices]]
            if len(indices := indices[stale[indices]]):
                self.update_level(indices)

    def _update_by_doubling(self) -> None:
        """Forward kinematics by pointer doubling, in log(depth) passes.

        On few frames, numpy's call overhead dominates.
        """
        matrices = np.zeros((*self.offsets.shape[:2], 4, 4), np.float32)
        matrices[..., :3, :3], matrices[..., :3, 3], matrices[..., 3, 3] = self.local, self.offsets, 1
        for ancestors in self.tree.leaps:
            matrices = matrices.take(ancestors, axis=1) @ matrices
        self.rotations[:, :GROUND], self.points[:, :GROUND] = matrices[:, :GROUND, :3, :3], matrices[:, :GROUND, :3, 3]

    def update_level(self, indices: Array) -> None:
        # Transposed, a joint's frames are one run of memory, which `take` copies whole.
        parents, rotations, points = self.tree.parents[indices], self.rotations.T, self.points.T
        local, offsets = self.local.T.take(indices, 2), self.offsets.T.take(indices, 1)
        moved = np.einsum("jinf,kjnf->kinf", rotations.take(parents, 2), np.concatenate([local, offsets[None]]))
        rotations[:, :, indices], points[:, indices] = moved[:3], moved[3] + points.take(parents, 1)

    def ends(self, indices: Array, reaches: Array) -> Array:
        """(frames, n, 3): the points at the offsets `reaches` from these joints."""
        return self.points[:, indices] + rot.rotate(self.rotations[:, indices], reaches)

    def with_local(self, indices: Array, local: Array) -> Pose:
        """A copy in which these joints have these rotations."""
        pose = self.cut(slice(None))
        pose.local[:, indices] = local
        pose.update(indices)
        return pose

    def turned(self, indices: Array, vectors: Array) -> Pose:
        """A copy in which these joints are turned by these rotation vectors, each in its frame."""
        return self.with_local(indices, rot.compose(self.local[:, indices], rot.from_vector(vectors)))

    def cut(self, frames: slice | Array) -> Pose:
        """A copy of these frames."""
        part = copy(self)
        for name in ("local", "offsets", "rotations", "points"):
            setattr(part, name, np.array(getattr(self, name)[frames], order="F"))
        return part
