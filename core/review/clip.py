"""A motion under review, with the measures that several checks share."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..maths import rotation as rot
from ..maths.arrays import Array
from ..maths.filters import slope, smooth
from ..motion import root_track
from ..rig.skeleton import Motion
from ..settings import Pair, Settings
from .character import Character

_DOWN = 0.025  # in leg lengths: a walker's swinging foot clears the floor by more
_UNEVEN = 0.12  # in leg lengths: how far from the floor a foot's own low point may be
_FLOOR_SECONDS = 1.2  # a stride, in which each foot comes down
_FLOOR_PERCENTILE = 20  # less than a runner's stance, and more than a toe's dip
_STANDING = 0.5  # of the hips' height at rest: lower, the feet carry no weight
_UPRIGHT = 0.3  # the cosine of the hips' tilt


@dataclass(frozen=True, eq=False)
class Clip:
    character: Character
    motion: Motion

    def __len__(self) -> int:
        return len(self.motion)

    @property
    def fps(self) -> float:
        return self.motion.fps

    @cached_property
    def heading(self) -> Array:
        """(frames,): the turn about the vertical from facing -Y, without the sway of each step."""
        anatomy = self.character.anatomy
        return root_track.heading(anatomy, self.motion) + anatomy.yaw

    def as_faced(self, vectors: Array) -> Array:
        """World vectors (frames, n, 3) as left, back and up."""
        return vectors @ rot.about_z(self.heading).astype(np.float32)

    @cached_property
    def path(self) -> Array:
        return root_track.centre(self.character.anatomy, self.motion)

    @cached_property
    def travels(self) -> bool:
        return root_track.travels(self.path, self.character.leg)

    @cached_property
    def pace(self) -> Array:
        """(frames, 3): the body's level velocity, in leg lengths a second."""
        calm = smooth(self.path, root_track.PATH_SECONDS * self.fps)
        return slope(calm) * np.array([1, 1, 0], np.float32) * self.fps / self.character.leg

    @cached_property
    def floor(self) -> float:
        floor = self.character.floor
        return self.character.low_point(self.motion) if floor is None else floor

    @cached_property
    def soles(self) -> list[Array]:
        """For each leg (frames, points, 3), in leg lengths, with the floor at zero."""
        character, floor = self.character, np.array([0, 0, self.floor], np.float32)
        return [
            (character.sole_points(self.motion, leg) - floor) / character.leg for leg in range(len(character.soles))
        ]

    @cached_property
    def foot_heights(self) -> Array:
        """(frames, legs), in leg lengths."""
        return np.array([sole[..., 2].min(axis=1) for sole in self.soles]).reshape(-1, len(self)).T

    @cached_property
    def feet_down(self) -> Array:
        """(frames, legs) bool, by height alone: a sliding foot is down too."""
        if not self.soles:
            return np.zeros((len(self), 0), bool)
        heights = self.foot_heights
        if self.character.skin is not None or self.character.examples:
            # Rigs seldom put every foot on exactly one floor.
            return heights < np.percentile(heights, 10, axis=0).clip(-4 * _DOWN, 2 * _DOWN) + _DOWN
        # A bare skeleton is most often a capture, whose floor is never quite level.
        width = min(len(self), max(2, round(_FLOOR_SECONDS * self.fps)))
        lows = np.percentile(sliding_window_view(heights, width, axis=0), _FLOOR_PERCENTILE, axis=-1)
        lows = lows[np.clip(np.arange(len(self)) - width // 2, 0, len(lows) - 1)]
        return heights < np.minimum(lows, lows.min(axis=1, keepdims=True) + 2 * _DOWN).clip(-_UNEVEN, _UNEVEN) + _DOWN

    @cached_property
    def on_its_feet(self) -> Array:
        """(frames,) bool: not lying, rolling or sitting on the floor."""
        character = self.character
        if not character.soles:
            return np.ones(len(self), bool)
        hips = [leg.joints[0] for leg in character.anatomy.legs]
        at_rest = character.skeleton.heads[hips, 2].mean() - character.rest_floor
        upright = self.motion.rotations[:, character.anatomy.hips, 2, 2] > _UPRIGHT
        return upright & (self.motion.positions[:, hips, 2].mean(axis=1) - self.floor > _STANDING * at_rest)

    @cached_property
    def local_turns(self) -> Array:
        return local_turns(self.character, self.motion)


def local_turns(character: Character, motion: Motion) -> Array:
    """(frames, members, 3, 3): each joint's turn from rest against its parent's, and the hips' against the world."""
    members = character.members
    turns = rot.compose(
        rot.inverse(motion.rotations[:, character.skeleton.parents[members]]), motion.rotations[:, members]
    )
    turns[:, 0] = motion.rotations[:, members[0]]
    return turns


@dataclass(frozen=True, eq=False)
class Origin:
    """What a result was made from."""

    source: Clip  # at the result's frame rate
    pairs: tuple[Pair, ...]
    settings: Settings
