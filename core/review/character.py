"""What a review knows of a rig before it sees a clip: its limbs, its floor and its examples."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from ..anatomy.anatomy import Anatomy
from ..maths import rotation as rot
from ..maths.arrays import Array
from ..rig.levers import levers
from ..rig.skeleton import Motion, Skeleton
from ..rig.skin import Skin

DIRECTIONS = rot.unit(np.array([d for d in product((-1, 0, 1), repeat=3) if any(d)], np.float32))
_SHORTEST_LIMB = 0.15  # in body sizes: an ear or a pouch is shorter
_FINGER_REACH = 0.3  # of an arm: a fork this near its end is the hand
_SOLE = 0.15  # in leg lengths: joints this near the floor at rest are the foot
_LEVEL = 0.01  # in leg lengths: a bare last bone that drops less lies on the floor, and only marks the tip
_VISIBLE = 0.06  # body sizes: a side bone that carries less is a finger or a marker
_VISIBLE_ON_MIDLINE = 0.03  # a head's bone is often far shorter than the head
_EXAMPLE_FRAMES = 3000  # enough to know a character's poses; more are thinned out


@dataclass(frozen=True, eq=False)
class Character:
    skeleton: Skeleton
    anatomy: Anatomy
    examples: tuple[Motion, ...] = ()
    skin: Skin | None = None
    origin_height: float = 0.0  # of its object
    floor_offset: float = 0.0

    def names(self, joints: list[int] | Array) -> list[str]:
        return [self._labels[joint] for joint in joints]

    @cached_property
    def _fleshy(self) -> set[int]:
        return set(np.unique(self.skin.owners).tolist()) if self.skin else set()

    @cached_property
    def _labels(self) -> list[str]:
        """A last bone with no flesh, such as a weapon slot or an end marker, goes by its parent's name."""
        skeleton, names = self.skeleton, list(self.skeleton.names)
        for joint, parent in enumerate(skeleton.parents.tolist()):
            if not skeleton.children[joint] and joint not in self._fleshy and parent >= 0 and parent in self._fleshy:
                names[joint] = names[parent]
        return names

    @cached_property
    def leg(self) -> float:
        return self.anatomy.leg_length

    @cached_property
    def members(self) -> Array:
        """The hips and all below them. Root bones and loose IK targets are not part of the body."""
        return np.array(self.skeleton.subtree(self.anatomy.hips))

    @cached_property
    def visible(self) -> Array:
        """(members,) bool: those whose turns show."""
        least = np.where(self.anatomy.sides, _VISIBLE, _VISIBLE_ON_MIDLINE) * self.skeleton.size
        return (levers(self.skeleton) > least)[self.members]

    @cached_property
    def known(self) -> Motion | None:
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
    def arms(self) -> list[list[int]]:
        """Each side limb that is not a leg, from shoulder to hand."""
        return [list(limb.joints) for limb in self.anatomy.limbs[len(self.anatomy.legs) :] if len(limb.joints) >= 3]

    @cached_property
    def limbs(self) -> list[list[int]]:
        return [list(leg.joints) for leg in self.anatomy.legs] + self.arms

    @cached_property
    def free_ends(self) -> list[list[int]]:
        """Each long run of bones on the midline that ends without a fork: a tail, a neck, a snake."""
        skeleton, chains = self.skeleton, []
        for end in self.members.tolist():
            if not skeleton.children[end] and not self.anatomy.sides[end]:
                chain = [end]
                while chain[0] != self.anatomy.hips and len(skeleton.children[skeleton.parents[chain[0]]]) == 1:
                    chain.insert(0, int(skeleton.parents[chain[0]]))
                if rot.length(np.diff(skeleton.heads[chain], axis=0)).sum() > _SHORTEST_LIMB * skeleton.size:
                    chains.append(chain)
        return chains

    @cached_property
    def soles(self) -> list[tuple[Array, Array]]:
        """For each leg, the joints that make its foot and the points on them (joints, 3) that stand, at rest."""
        soles = []
        for leg in self.anatomy.legs:
            joints = np.array(
                [*leg.joints[leg.joints.index(leg.end) : leg.joints.index(leg.tip.joint) + 1], leg.tip.joint]
            )
            points = self.skeleton.heads[joints]
            points[-1] += leg.tip.offset
            low = points[:, 2] < points[-1, 2] + _SOLE * leg.length
            soles.append((joints[low], points[low]))
        return soles

    @cached_property
    def trunk_flesh(self) -> dict[int, Array]:
        """For each joint on the midline, its outermost vertices (vertices, 3) about it, at rest."""
        outermost = {}
        for joint in self.members[self.anatomy.sides[self.members] == 0].tolist():
            if self.skin and len(flesh := self.skin.points[self.skin.owners == joint] - self.skeleton.heads[joint]):
                outermost[joint] = flesh[np.unique((flesh @ DIRECTIONS.T).argmax(axis=0))].astype(np.float32)
        return outermost

    def sole_points(self, motion: Motion, leg: int) -> Array:
        """(frames, points, 3), lowered so that all of a foot's points are level when it stands as it does at rest."""
        joints, rest = self.soles[leg]
        points = motion.positions[:, joints] + rot.rotate(
            motion.rotations[:, joints], rest - self.skeleton.heads[joints]
        )
        points[..., 2] -= rest[:, 2] - rest[:, 2].min()
        return points

    def low_point(self, motion: Motion) -> float:
        """The height that a clip stands at."""
        if not self.soles:
            return float(np.percentile(motion.positions[:, self.members, 2].min(axis=1), 10))
        heights = [self.sole_points(motion, leg)[..., 2].min(axis=1) for leg in range(len(self.soles))]
        return float(np.percentile(np.min(heights, axis=0), 10))

    @cached_property
    def rest_floor(self) -> float:
        resting = [points[:, 2].min() for _, points in self.soles] or self.skeleton.heads[self.members, 2]
        return float(np.min(resting))

    @property
    def rests_on_origin(self) -> bool:
        return abs(self.rest_floor - self.origin_height) < _SOLE * self.leg

    @property
    def sole_thickness(self) -> float:
        """A foot's joints are inside it, this far above the floor."""
        return max(0.0, self.rest_floor - self.origin_height) if self.rests_on_origin else 0.0

    @cached_property
    def floor(self) -> float | None:
        """The height of a standing foot. None for mocap, whose rest pose hangs from its hips."""
        rest, stands = self.rest_floor, self.rests_on_origin
        lows = np.array([self.low_point(example) for example in self.examples])
        # Flying and swimming examples say nothing of the floor.
        grounded = lows[np.abs(lows - rest) < _SOLE * self.leg] if stands else lows
        if len(grounded):
            return float(np.median(grounded)) + self.floor_offset
        return rest + self.floor_offset if stands else None
