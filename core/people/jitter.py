"""Taking the jitter out of a capture, and leaving its quick moves sharp.

The motion is split into bands of frequency. Each band is kept where it stands out from the noise, as a Wiener filter
keeps it: gain = max(0, 1 - margin * noise / energy), with the energy measured over a few frames.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..anatomy.anatomy import Anatomy
from ..maths import rotation as rot
from ..maths.arrays import Array
from ..maths.filters import gaussian_reach, smooth, soften
from ..rig.skeleton import Motion, Skeleton

_FINEST = 0.7  # frames: the first band's Gaussian. Each is twice the one before
_COARSEST_SECONDS = 0.1
_MARGIN = 5.0  # at full strength. Noise seldom reaches this many times its mean energy
_FEWEST_FRAMES, _ENOUGH_FRAMES = 8, 300
_WIDEST_SPACING, _LEVEL, _SHAKING_JOINTS = 4, 2.0, 0.2  # frames, a ratio of noise, and a share of joints
SHAKES = np.radians(0.7)  # a studio's capture of a run stays below this


def _bands(values: Array, fps: float, spacing: int) -> Iterator[tuple[Array, float]]:
    """Yields each band, a difference of Gaussians, with its width in frames. The smooth remainder is left out."""
    sigma, finer = _FINEST, values
    while sigma <= max(_COARSEST_SECONDS * fps, 2 * _FINEST * spacing) and gaussian_reach(sigma) < len(values):
        coarser = smooth(values, sigma)
        yield finer - coarser, sigma
        sigma, finer = 2 * sigma, coarser


def _noise(values: Array, spacing: int) -> Array:
    """(joints,): the noise's variance, from the third difference at this `spacing`, which has 20 times as much."""
    return np.median(np.square(np.diff(values[::spacing], 3, axis=0)).sum(axis=-1), axis=0) / 20


def _spacing(turns: Array) -> int:
    """Frames between the capture's original samples: over 1 if it was upsampled or slowed down.

    At that spacing, doubling it leaves the noise estimate about the same, whereas smooth motion grows 64 times.
    """
    for spacing in range(1, min(_WIDEST_SPACING, len(turns) // (2 * _FEWEST_FRAMES)) + 1):
        if (_noise(turns, 2 * spacing) < _LEVEL * _noise(turns, spacing)).mean() > _SHAKING_JOINTS:
            return spacing
    return 1


def _denoised(values: Array, fps: float, strength: float, spacing: int) -> Array:
    """`values` are (frames, joints, components)."""
    noise, kept = _noise(values, spacing), values.copy()
    impulse = np.maximum(1 - np.abs(np.arange(-round(fps), round(fps) + 1)) / spacing, 0) / np.sqrt(spacing)
    for (band, sigma), (response, _) in zip(_bands(values, fps, spacing), _bands(impulse, fps, spacing), strict=False):
        energy = soften(rot.dot(band, band), 1.5 * sigma)
        expected = _MARGIN * strength * noise * float(response @ response)
        kept -= band * np.minimum(expected / np.maximum(energy, 1e-20), 1)[..., None]
    return kept


def _local(skeleton: Skeleton, motion: Motion) -> tuple[Array, Array]:
    """Each joint's rotation (frames, joints, 6) and offset in its parent's frame. A root's are the world's."""
    is_root = skeleton.parents < 0
    above, origins = motion.rotations[:, skeleton.parents], motion.positions[:, skeleton.parents]
    above[:, is_root], origins[:, is_root] = rot.IDENTITY, 0
    return rot.to_6d(rot.compose(rot.inverse(above), motion.rotations)), rot.unrotate(above, motion.positions - origins)


def shake_of(body: Anatomy, motion: Motion) -> float:
    """The jitter of a typical joint, in radians."""
    if len(motion) < _FEWEST_FRAMES:
        return 0.0
    turns = _local(body.skeleton, motion.cut(slice(_ENOUGH_FRAMES)))[0]
    return float(np.sqrt(np.quantile(_noise(turns[:, body.primary], _spacing(turns)), 1 / 3) * 3 / 4))


def steadied(skeleton: Skeleton, motion: Motion, strength: float) -> Motion:
    """The motion with its jitter filtered out.

    `strength` is from 0 to 1. The ends stay, so that a cycle still closes.
    """
    if not strength or len(motion) < _FEWEST_FRAMES:
        return motion
    local = _local(skeleton, motion)
    spacing = _spacing(local[0][:_ENOUGH_FRAMES])
    turns, positions = (_denoised(values, motion.fps, strength, spacing) for values in local)
    rotations = rot.from_6d(turns)
    for joint, parent in enumerate(skeleton.parents.tolist()):
        if parent >= 0:
            positions[:, joint] = positions[:, parent] + rot.rotate(rotations[:, parent], positions[:, joint])
            rotations[:, joint] = rot.compose(rotations[:, parent], rotations[:, joint])
    return replace(motion, positions=positions, rotations=rotations)
