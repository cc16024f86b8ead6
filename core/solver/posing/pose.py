"""The joints that the solver moves: the hips, the legs, the paired limbs, and the way to them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ...maths import rotation as rot
from ...maths.arrays import Array
from ...motion.clip import Character
from ..matching.library import Library

GROUND = -1  # the last place of every pose: the ground frame itself


@dataclass(frozen=True, eq=False)
class Puppet:
    """A *place* is an index into `joints`."""

    joints: tuple[int, ...]
    parents: Array  # (places,)
    levels: tuple[Array, ...]  # places by depth
    places: Array  # (skeleton's joints,): each joint's place, or that of its nearest solved ancestor

    def rows(self, library: Library) -> tuple[Array, Array]:
        """Each library row's turns and offsets, in the parent's frame."""
        turns, points = library.turns(self.joints), library.points(self.joints)
        above = np.concatenate([turns, np.broadcast_to(rot.IDENTITY, turns[:, :1].shape)], axis=1)[:, self.parents]
        origins = points[:, self.parents] * (self.parents >= 0)[:, None]
        return rot.compose(rot.inverse(above), turns), rot.unrotate(above, points - origins)


def build_puppet(character: Character, needed: Iterable[int]) -> Puppet:
    skeleton, body = character.skeleton, character.anatomy.body
    roots = set(skeleton.lineage(body)[:-1])
    joints = sorted({joint for end in (body, *needed) for joint in skeleton.lineage(end)} - roots)
    places = np.full(len(skeleton) + 1, GROUND)
    for joint, parent in enumerate(skeleton.parents):
        places[joint] = places[parent]
        if joint in joints:
            places[joint] = joints.index(joint)
    depths = np.array([len(set(skeleton.lineage(joint)) - roots) for joint in joints])
    levels = tuple(np.flatnonzero(depths == depth) for depth in np.unique(depths))
    return Puppet(tuple(joints), places[skeleton.parents[joints]], levels, places[:-1])


class Pose:
    """A puppet over some frames. `turns` and `points` are in the ground frame, and follow `update`."""

    def __init__(self, puppet: Puppet, local: Array, offsets: Array) -> None:
        self.puppet = puppet
        self.local = np.empty((len(local), len(puppet.joints) + 1, 3, 3), np.float32, order="F")
        self.offsets = np.zeros(self.local.shape[:-1], np.float32, order="F")
        self.local[:, :GROUND], self.local[:, GROUND], self.offsets[:, :GROUND] = local, rot.IDENTITY, offsets
        self.turns, self.points = np.copy(self.local), np.copy(self.offsets)

    def __len__(self) -> int:
        return len(self.local)

    def update(self, changed: Array | None = None) -> None:
        """After a change to these places, or to any."""
        stale = np.zeros(len(self.puppet.joints) + 1, bool)
        stale[slice(None) if changed is None else changed[changed >= 0]] = True
        for places in self.puppet.levels:
            stale[places] |= stale[self.puppet.parents[places]]
            if len(places := places[stale[places]]):
                self.update_level(places)

    def update_level(self, places: Array) -> None:
        parents = self.puppet.parents[places]
        above = self.turns[:, parents]
        self.turns[:, places] = rot.compose(above, self.local[:, places])
        self.points[:, places] = self.points[:, parents] + rot.rotate(above, self.offsets[:, places])

    def ends(self, places: Array, reaches: Array) -> Array:
        """The points that are `reaches` from these joints at rest."""
        return self.points[:, places] + rot.rotate(self.turns[:, places], reaches)

    def keep(self, frames: slice) -> None:
        self.local, self.offsets = self.local[frames], self.offsets[frames]
        self.turns, self.points = self.turns[frames], self.points[frames]
