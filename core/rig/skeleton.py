"""Skeletons and their motion. The channels that are blended and keyed are in `armature.py`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..errors import UserError
from ..maths.arrays import Array
from ..maths.rotation import compose


@dataclass(frozen=True, eq=False)
class Skeleton:
    """The deforming bones at rest, in world space with Z up. Parents come before their children.

    `parents` is anatomical: a foot that the rig hangs from its root is a child of its shin here.
    """

    names: tuple[str, ...]
    parents: Array  # (joints,), -1 for a root
    heads: Array  # (joints, 3)
    tails: Array  # (joints, 3)

    def __len__(self) -> int:
        return len(self.names)

    def index(self, name: str) -> int:
        if name not in self.names:
            raise UserError(f'There is no deforming bone named "{name}".')
        return self.names.index(name)

    @cached_property
    def children(self) -> list[list[int]]:
        children: list[list[int]] = [[] for _ in self.names]
        for joint, parent in enumerate(self.parents.tolist()):
            if parent >= 0:
                children[parent].append(joint)
        return children

    @cached_property
    def size(self) -> float:
        """The body size: the longest side of the box around the rest pose."""
        points = self.heads if len(self) > 2 else np.concatenate([self.heads, self.tails])
        return max(float(np.ptp(points, axis=0).max()), 1e-9)

    def turned(self, rotation: Array) -> Skeleton:
        return replace(self, heads=self.heads @ rotation.T, tails=self.tails @ rotation.T)

    @cached_property
    def _parent_list(self) -> list[int]:
        """Python walks a list several times faster than an array."""
        return list(self.parents.tolist())

    def lineage(self, joint: int) -> list[int]:
        """The joint's ancestors from its root down, then the joint."""
        line, parents = [], self._parent_list
        while joint >= 0:
            line.append(joint)
            joint = parents[joint]
        return line[::-1]

    def between(self, base: int, tip: int) -> list[int]:
        """The joints from `base` down to `tip`, which hangs from it."""
        line = self.lineage(tip)
        return line[line.index(base) :]

    def common_ancestor(self, joints: Iterable[int]) -> int:
        """The deepest joint that is each of these joints or an ancestor of it."""
        return max(set.intersection(*(set(self.lineage(joint)) for joint in joints)), default=-1)

    def length_of(self, joints: Sequence[int]) -> float:
        """Along a chain, from its first joint to its last."""
        return float(np.linalg.norm(np.diff(self.heads[list(joints)], axis=0), axis=1).sum())

    def subtree(self, joint: int) -> list[int]:
        """The joint and all below it, parents first."""
        found = [joint]
        for member in found:
            found.extend(self.children[member])
        return found


@dataclass(frozen=True, eq=False)
class Motion:
    """A skeleton's evaluated poses in world space, evenly spaced in time.

    `rotations` turn each bone from its rest orientation, so bone roll does not show in them.
    """

    positions: Array  # (frames, joints, 3) float32, the bones' heads
    rotations: Array  # (frames, joints, 3, 3) float32
    fps: float

    def __len__(self) -> int:
        return len(self.positions)

    def cut(self, frames: slice | Array) -> Motion:
        return replace(self, positions=self.positions[frames], rotations=self.rotations[frames])

    def turned(self, rotation: Array) -> Motion:
        """The same motion of a skeleton that is turned about the origin."""
        return Motion(self.positions @ rotation.T, compose(rotation, self.rotations, rotation.T), self.fps)

    def tails(self, skeleton: Skeleton) -> Array:
        """(frames, joints, 3): where each bone ends."""
        bones = (skeleton.tails - skeleton.heads).astype(np.float32)
        return self.positions + np.einsum("fjab,jb->fja", self.rotations, bones)
