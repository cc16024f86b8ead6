"""Damped least squares for several chains and many frames at once.

Inside, arrays are shaped `[3, 3, joints, chains, frames]`: numpy is several times faster along a long last axis.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...maths import rotation as rot
from ...maths.arrays import Array
from ...maths.filters import saturate
from .freedom import FIXED, Freedom
from .pose import GROUND, Pose

_HEAD_START = 0.8
_ITERATIONS = 5  # always as many, so that neighbouring frames get the same treatment
_LONGEST_STEP = 0.6  # radians
_BRAKING = 0.2  # radians before a bound at which a joint starts to leave the work to the others


@dataclass(frozen=True, eq=False)
class Chain:
    places: tuple[int, ...]  # the joints that turn
    end: int  # the place that ends the chain: a child of the last, or the last itself
    reach: Array  # (3,): from `end` to the tip, at rest
    freedoms: tuple[Freedom, ...]
    easy: float  # the span that it reaches without strain
    longest: float
    damping: float  # in chain lengths


def _product(a: Array, b: Array) -> Array:
    return np.einsum("ij...,jk...->ik...", a, b)


def _apply(a: Array, v: Array) -> Array:
    return np.einsum("ij...,j...->i...", a, v)


def _cross(a: Array, b: Array) -> Array:
    return np.stack([a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]])


def _turn(vectors: Array) -> Array:
    """A rotation close to the vector's, with no sines to compute."""
    half = vectors * np.float32(0.5)
    square = np.einsum("i...,i...->...", half, half)
    half = half * (1 + square / 3)
    square = np.einsum("i...,i...->...", half, half)
    scaled = half * (2 / (1 + square))
    out = scaled[:, None] * half[None]
    diagonal = (1 - square) / (1 + square)
    for i, j, k in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
        out[i, i] += diagonal
        out[k, j] += scaled[i]
        out[j, k] -= scaled[i]
    return out


def _stepped(angles: Array, departures: Array, moved: Array) -> tuple[Array, Array]:
    return moved, _product(departures, _turn(moved - angles))


def _solve(matrices: Array, vectors: Array) -> Array:
    adjugate = _cross(matrices[:, [1, 2, 0]], matrices[:, [2, 0, 1]])
    return _apply(adjugate, vectors) / np.einsum("i...,i...->...", adjugate[:, 0], matrices[:, 0])


class Chains:
    """Chains that do not hang from one another, padded to one length."""

    def __init__(self, chains: Sequence[Chain]) -> None:
        depth = max(len(chain.places) for chain in chains)
        padded = [[FIXED] * (depth - len(chain.places)) + list(chain.freedoms) for chain in chains]
        self.places = np.array([[GROUND] * (depth - len(chain.places)) + list(chain.places) for chain in chains])
        self.bases = np.array([chain.places[0] for chain in chains])
        self.ends = np.array([chain.end for chain in chains])
        self.reaches = np.array([chain.reach for chain in chains], np.float32)
        self.easy = np.array([chain.easy for chain in chains], np.float32)
        self.longest = np.array([chain.longest for chain in chains], np.float32)
        self._damping = np.square(np.array([chain.damping for chain in chains], np.float32))[:, None]
        neutral, self._axes, give, low, high, folds = (
            np.array([[getattr(freedom, name) for freedom in row] for row in padded], np.float32)
            for name in ("neutral", "axes", "give", "low", "high", "folds")
        )
        self._is_habit = np.array([[freedom.is_habit for freedom in row] for row in padded]).T[..., None]
        self._neutral_axes = neutral @ self._axes
        above = np.concatenate([np.broadcast_to(rot.IDENTITY, self._axes[:, :1].shape), self._axes[:, :-1]], axis=1)
        self._start = rot.inverse(above) @ self._neutral_axes
        self._give, self._low, self._high = (np.ascontiguousarray(v.T)[..., None] for v in (give**2, low, high))

        # A hinge that runs into its bound spoils the others' aim, so a limb's last step is left to its hip or shoulder.
        is_base = np.cumsum(np.abs(folds).any(axis=2), axis=1) == 0
        is_limb = np.abs(folds).any(axis=(1, 2))[:, None]
        self._last_give = self._give * np.where(is_base | ~is_limb, 1, 0.0005).T[..., None].astype(np.float32)
        folds *= give / np.maximum((give * np.abs(folds)).max(axis=(1, 2), keepdims=True), 1e-9)
        self._folds = np.ascontiguousarray(folds.T)[..., None]

    def tips(self, pose: Pose) -> Array:
        return pose.ends(self.ends, self.reaches)

    def reach(self, pose: Pose, goals: Array, trust: Array) -> None:
        """Turn the chains' joints so that their tips come to `goals` (frames, chains, 3). The pose needs an update.

        `trust` (chains,) is how far a joint that starts outside its habits may stay there.
        """
        bases, last = pose.points[:, self.bases], self.places[:, -1]
        tips, spans = self.tips(pose), goals - bases
        now, far = rot.length(tips - bases), rot.length(spans)
        eased = saturate(far, np.maximum(self.easy, now), np.maximum(self.longest, now))
        spans *= (eased / np.maximum(far, 1e-12))[..., None]
        spans = rot.unrotate(pose.turns[:, pose.puppet.parents[self.bases]], spans)
        offsets = pose.offsets[:, self.places] * (self.places != self.bases[:, None])[..., None]
        hand = rot.unrotate(pose.turns[:, last], tips - pose.points[:, last])
        bones = rot.unrotate(self._axes, np.concatenate([offsets[:, :, 1:], hand[:, :, None]], axis=2))
        departures = rot.compose(rot.inverse(self._neutral_axes), pose.local[:, self.places], self._axes)
        sizes = self.longest[:, None]
        # A straight limb has no gradient toward bending, so its hinges start from where two equal bones would be.
        whole = rot.length(bones).sum(axis=2)
        bend_now, bend_then = (2 * np.arccos(np.minimum(span / np.maximum(whole, 1e-12), 1)) for span in (now, eased))
        angles = np.ascontiguousarray(rot.to_vector(departures).T)
        slack = self._is_habit * trust.astype(np.float32)[:, None]
        low = self._low + slack * np.minimum(angles - self._low, 0)
        high = self._high + slack * np.maximum(angles - self._high, 0)
        # A hinge that is bent the wrong way starts straight, so that bend is no part of the way there.
        wrong = np.maximum(np.sign(self._folds) * (np.clip(angles, low, high) - angles), 0).sum(axis=(0, 1))
        departures = self._iterate(
            low,
            high,
            self._folds * (_HEAD_START * (bend_then.T - np.maximum(bend_now.T - wrong, 0))),
            np.ascontiguousarray(departures.transpose(3, 4, 2, 1, 0)),
            angles,
            np.ascontiguousarray(bones.T) / sizes,
            np.ascontiguousarray(spans.T) / sizes,
        )
        local = rot.compose(self._neutral_axes, departures.transpose(4, 3, 2, 0, 1), rot.inverse(self._axes))
        real = self.places != GROUND
        pose.local[:, self.places[real]] = local[:, real]

    def _iterate(
        self, low: Array, high: Array, steps: Array, departures: Array, angles: Array, bones: Array, goals: Array
    ) -> Array:
        start = np.ascontiguousarray(self._start.transpose(2, 3, 1, 0))[..., None]
        far = np.sqrt(np.einsum("i...,i...->...", goals, goals))
        ways = goals / (far + np.float32(1e-9))
        held = np.clip(angles, low, high)
        if (outside := (held != angles).any(axis=0)).any():
            departures[:, :, outside] = rot.from_vector(held[:, outside].T).transpose(1, 2, 0)
        angles = held
        for iteration in range(_ITERATIONS):
            angles, departures = _stepped(angles, departures, np.clip(angles + steps, low, high))
            frames = _product(start, departures)
            for joint in range(1, frames.shape[2]):
                frames[:, :, joint] = _product(frames[:, :, joint - 1], frames[:, :, joint])
            levers = _apply(frames, bones)
            for joint in range(frames.shape[2] - 2, -1, -1):
                levers[:, joint] += levers[:, joint + 1]
            # Measured along the arc, not the chord, or a long swing would also straighten the limb.
            span = np.sqrt(np.einsum("i...,i...->...", levers[:, 0], levers[:, 0])) + np.float32(1e-9)
            along = levers[:, 0] / span
            misses = (ways - along * np.einsum("i...,i...->...", along, ways)) * span + along * (far - span)
            effects = _cross(frames, levers[:, None])  # how the tip moves for a turn about each axis
            pulls = np.einsum("iaj...,i...->aj...", effects, misses)
            room = np.where(pulls > 0, high - angles, angles - low)
            give = self._give if iteration < _ITERATIONS - 1 else self._last_give
            weighted = effects * (give * np.clip(room / np.float32(_BRAKING), 0.02, 1))
            normal = np.einsum("iaj...,kaj...->ik...", weighted, effects)
            damping = self._damping + np.float32(0.03) * np.einsum("i...,i...->...", misses, misses)
            for axis in range(3):
                normal[axis, axis] += damping
            steps = np.einsum("iaj...,i...->aj...", weighted, _solve(normal, misses))
            steps /= np.sqrt(1 + np.square(steps).sum(axis=0).max(axis=0) / np.float32(_LONGEST_STEP**2))
        return _stepped(angles, departures, np.clip(angles + steps, low, high))[1]
