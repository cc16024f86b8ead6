"""A character playing a motion, with the measures that several checks share, and what was asked of it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..anatomy.anatomy import LEVEL, UP, Anatomy, Limb, PartKind
from ..anatomy.likeness import body_likeness
from ..direction import Terrain
from ..maths import rotation as rot
from ..maths.arrays import Array
from ..maths.filters import slope, smooth, widen
from ..motion import root_track
from ..motion.mirror import mirrored
from ..motion.root_track import flat
from ..people.capture import cleaned
from ..people.touches import Posed, Surfaces, Touches, read_touches
from ..rig.armature import Rig, Take
from ..rig.skeleton import Motion
from ..settings import Pair, Settings
from . import limits
from .character import Character, local_turns
from .contacts import Contacts, lowest_skin, read_contacts


@dataclass(frozen=True, eq=False)
class Performance:
    character: Character
    motion: Motion  # measured from the stance
    terrain: Terrain | None = None  # the ground, if it is not the character's level floor
    halfway: tuple[Array, Motion] | None = None  # some frames, and the poses half a frame after them
    bones: tuple[Rig, Take] | None = None  # every bone of the rig, with its scale

    def __len__(self) -> int:
        return len(self.motion)

    @property
    def fps(self) -> float:
        return self.motion.fps

    @property
    def anatomy(self) -> Anatomy:
        return self.character.anatomy

    @cached_property
    def _lows(self) -> Array:
        return lowest_skin(self.character, self.motion)

    @cached_property
    def contacts(self) -> Contacts:
        return read_contacts(self.character, self.motion, self._lows)

    @cached_property
    def heading(self) -> Array:
        """(frames,): the turn about the vertical from facing -Y, without the sway of each step."""
        return root_track.heading(self.anatomy, self.motion) + self.anatomy.yaw

    def as_faced(self, vectors: Array) -> Array:
        """World vectors (frames, n, 3) as left, back and up."""
        return vectors @ rot.about_z(self.heading).astype(np.float32)

    @cached_property
    def path(self) -> Array:
        return root_track.centre(self.anatomy, self.motion)

    @cached_property
    def pace(self) -> Array:
        """(frames, 3): the body's level velocity, in leg lengths a second."""
        calm = smooth(self.path, root_track.PATH_SECONDS * self.fps)
        return slope(calm) * LEVEL * self.fps / self.anatomy.leg_length

    @cached_property
    def floor(self) -> float:
        return self.contacts.floor

    def heights(self, points: Array) -> Array:
        """The heights of world points above the floor or the ground under each."""
        under = self.terrain.at(flat(points)) + self.character.floor_offset if self.terrain else self.floor
        return points[..., 2] - np.float32(under)

    def skin(self, joints: Iterable[int]) -> Array:
        """(frames, probes, 3): the points that bound these joints' skin."""
        positions, rotations, probes = self.motion.positions, self.motion.rotations, self.character.outlines
        return np.concatenate([positions[:, j, None] + probes[j] @ rotations[:, j].swapaxes(1, 2) for j in joints], 1)

    @cached_property
    def clearances(self) -> Array:
        """(frames, solid joints): the height of each joint's lowest skin."""
        return np.column_stack([self._clearance(joint) for joint in self.anatomy.solid])

    def clearance_of(self, joints: Sequence[int]) -> Array:
        """(frames,): the height of these joints' lowest skin. It is infinite if they have none."""
        return self.clearances[:, np.isin(self.anatomy.solid, joints)].min(axis=1, initial=np.inf)

    def _clearance(self, joint: int) -> Array:
        if not len(self.character.outlines[joint]):
            return np.full(len(self), np.inf, np.float32)
        if self.terrain is None:
            return self._lows[:, joint] - self.floor
        points, reach = self.skin([joint]), limits.STEP_EDGE * self.anatomy.leg_length
        around = np.array([self.heights(points + reach * way) for way in (*rot.IDENTITY[:2], *-rot.IDENTITY[:2])])
        return np.clip(0, around.min(axis=0), around.max(axis=0)).min(axis=1)

    def sole(self, limb: Limb) -> Array:
        """(frames, points, 3): the skin of its foot or hand, in leg lengths, with heights from the floor."""
        skin = self.skin(self.anatomy.skeleton.subtree(limb.end))
        return (skin * LEVEL + self.heights(skin)[..., None] * UP) / self.anatomy.leg_length

    @cached_property
    def soles(self) -> list[Array]:
        return [self.sole(leg) for leg in self.anatomy.legs]

    @cached_property
    def foot_heights(self) -> Array:
        """(frames, legs), in leg lengths."""
        return np.array([sole[..., 2].min(axis=1) for sole in self.soles]).reshape(-1, len(self)).T

    @cached_property
    def feet_down(self) -> Array:
        """(frames, legs) bool, by height alone: a sliding foot is down too."""
        if self.terrain:
            return self.foot_heights < limits.DOWN
        contacts, legs = self.contacts, len(self.soles)
        heights = self.foot_heights - contacts.treads[:, :legs]
        if self.character.floor is None:  # a capture's floor is never quite level
            return (heights < limits.LOW) & (contacts.heights[:, :legs] < limits.DOWN)
        # Rigs seldom put every foot on exactly one floor.
        return heights < np.minimum(contacts.sole_floors[:legs], 2 * limits.DOWN) + limits.DOWN

    @cached_property
    def trunk(self) -> Array:
        """(frames, 3, 3): the pelvis, the chest and the head."""
        return self.anatomy.trunk_points(self.motion)

    @cached_property
    def statures(self) -> Array:
        """(frames, 3): the heights of `trunk` over what the feet stand on, as shares of its standing heights."""
        stairs = 0 if self.terrain else self.contacts.ground[:, None] * self.anatomy.leg_length
        return (self.heights(self.trunk) - stairs) / self.anatomy.heights

    @cached_property
    def tilts(self) -> Array:
        """(frames,): how far the pelvis has turned from upright, in degrees."""
        return np.degrees(np.arccos(self.motion.rotations[:, self.anatomy.pelvis.joint, 2, 2].clip(-1, 1)))

    @cached_property
    def on_its_feet(self) -> Array:
        """(frames,) bool: not lying, rolling or sitting on the floor."""
        if not self.anatomy.legs:
            return np.ones(len(self), bool)
        # A stout body lies on the floor with its pelvis still fairly high.
        lowest = np.where(self.core_clearances.max(axis=1) < limits.LYING, limits.CROUCHED, limits.STANDING)
        return (self.tilts < limits.FALLEN) & (self.statures[:, 0] > lowest)

    @cached_property
    def falling(self) -> Array:
        """(frames,) bool: off its feet, or just before or after that. Its feet then slip, and its legs may meet."""
        return widen(~self.on_its_feet, round(limits.FALL_SECONDS * self.fps))

    @cached_property
    def core_clearances(self) -> Array:
        """(frames, 2): under the trunk and under the head, in leg lengths."""
        anatomy = self.anatomy
        trunk = [anatomy.hips, *(joint for part in anatomy.all(PartKind.SPINE) for joint in part.joints)]
        trunk += [leg.joints[0] for leg in anatomy.legs]
        skins = [self.clearance_of(joints) for joints in (trunk, anatomy.skeleton.subtree(anatomy.head.joint))]
        return np.minimum(np.column_stack(skins), self.heights(self.trunk[:, ::2])) / anatomy.leg_length

    @cached_property
    def local_turns(self) -> Array:
        return local_turns(self.character, self.motion)

    @cached_property
    def posed(self) -> Posed:
        return Posed(Surfaces(self.anatomy), self.motion)

    @cached_property
    def touches(self) -> Touches:
        return read_touches(self.posed, self.contacts.holds)


@dataclass(frozen=True, eq=False)
class Origin:
    """What a result was made from."""

    given: Performance  # the source, at the result's frame rate
    pairs: tuple[Pair, ...]
    settings: Settings
    directed: tuple[tuple[int, int], ...] = ()  # the first and last frame of each stretch that the animator took over

    @cached_property
    def source(self) -> Performance:
        """`given`, cleaned and mirrored as the settings ask."""
        given = replace(self.given, motion=cleaned(self.given.anatomy, self.given.motion, self.settings))
        return replace(given, motion=mirrored(given.anatomy, given.motion)) if self.settings.mirror else given

    @cached_property
    def undirected(self) -> Array:
        """(frames,) bool: outside the `directed` stretches."""
        marks = np.ones(len(self.given), bool)
        for first, last in self.directed:
            marks[max(first, 0) : max(last + 1, 0)] = False
        return marks

    @cached_property
    def followed(self) -> Array:
        """(frames,) bool: where the result was asked to follow the source. With Keys Only, that is nowhere."""
        return self.undirected & (self.settings.follow >= limits.FOLLOWED and not self.settings.keys_only)

    def is_alike(self, target: Anatomy) -> bool:
        """Whether the two bodies are of one build."""
        return body_likeness(self.given.anatomy, target) > limits.ALIKE

    def limb_pairs(self, target: Anatomy) -> list[tuple[int, int, Pair]]:
        """The source's limb, the target's limb and their last pair, for each limb that is asked to follow."""
        found = []
        for number, limb in enumerate(target.limbs):
            for pair in sorted(self.pairs, key=lambda pair: -pair.target):
                models = [n for n, model in enumerate(self.source.anatomy.limbs) if pair.source in model.joints]
                if models and pair.target in limb.joints[1:] and pair.weight * self.settings.follow >= limits.FOLLOWED:
                    found.append((models[0], number, pair))
                    break
        return found
