"""The ground frame: where a character is and which way it has turned. All solving happens inside it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..anatomy.anatomy import Anatomy
from ..maths import rotation as rot
from ..maths.arrays import Array
from ..maths.filters import extend, smooth, smoothstep
from ..rig.skeleton import Motion

PATH_SECONDS = 0.25  # long enough to leave the sway of each step to the hips
DRIFT = np.radians(8)  # a cycle that turns less than this is meant to go straight
_TRAVELS = 0.6  # in leg lengths: a clip that moves less is in place
_HIP_SWAY = np.radians(15)  # heading that smoothing removes is hip sway up to this angle, and a spin beyond it
_SPIN = np.radians(50)  # a turn within one second starts to count as a spin at twice this, and fully at three times
_SPIN_SECONDS = 0.06
_TWIST = np.radians(35)  # a body on the spot that turns less than this is twisting, and its root stays
_BRIEF_CYCLE_SECONDS = 2.5  # a straight cycle up to this long travels at one speed, as game engines like


def flat(points: Array) -> Array:
    """Points (..., 3) as complex numbers x + iy on the floor, where a rotation is a product."""
    return points[..., :2].astype(np.float64, order="C").view(np.complex128)[..., 0]


def raised(floor_points: Array, heights: Array | float) -> Array:
    """The inverse of `flat`: points (..., 3) from complex floor points and heights."""
    out = np.empty((*floor_points.shape, 3), np.float32)
    out[..., 0], out[..., 1], out[..., 2] = floor_points.real, floor_points.imag, heights
    return out


@dataclass(frozen=True, eq=False)
class Track:
    """The ground frame's heading and place in the world, by frame."""

    heading: Array  # (frames,), radians turned from the stance
    path: Array  # (frames,) complex
    period: int = 0  # a cycle has `period + 1` values, and goes on lap after lap

    def at(self, frames: Array | slice) -> Track:
        if not self.period:
            return Track(self.heading[frames], self.path[frames])
        laps, within = np.divmod(np.r_[frames], self.period)
        turn, lap = self.heading[-1] - self.heading[0], self.path[-1] - self.path[0]
        spin, closing = np.exp(1j * turn * laps), 1 - np.exp(1j * turn)
        starts = self.path[0] + lap * (laps if abs(closing) < 1e-6 else (1 - spin) / closing)
        return Track(self.heading[within] + turn * laps, starts + spin * (self.path[within] - self.path[0]))

    def _shaped(self, like: Array) -> tuple[Array, Array]:
        shape = (-1,) + (1,) * (like.ndim - 1)
        return np.exp(1j * self.heading).reshape(shape), self.path.reshape(shape)

    def to_world(self, floor_points: Array) -> Array:
        turn, path = self._shaped(floor_points)
        return floor_points * turn + path

    def to_local(self, floor_points: Array) -> Array:
        turn, path = self._shaped(floor_points)
        return (floor_points - path) * turn.conj()

    def local_points(self, points: Array) -> Array:
        return raised(self.to_local(flat(points)), points[..., 2])

    def local_rotations(self, rotations: Array) -> Array:
        return rot.compose(rot.about_z(-self.heading)[:, None], rotations)


def travels(path: Array, leg_length: float) -> bool:
    return bool(np.ptp(path[:, :2], axis=0).max() > _TRAVELS * leg_length)


def centre(anatomy: Anatomy, motion: Motion) -> Array:
    """(frames, 3): the pelvis, or the middle of a body with no limbs."""
    if anatomy.limbs:
        return anatomy.pelvis.at(motion)
    stray = anatomy.pelvis.at(anatomy.standing)[0] - anatomy.skeleton.heads[anatomy.primary].mean(axis=0)
    rotations = motion.rotations[:, anatomy.primary].mean(axis=1)
    return motion.positions[:, anatomy.primary].mean(axis=1) + rotations @ stray


def yaw_of(rotations: Array) -> Array:
    """The twist about the vertical, as a complex number. Its length falls to 0 as the rotation turns upside down."""
    return (rotations[..., 0, 0] + rotations[..., 1, 1] + 1j * (rotations[..., 1, 0] - rotations[..., 0, 1])) / 2


def yaw_confidence(yaw: Array | complex) -> Array:
    """From 1 for the `yaw_of` an upright body to 0 for one that is upside down."""
    return smoothstep(np.abs(yaw) / 0.4 - 0.25)


def raw_heading(anatomy: Anatomy, motion: Motion) -> Array:
    """(frames,): how far the body has turned about the vertical from its stance, unwrapped."""
    yaw = yaw_of(motion.rotations[:, [anatomy.pelvis.joint] if anatomy.limbs else anatomy.primary].mean(axis=1))
    if len(motion) > 1 and (lost := 1 - yaw_confidence(yaw)).any():
        # Half-way through a flip the heading is undefined, so it is interpolated from the frames around.
        known = lost < max(0.5, lost.min() + 0.01)
        frames = np.arange(len(yaw))
        bridged = np.exp(1j * np.interp(frames, frames[known], np.unwrap(np.angle(yaw[known]))))
        yaw = yaw + lost * (bridged - yaw)
    return np.unwrap(np.angle(yaw))


def heading(anatomy: Anatomy, motion: Motion, period: int = 0) -> Array:
    """(frames,): the raw heading without the sway of each step, but with any quick spin."""
    raw, sigma = raw_heading(anatomy, motion), PATH_SECONDS * motion.fps
    calm = smooth(raw, sigma, period, keep_trend=False)
    # A quick twist of the hips and back, as in a strike, is not a change of heading.
    reach = round(motion.fps / 2)
    wide = extend(raw, np.arange(-reach, len(raw) + reach), period) if period else np.pad(raw, reach, "edge")
    around = np.lib.stride_tricks.sliding_window_view(wide, 2 * reach + 1)
    spinning = smooth(smoothstep(np.ptp(around, axis=1) / _SPIN - 2), sigma, period, keep_trend=False)
    spin = spinning * ((raw - calm) - _HIP_SWAY * np.tanh((raw - calm) / _HIP_SWAY))
    return calm + smooth(spin, _SPIN_SECONDS * motion.fps, period)


def track_of(anatomy: Anatomy, motion: Motion, path: Array, is_travelling: bool, period: int) -> Track:
    """The ground frame's track, from the `path` of the body's centre: smoothed, straightened or fixed on the spot."""
    turned, shares = heading(anatomy, motion, period), np.linspace(0, 1, len(motion))
    straight = bool(period) and abs(turned[-1] - turned[0]) < DRIFT
    if straight:
        turned = turned - shares * (turned[-1] - turned[0])
    steady = straight and period < _BRIEF_CYCLE_SECONDS * motion.fps
    if np.ptp(turned) < _TWIST and (steady or not is_travelling):
        # Clips are authored facing along a world axis, so a small offset from one is a twist of the pose.
        facing = turned.mean() + anatomy.yaw
        square = np.round(facing / (np.pi / 2)) * np.pi / 2
        turned = np.full(
            len(motion),
            (square if abs(facing - square) < (DRIFT if is_travelling else _TWIST) else facing) - anatomy.yaw,
        )
    if not is_travelling:
        at_home = abs(path.mean() - anatomy.home) < anatomy.leg_length / 2
        return Track(turned, np.full(len(motion), anatomy.home if at_home else path.mean()), period)
    if steady:
        return Track(turned, path.mean() + (shares - 0.5) * (path[-1] - path[0]), period)
    return Track(turned, smooth(path, PATH_SECONDS * motion.fps, period), period)
