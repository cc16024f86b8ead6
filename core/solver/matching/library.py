"""The target's examples, end to end, as rows that can be matched and blended."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...maths import rotation as rot
from ...maths.arrays import Array
from ...motion import gait
from ...motion.clip import WALKING_PACE, Character, Clip, split, stillness
from ...rig.armature import Rig, Take

_OFF_FLOOR = 0.1  # in leg lengths: an example whose feet stay this far from the floor is flying
_FROZEN = 1e-5
_STYLE_JOINTS = 48  # enough to tell poses apart, however many bones the rig has
_CROUCH = 0.08  # in leg lengths
_STYLE_COLUMNS = 10


@dataclass(frozen=True, eq=False)
class Library:
    rig: Rig
    character: Character
    takes: tuple[Take, ...]
    clips: tuple[Clip, ...]
    is_rest_pose: bool  # there are no examples, and the rest pose stands in for them

    @cached_property
    def lengths(self) -> Array:
        return np.array([len(clip) for clip in self.clips])

    @cached_property
    def starts(self) -> Array:
        return np.cumsum(self.lengths) - self.lengths

    @cached_property
    def periods(self) -> Array:
        return np.array([clip.period for clip in self.clips])

    def locate(self, clips: Array, times: Array) -> tuple[Array, Array, Array]:
        """The two rows around each fractional frame of a clip, and the share of the second."""
        lengths, cyclic = self.lengths[clips], self.periods[clips] > 0
        times = np.where(cyclic, times % lengths, np.clip(times, 0, lengths - 1))
        before = np.minimum(times.astype(int), lengths - 1)
        after = np.where(before + 1 < lengths, before + 1, np.where(cyclic, 0, before))
        return self.starts[clips] + before, self.starts[clips] + after, (times - before).astype(np.float32)

    def sample(self, rows: Array, clips: Array, times: Array) -> Array:
        before, after, shares = self.locate(clips, times)
        return rows[before] + shares[:, None] * (rows[after] - rows[before])

    def collect(self, rows_of: Callable[[Take, Clip], Array]) -> Array:
        return np.concatenate([rows_of(take, clip) for take, clip in zip(self.takes, self.clips, strict=True)])

    def points(self, joints: Iterable[int]) -> Array:
        """(rows, joints, 3), in the ground frame."""
        chosen = list(joints)
        return self.collect(lambda take, clip: clip.points(clip.motion.positions[:, chosen]))

    def turns(self, joints: Iterable[int]) -> Array:
        chosen = list(joints)
        return self.collect(lambda take, clip: clip.turns(clip.motion.rotations[:, chosen]))

    def usual(self, rows: Array, weights: Array | None = None) -> Array:
        """The mean of the clips' means. Without `weights` each clip counts once, and an odd one out does not count."""
        weights = self._ordinary if weights is None else weights
        means = np.add.reduceat(rows, self.starts) / self.lengths.reshape(-1, *(1,) * (rows.ndim - 1))
        return np.tensordot(weights / weights.sum(), means, 1).astype(np.float32)

    def usual_turns(self, rows: Array, weights: Array | None = None) -> Array:
        return rot.average(self.usual(rows, weights)[None])

    @cached_property
    def paces(self) -> Array:
        return np.array([usual_pace(clip.velocity, self.character.unit) for clip in self.clips])

    def doing_the_same(self, gait: int | None, moving: float, flies: bool, upright: bool) -> Array:
        """(clips,): weights for the examples that do what a source does. It is `moving` for that share of its time.

        `upright` leaves out those that crouch, for a source that brings its own posture.
        """
        fitting = np.array(self._on_floor) != flies
        for wish in (self.paces == 0, self._tall | (flies or not upright), self._ordinary):
            fitting = fitting & wish if (fitting & wish).any() else fitting if fitting.any() else wish
        weights = fitting / fitting.sum() if fitting.any() else self._ordinary / self._ordinary.sum()
        if gait is not None and not flies:
            weights = weights * (1 - moving) + moving * (np.arange(len(weights)) == gait)
        return weights

    @cached_property
    def _tall(self) -> Array:
        """The clips that do not crouch. Most of a fighter's do, but its stance is its idle's."""
        character, stays = self.character, np.array(self._on_floor) & (self.paces == 0)
        heights = np.array([clip.motion.positions[:, character.anatomy.body, 2].mean() for clip in self.clips])
        tallest = min(heights[stays].max(initial=-np.inf), character.skeleton.heads[character.anatomy.body, 2])
        return heights > tallest - _CROUCH * character.unit

    @cached_property
    def _ordinary(self) -> Array:
        """The clips whose mean pose is like the others'. A sit or a fall is not."""
        means = np.add.reduceat(self.style, self.starts) / self.lengths[:, None]
        apart = rot.length(means - np.median(means, axis=0))
        return apart <= 1.5 * np.median(apart) + 1e-6

    @cached_property
    def _outline(self) -> Array:
        count = len(self.character.skeleton)
        joints = np.linspace(0, count - 1, min(count, _STYLE_JOINTS)).astype(int)
        return self.points(joints) / self.character.skeleton.size

    @cached_property
    def style(self) -> Array:
        """(rows, columns): the whole body's pose, in few numbers."""
        points = (self._outline - self._outline.mean(axis=0)).reshape(len(self._outline), -1)
        _, axes = np.linalg.eigh(points.T @ points)
        return points @ axes[:, -_STYLE_COLUMNS:]

    @cached_property
    def feet(self) -> Array:
        """(rows, legs, 3)"""
        skeleton, legs = self.character.skeleton, self.character.anatomy.legs
        return self.collect(lambda take, clip: clip.points(gait.foot_positions(skeleton, clip.motion, legs)))

    @cached_property
    def _on_floor(self) -> list[bool]:
        """The floor is where the examples stand that come nearest to standing where the rest pose does."""
        character = self.character
        lows = [clip.floors.min() if clip.grounded else np.inf for clip in self.clips]
        if not np.isfinite(min(lows)):
            return [False] * len(lows)
        floor = min(lows, key=lambda low: min(abs(low - character.rest_feet[:, 2].min()), abs(low - character.level)))
        return [bool(abs(low - floor) < _OFF_FLOOR * character.unit) for low in lows]

    @cached_property
    def grounded(self) -> Array:
        """(rows,) bool"""
        return np.repeat(self._on_floor, self.lengths)

    @cached_property
    def floors(self) -> Array:
        """(legs,): each foot's height when it is down."""
        floors = [clip.floors for clip, down in zip(self.clips, self._on_floor, strict=True) if down]
        return np.median(floors, axis=0).astype(np.float32) if floors else self.character.rest_feet[:, 2]

    @cached_property
    def contacts(self) -> Array:
        return np.concatenate([clip.touches for clip in self.clips]) & self.grounded[:, None]

    @cached_property
    def velocity(self) -> Array:
        return np.concatenate([clip.velocity for clip in self.clips])

    @cached_property
    def air(self) -> Array:
        return np.concatenate([clip.air for clip in self.clips])

    @cached_property
    def calm(self) -> Array:
        """The clips that go nowhere."""
        return np.flatnonzero(self.paces == 0)

    @cached_property
    def jolts(self) -> Array:
        """(rows,): the sharpest joint's acceleration, in body sizes a second squared."""
        fps = np.repeat([clip.fps for clip in self.clips], self.lengths)
        rows = np.arange(len(fps))
        clips = np.repeat(np.arange(len(self.clips)), self.lengths)
        before, after = (self.locate(clips, rows - self.starts[clips] + side)[0] for side in (-1, 1))
        change = rot.length(self._outline[before] + self._outline[after] - 2 * self._outline).max(axis=1)
        return change * fps**2 * ((before != rows) & (after != rows))

    @cached_property
    def stands(self) -> Array:
        """(rows,): 1 where the example is not stepping by itself."""
        return (self.grounded * stillness(self.velocity, self.character.unit)).astype(np.float32)

    def standing(self, rows: Array) -> Array:
        """The value while standing, or the neutral one if no example stands."""
        weights = self.stands * self.contacts.all(axis=1) * np.repeat(self._ordinary / self.lengths, self.lengths)
        return np.tensordot(weights / weights.sum(), rows, 1).astype(np.float32) if weights.any() else self.usual(rows)


def usual_pace(velocity: Array, unit: float) -> float:
    """The speed while moving, in leg lengths a second."""
    speeds = np.abs(velocity) / unit
    return float(np.median(speeds[speeds > WALKING_PACE])) if (speeds > WALKING_PACE).any() else 0.0


def _moving_part(rig: Rig, take: Take) -> slice:
    """Without an opening T-pose, and without the frozen end that an FBX take gets from a longer timeline."""
    start, last = gait.opening_length(rig.bones, take.bones), take.cut(slice(-1, None)).channels
    if np.abs(take.channels.rotations[-2] - last.rotations).max() > _FROZEN:
        return slice(start, None)
    parts = zip(vars(take.channels).values(), vars(last).values(), strict=True)
    differs = np.any([(np.abs(part - end) > _FROZEN).reshape(len(part), -1).any(axis=1) for part, end in parts], axis=0)
    differs |= (np.abs(take.bones.positions - take.bones.positions[-1]) > _FROZEN * rig.skeleton.size).any(axis=(1, 2))
    return slice(start, int(np.flatnonzero(differs)[-1]) + 2 if differs[start:].any() else None)


def build_library(
    rig: Rig, character: Character, takes: Sequence[Take], loops: Sequence[str], is_rest_pose: bool = False
) -> Library:
    takes = [take.cut(_moving_part(rig, take)) for take in takes]
    loops = ["ROUGH" if loop == "AUTO" else loop for loop in loops]
    clips = [split(character, take.joints(rig), loop) for take, loop in zip(takes, loops, strict=True)]
    return Library(rig, character, tuple(takes), tuple(clips), is_rest_pose)
