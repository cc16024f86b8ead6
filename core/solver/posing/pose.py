"""The joints that the solver moves: the body's parts, the paired and pinned bones, and their ancestors."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...anatomy.anatomy import Anatomy
from ...maths import rotation as rot
from ...maths.arrays import ONE, Array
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
    def leaps(self) -> list[tuple[Array, Array]]:
        """For pointer doubling: the indices that have a parent, with those parents. Then grandparents, and so on."""
        found, ancestors = [], np.append(self.parents, GROUND)
        while len(below := np.flatnonzero(ancestors != GROUND)):
            found.append((below, ancestors[below]))
            ancestors = ancestors[ancestors]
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
    """A tree's pose on some frames. `rotations` and `points` are in the ground frame, and are found when first read."""

    def __init__(self, tree: JointTree, local: Array, offsets: Array) -> None:
        self.tree = tree
        self.local = np.empty((len(local), len(tree.joints) + 1, 3, 3), np.float32, order="F")
        self.offsets = np.zeros(self.local.shape[:-1], np.float32, order="F")
        self.local[:, :GROUND], self.local[:, GROUND], self.offsets[:, :GROUND] = local, rot.IDENTITY, offsets
        self._world: tuple[Array, Array] | None = None

    def __len__(self) -> int:
        return len(self.local)

    @property
    def rotations(self) -> Array:
        return (self._world or self._forward_kinematics())[0]

    @property
    def points(self) -> Array:
        return (self._world or self._forward_kinematics())[1]

    def update(self) -> None:
        """Call it after changing `local` or `offsets`."""
        self._world = None

    def _forward_kinematics(self) -> tuple[Array, Array]:
        self._world = self._by_doubling() if len(self) <= _FEW else self._by_level()
        return self._world

    def _by_doubling(self) -> tuple[Array, Array]:
        """By pointer doubling, in log(depth) passes. On few frames, numpy's cost for each call dominates."""
        matrices = np.zeros((*self.offsets.shape[:2], 4, 4), np.float32)
        matrices[..., :3, :3], matrices[..., :3, 3], matrices[..., 3, 3] = self.local, self.offsets, ONE
        for below, ancestors in self.tree.leaps:
            matrices[:, below] = matrices.take(ancestors, 1) @ matrices.take(below, 1)
        return matrices[..., :3, :3].copy(), matrices[..., :3, 3].copy()

    def _by_level(self) -> tuple[Array, Array]:
        # Transposed, a joint's frames are one run of memory, which `take` copies whole. The last column is the offset.
        columns = np.concatenate([self.local.T, self.offsets.T[None]])
        for indices in self.tree.levels[1:]:
            above = columns.take(self.tree.parents[indices], 2)
            moved = np.einsum("jinf,kjnf->kinf", above[:3], columns.take(indices, 2))
            moved[3] += above[3]
            columns[:, :, indices] = moved
        return columns[:3].T, columns[3].T

    def of_joints(self, indices: Array) -> tuple[Array, Array]:
        """The rotations and the points of these joints."""
        rotations, points = self._world or self._forward_kinematics()
        if len(points) <= _FEW:
            return rotations.take(indices, 1), points.take(indices, 1)
        return rotations.T.take(indices, 2).T, points.T.take(indices, 1).T

    def ends(self, indices: Array, reaches: Array) -> Array:
        """(frames, n, 3): the points at the offsets `reaches` from these joints."""
        rotations, points = self.of_joints(indices)
        return points + rot.rotate(rotations, reaches)

    def with_local(self, indices: Array | slice, local: Array) -> Pose:
        """A copy in which these joints have these rotations."""
        pose = self.to_change()
        pose.local[:, indices] = local
        return pose

    def turned(self, indices: Array, vectors: Array) -> Pose:
        """A copy in which these joints are turned by these rotation vectors, each in its frame."""
        return self.with_local(indices, rot.compose(self.local[:, indices], rot.from_vector(vectors)))

    def to_change(self, frames: slice | Array = slice(None)) -> Pose:
        """A copy of these frames whose `local` and `offsets` may be changed until the rest is read."""
        part = Pose.__new__(Pose)
        part.tree, part._world = self.tree, None
        part.local, part.offsets = _frames_of(self.local, frames), _frames_of(self.offsets, frames)
        return part

    def cut(self, frames: slice | Array) -> Pose:
        """A copy of these frames."""
        part = self.to_change(frames)
        part._world = _frames_of(self.rotations, frames), _frames_of(self.points, frames)
        return part


def _frames_of(values: Array, frames: slice | Array) -> Array:
    return values[frames].copy("F") if isinstance(frames, slice) else values.T.take(frames, -1).T
