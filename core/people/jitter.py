"""Taking the jitter out of a capture, and leaving its quick moves sharp.

The motion is split into bands of frequency. Each band is kept where it stands out from the noise, as a Wiener filter
keeps it: gain = max(0, 1 - margin * noise / energy), with the energy measured over a few frames.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..maths import rotation as rot
from ..maths.arrays import Array
from ..maths.filters import gaussian_reach, smooth, soften
from ..rig.skeleton import Motion, Skeleton

_FINEST = 0.7  # frames: the first band's Gaussian. Each is twice the one before
_COARSEST_SECONDS = 0.1
_MARGIN = 5.0  # at full strength. Noise seldom reaches this many times its mean energy
_FEWEST_FRAMES = 8


def _bands(values: Array, fps: float) -> Iterator[tuple[Array, float]]:
    """Each with its width in frames. The smooth remainder is not among them."""
    sigma, finer = _FINEST, values
    while sigma <= max(_COARSEST_SECONDS * fps, _FINEST) and gaussian_reach(sigma) < len(values):
        coarser = smooth(values, sigma)
        yield finer - coarser, sigma
        sigma, finer = 2 * sigma, coarser


def _noise(values: Array) -> Array:
    """(joints,): the variance of what changes from frame to frame. A third difference has 20 times as much."""
    return np.median(np.square(np.diff(values, 3, axis=0)).sum(axis=-1), axis=0) / 20


def _denoised(values: Array, fps: float, strength: float) -> Array:
    """`values` are (frames, joints, components)."""
    noise, kept = _noise(values), values.copy()
    impulse = (np.arange(-round(fps), round(fps) + 1) == 0).astype(np.float32)
    for (band, sigma), (response, _) in zip(_bands(values, fps), _bands(impulse, fps), strict=False):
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


def jitter_of(skeleton: Skeleton, motion: Motion) -> Array:
    """(joints,): about how many radians each joint shakes by."""
    if len(motion) < _FEWEST_FRAMES:
        return np.zeros(len(skeleton), np.float32)
    return np.sqrt(_noise(_local(skeleton, motion)[0]) * 3 / 4)


def steadied(skeleton: Skeleton, motion: Motion, strength: float) -> Motion:
    """`strength` is from 0 to 1. The first and the last frame stay, so that a cycle still closes."""
    if not strength or len(motion) < _FEWEST_FRAMES:
        return motion
    turns, positions = (_denoised(values, motion.fps, strength) for values in _local(skeleton, motion))
    rotations = rot.from_6d(turns)
    for joint, parent in enumerate(skeleton.parents.tolist()):
        if parent >= 0:
            positions[:, joint] = positions[:, parent] + rot.rotate(rotations[:, parent], positions[:, joint])
            rotations[:, joint] = rot.compose(rotations[:, parent], rotations[:, joint])
    return replace(motion, positions=positions, rotations=rotations)
