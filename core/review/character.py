"""What a review knows of a rig before it sees a clip: its anatomy, its floor and its examples."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import Any, TypeVar

import numpy as np

from ..anatomy.anatomy import Anatomy, PartKind
from ..maths import rotation as rot
from ..maths.arrays import Array
from ..rig.levers import levers
from ..rig.skeleton import Motion, Skeleton
from . import limits

_EXAMPLE_FRAMES = 3000  # enough to know a character's poses; more are thinned out
# Unit vectors over the sphere, about 20° apart.
AROUND = rot.unit(np.array([way for way in product(range(-2, 3), repeat=3) if np.gcd.reduce(way) == 1], np.float32))

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Character:
    anatomy: Anatomy
    examples: tuple[Motion, ...] = ()  # measured from the stance
    floor: float | None = None  # None if only a clip can show it, as for a capture
    unweighted: dict[str, int] | None = None  # vertices that no bone moves, by mesh. None if it moves no mesh
    floor_offset: float = 0.0  # how far above the floor, or the ground, the animator wants it
    _measures: dict[Any, Any] = field(default_factory=dict, init=False)

    @property
    def skeleton(self) -> Skeleton:
        return self.anatomy.skeleton

    def cached(self, read: Callable[[Character], T]) -> T:
        """`read(self)`, computed once, since a batch asks for it on every clip."""
        if read not in self._measures:
            self._measures[read] = read(self)
        return self._measures[read]

    def names(self, joints: Iterable[int]) -> list[str]:
        return [self._labels[joint] for joint in joints]

    @cached_property
    def _labels(self) -> list[str]:
        """A last bone with no flesh, such as a weapon slot or an end marker, goes by its parent's name."""
        skeleton, names, skin = self.skeleton, list(self.skeleton.names), self.anatomy.skin
        fleshy = set(np.unique(skin.owners).tolist()) - {-1} if skin else set()
        for joint, parent in enumerate(skeleton.parents.tolist()):
            if not skeleton.children[joint] and joint not in fleshy and parent in fleshy:
                names[joint] = names[parent]
        return names

    @cached_property
    def size(self) -> float:
        """The longest side of the box around the standing skin, without the arms, which a T-pose holds out."""
        anatomy = self.anatomy
        arms = {j for limb in anatomy.limbs[len(anatomy.legs) :] for j in self.skeleton.subtree(limb.joints[0])}
        joints = [joint for joint in anatomy.solid if joint not in arms]
        skin = [anatomy.probes[joint] + self.skeleton.heads[joint] for joint in joints]
        return max(float(np.ptp(np.concatenate([self.skeleton.heads[joints], *skin]), axis=0).max()), anatomy.size / 2)

    @cached_property
    def outlines(self) -> list[Array]:
        """For each joint, the (points, 3) relative to it that bound its skin.

        There are more than the anatomy's probes, between which a big round head could sink unseen.
        """
        anatomy = self.anatomy
        if anatomy.skin is None:
            return anatomy.probes
        outlines, groups = [], anatomy.skin.by_owner(len(self.skeleton))
        for points, head, turn, probes in zip(groups, anatomy.rest.heads, anatomy.stance, anatomy.probes, strict=True):
            flesh = np.concatenate([probes, (points - head) @ turn.T]).astype(np.float32)
            outlines.append(flesh[np.unique((AROUND @ flesh.T).argmax(axis=1))] if len(flesh) else flesh)
        return outlines

    @cached_property
    def members(self) -> Array:
        """The hips and all below them. Root bones and loose IK targets are not part of the body."""
        return np.array(self.skeleton.subtree(self.anatomy.hips))

    @cached_property
    def visible(self) -> Array:
        """(members,) bool: the bones that are large enough for their rotation to be seen."""
        least = np.where(self.anatomy.sides, limits.VISIBLE_BONE, limits.VISIBLE_MIDLINE_BONE) * self.skeleton.size
        return (levers(self.skeleton) > least)[self.members]

    @cached_property
    def example_poses(self) -> Motion | None:
        """The examples' poses as one motion."""
        if not self.examples:
            return None
        stride = -(-sum(map(len, self.examples)) // _EXAMPLE_FRAMES)
        parts = [example.cut(slice(None, None, stride)) for example in self.examples]
        positions, rotations = (
            np.concatenate(arrays) for arrays in zip(*((p.positions, p.rotations) for p in parts), strict=True)
        )
        return Motion(positions, rotations, parts[0].fps)

    @cached_property
    def limbs(self) -> list[tuple[int, ...]]:
        """The joints of each limb that has a swing."""
        return [limb.joints for limb in self.anatomy.limbs if len(limb.joints) > 1]

    @cached_property
    def free_ends(self) -> list[tuple[int, ...]]:
        """The joints of each long tail or neck, and of a body that has no limbs."""
        anatomy = self.anatomy
        kinds = (PartKind.TAIL, PartKind.HEAD) + (() if anatomy.limbs else (PartKind.SPINE,))
        chains = [part.joints for part in anatomy.parts if part.kind in kinds and not part.side]
        return [chain for chain in chains if self.skeleton.length_of(chain) > limits.SHORTEST_CHAIN * anatomy.size]

    @cached_property
    def foot_names(self) -> list[str]:
        return self.names(leg.end for leg in self.anatomy.legs)


def local_turns(character: Character, motion: Motion) -> Array:
    """(frames, members, 3, 3): each joint's rotation relative to its parent, and the hips' in the world."""
    members = character.members
    turns = rot.compose(
        rot.inverse(motion.rotations[:, character.skeleton.parents[members]]), motion.rotations[:, members]
    )
    turns[:, 0] = motion.rotations[:, members[0]]
    return turns


def step_cosines(rotations: Array) -> Array:
    """(frames - 1, joints): the cosine of the angle by which each joint turns from one frame to the next."""
    return (np.einsum("fjab,fjab->fj", rotations[1:], rotations[:-1]) - 1) / 2
