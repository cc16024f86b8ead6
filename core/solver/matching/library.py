"""The target's examples, end to end, as rows that can be matched and blended."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...anatomy.anatomy import Anatomy
from ...maths import rotation as rot
from ...maths.arrays import Array
from ...maths.filters import clamp, smoothstep
from ...memo import once
from ...motion.action import read_tone
from ...motion.clip import WALKING_PACE, Clip, Support, split, stillness
from ...motion.contacts import limb_tips
from ...motion.cycles import opening_length
from ...rig.armature import Rig, Take
from ...settings import LoopMode

_OFF_FLOOR = 0.1  # in leg lengths: an example whose feet stay this far from the floor is flying
_FROZEN = 1e-5
_TREMBLE, _PADDED = 0.02, 0.8  # a take is padded if, from 80% on, it moves under 2% of its largest move
_STYLE_JOINTS = 48  # enough to tell poses apart, however many bones the rig has
_JOINTS_AT_ONCE = 64  # to bound the memory that long examples take
_UPRIGHT = (0.6, 0.8)  # of the standing height: below these an example sits or lies
_STYLE_COLUMNS = 10
_OUTLIER = 1.5  # times the median distance between the clips' mean poses and their median


@dataclass(frozen=True, eq=False)
class Library:
    rig: Rig
    anatomy: Anatomy
    takes: tuple[Take, ...]
    clips: tuple[Clip, ...]
    has_examples: bool  # without any, the rest pose stands in for them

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
        times = np.where(cyclic, times % lengths, clamp(times, 0, lengths - 1))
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

    def rotations(self, joints: Iterable[int]) -> Array:
        chosen = list(joints)
        return self.collect(lambda take, clip: clip.rotations(clip.motion.rotations[:, chosen]))

    def usual(self, rows: Array, weights: Array | None = None) -> Array:
        """The weighted mean of the clips' means.

        By default the typical clips count equally, and the others not at all.
        """
        weights = self._typical if weights is None else weights
        means = np.add.reduceat(rows, self.starts) / self.lengths.reshape(-1, *(1,) * (rows.ndim - 1))
        return np.tensordot(weights / weights.sum(), means, 1).astype(np.float32)

    def usual_rotations(self, rows: Array, weights: Array | None = None) -> Array:
        return rot.average(self.usual(rows, weights)[None])

    @cached_property
    def paces(self) -> Array:
        return np.array([usual_pace(clip.support.velocity, self.anatomy.leg_length) for clip in self.clips])

    def similar_clip_weights(self, gait: int | None, moving: float, flies: bool) -> Array:
        """(clips,): weights for the examples that do what the source does.

        `moving` is the share of its time spent stepping.
        """
        fitting = self.grounded[self.starts] != flies
        stays_up = np.minimum.reduceat(self.upright, self.starts) > 0.5
        for wish in (stays_up, self.paces == 0, self._typical | flies):
            fitting = fitting & wish if (fitting & wish).any() else fitting if fitting.any() else wish
        weights = fitting / fitting.sum() if fitting.any() else self._typical / self._typical.sum()
        if gait is not None and not flies:
            weights = weights * (1 - moving) + moving * (np.arange(len(weights)) == gait)
        return weights

    @cached_property
    def _typical(self) -> Array:
        """(clips,) bool: those whose mean pose is near the others'. A sit or a fall is not."""
        means = np.add.reduceat(self.pose_components, self.starts) / self.lengths[:, None]
        apart = rot.length(means - np.median(means, axis=0))
        return apart <= _OUTLIER * np.median(apart) + 1e-6

    @cached_property
    def _outline(self) -> Array:
        joints = np.array(self.anatomy.primary)
        return self.points(joints[:: 1 + len(joints) // (3 * _STYLE_JOINTS)]) / self.anatomy.size

    @cached_property
    def pose_components(self) -> Array:
        """(rows, columns): the principal components of the whole body's pose."""
        points = (self._outline - self._outline.mean(axis=0)).reshape(len(self._outline), -1)
        _, axes = np.linalg.eigh(points.T @ points)
        return points @ axes[:, -_STYLE_COLUMNS:]

    @cached_property
    def tips(self) -> Array:
        """(rows, limbs, 3), in the ground frame."""
        return self.collect(lambda take, clip: clip.points(limb_tips(self.anatomy, clip.motion)))

    @cached_property
    def support(self) -> Support:
        parts = (vars(clip.support).values() for clip in self.clips)
        return Support(*map(np.concatenate, zip(*parts, strict=True)))

    @cached_property
    def _on_floor(self) -> list[bool]:
        """By clip: whether it is on the floor. The example nearest the stance's floor, or Z = 0, defines that."""
        lows = [clip.floor if clip.grounded else np.inf for clip in self.clips]
        floor = min(lows, key=lambda low: min(abs(low - self.anatomy.floor), abs(low)))
        return [bool(np.isfinite(low) and abs(low - floor) < _OFF_FLOOR * self.anatomy.leg_length) for low in lows]

    @cached_property
    def grounded(self) -> Array:
        """(rows,) bool. An example that is keyed into the floor, as a slide may be, does not fly."""
        is_sunk = [clip.grounded and clip.floor < self.floor for clip in self.clips]
        return np.repeat(np.logical_or(self._on_floor, is_sunk), self.lengths)

    @cached_property
    def floor(self) -> float:
        floors = [clip.floor for clip, down in zip(self.clips, self._on_floor, strict=True) if down]
        return float(np.median(floors)) if floors and self.has_examples else self.anatomy.floor

    @cached_property
    def sole_floors(self) -> Array:
        """(limbs,): each sole's height above the floor when down.

        It is 0 with a mesh, and otherwise from the examples.
        """
        floors = [clip.sole_floors for clip, down in zip(self.clips, self._on_floor, strict=True) if down]
        if self.anatomy.skin or not (floors and self.has_examples):
            return np.zeros(len(self.anatomy.limbs), np.float32)
        return (np.median(floors, axis=0) - self.floor).astype(np.float32)

    @cached_property
    def posture(self) -> Array:
        """(rows, 4): pelvis, chest and head as shares of their standing heights, and how far it has toppled."""
        anatomy = self.anatomy
        heights = self.collect(lambda take, clip: anatomy.trunk_points(clip.motion)[: len(clip), :, 2]) - self.floor
        toppled = toppling(anatomy, self.rotations([anatomy.pelvis.joint])[:, 0])
        posture = np.column_stack([heights / anatomy.heights, toppled])
        return np.where(self.grounded[:, None] & bool(anatomy.legs), posture, (1, 1, 1, 0)).astype(np.float32)

    @cached_property
    def upright(self) -> Array:
        """(rows,): 1 where the example is on its feet, and 0 where it sits or lies."""
        raised = smoothstep((self.posture[:, 0] - _UPRIGHT[0]) / (_UPRIGHT[1] - _UPRIGHT[0]))
        return raised * (1 - smoothstep(3 * self.posture[:, 3] - 1))

    @cached_property
    def stationary(self) -> Array:
        """The indices of the clips that do not travel."""
        return np.flatnonzero(self.paces == 0)

    @cached_property
    def accelerations(self) -> Array:
        """(rows,): the largest acceleration of any joint, in body sizes a second squared."""
        fps = np.repeat([clip.fps for clip in self.clips], self.lengths)
        rows = np.arange(len(fps))
        clips = np.repeat(np.arange(len(self.clips)), self.lengths)
        before, after = (self.locate(clips, rows - self.starts[clips] + side)[0] for side in (-1, 1))
        change = rot.length(self._outline[before] + self._outline[after] - 2 * self._outline).max(axis=1)
        return change * fps**2 * ((before != rows) & (after != rows))

    @cached_property
    def stands(self) -> Array:
        """(rows,): 1 where the example stands upright on the floor and does not travel."""
        is_still = stillness(self.support.velocity, self.anatomy.leg_length)
        return (self.grounded * self.upright * is_still).astype(np.float32)

    @cached_property
    def tone(self) -> Array:
        """(rows,): as `Action.tone`."""
        postures = np.split(self.posture[:, :3], self.starts[1:])
        return np.concatenate([read_tone(self.anatomy, *pair) for pair in zip(self.clips, postures, strict=True)])

    def _moment(self, row: int) -> tuple[int, float]:
        clip = int(np.searchsorted(self.starts, row, "right") - 1)
        return clip, float(row - self.starts[clip])

    @cached_property
    def stillest(self) -> tuple[int, float]:
        """The example and the frame nearest to the mean standing pose."""
        return self._moment(
            int(np.argmin(rot.length(self.pose_components - self.standing(self.pose_components)) - self.stands))
        )

    @cached_property
    def standing_bones(self) -> Array:
        """(joints, 3): each bone's vector in the mean standing pose, in the ground frame."""
        skeleton = self.anatomy.skeleton
        groups = np.array_split(np.arange(len(skeleton)), 1 + len(skeleton) // _JOINTS_AT_ONCE)
        rotations = rot.average(np.concatenate([self.standing(self.rotations(joints)) for joints in groups])[None])
        return rot.rotate(rotations, skeleton.tails - skeleton.heads).astype(np.float32)

    @cached_property
    def slackest(self) -> tuple[int, float]:
        """The last moment at which an example lies slack or, if none does, the `stillest`."""
        slack = np.flatnonzero(self.tone < self.tone.min() + 0.01)
        return self._moment(int(slack[-1])) if self.tone.min() < 0.5 else self.stillest

    def standing(self, rows: Array) -> Array:
        """The mean of `rows` over the frames that stand on all feet, or else `usual`."""
        on_all_feet = self.support.touches[:, : len(self.anatomy.legs)].all(axis=1)
        weights = self.stands * on_all_feet * np.repeat(self._typical / self.lengths, self.lengths)
        return np.tensordot(weights / weights.sum(), rows, 1).astype(np.float32) if weights.any() else self.usual(rows)


def toppling(anatomy: Anatomy, tilts: Array) -> Array:
    """(frames,): 1 for a trunk that lies on its side or its back."""
    ups = tilts[:, 2]
    return np.maximum(np.abs(ups @ anatomy.left), smoothstep(2 * (ups @ anatomy.forward - ups[:, 2])))


def usual_pace(velocity: Array, leg_length: float) -> float:
    """The speed while moving, in leg lengths a second."""
    speeds = np.abs(velocity) / leg_length
    return float(np.median(speeds[speeds > WALKING_PACE])) if (speeds > WALKING_PACE).any() else 0.0


def _moving_part(rig: Rig, take: Take) -> slice:
    """The take's frames without an opening T-pose, or the frozen end that an FBX take gets from a longer timeline."""
    start, channels = opening_length(rig.bones, take.bones), take.channels
    parts = channels.rotations, channels.scales, channels.properties, take.bones.positions / rig.skeleton.size
    gaps = np.max(
        [np.abs(part - part[-1]).reshape(len(part), -1, order="A").max(axis=1, initial=0) for part in parts], axis=0
    )
    # Baked IK jitters in a frozen end. A cycle that eases into its last pose is as still, but only briefly.
    trembles = gaps[int(_PADDED * len(gaps)) :].max() < _TREMBLE * gaps.max()
    moving = np.flatnonzero(gaps[start:] > max(_FROZEN, _TREMBLE * gaps.max() * trembles))
    return slice(start, start + int(moving[-1]) + 2 if len(moving) else None)


@once
def _as_example(take: Take, rig: Rig, anatomy: Anatomy, loop: LoopMode) -> tuple[Take, Clip]:
    take = take.cut(_moving_part(rig, take))
    return take, split(anatomy, anatomy.measure(take.joints(rig)), LoopMode.ROUGH if loop == LoopMode.AUTO else loop)


def build_library(
    rig: Rig, anatomy: Anatomy, takes: Sequence[Take], loops: Sequence[LoopMode], has_examples: bool = True
) -> Library:
    examples = [_as_example(take, rig, anatomy, loop) for take, loop in zip(takes, loops, strict=True)]
    return Library(rig, anatomy, tuple(take for take, _ in examples), tuple(clip for _, clip in examples), has_examples)
