"""Four figures of motion quality, on plain arrays with frames first. `docs/quality.md` defines each."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

_DOWN_SHARE = 0.25  # of a foot's lift: a heel-to-toe roll stays below it, and a swing does not
_FLOOR_SECONDS = 1.0  # longer than a foot stays in the air
_STILL = 1e-6  # less motion than this is rounding


def _spectrum(swing: np.ndarray) -> np.ndarray:
    """The share of the power at each frequency, of a (frames, axes) signal. All zero if it is still."""
    swing = swing - swing.mean(axis=0)
    power = (np.abs(np.fft.rfft(swing * np.hanning(len(swing))[:, None], axis=0)) ** 2).sum(axis=1)
    return power / power.sum() if np.abs(swing).max() > _STILL else np.zeros_like(power)


def frequency_alignment(source: np.ndarray, result: np.ndarray) -> float:
    """The overlap of each limb's two power spectra, from 0 to 1. Both are (frames, limbs, axes)."""
    limbs = zip(source.swapaxes(0, 1), result.swapaxes(0, 1), strict=True)
    return float(np.mean([np.minimum(_spectrum(wanted), _spectrum(got)).sum() for wanted, got in limbs]))


def _is_down(heights: np.ndarray, fps: float) -> np.ndarray:
    reach = round(_FLOOR_SECONDS * fps / 2)

    def windows(rows: np.ndarray) -> np.ndarray:
        return sliding_window_view(np.pad(rows, [(reach, reach), (0, 0)], "edge"), 2 * reach + 1, axis=0)

    # Captured floors slope. A running minimum and then a running maximum drop the steps and keep the slope.
    lifts = heights - windows(windows(heights).min(axis=-1)).max(axis=-1)
    return lifts <= _DOWN_SHARE * np.percentile(lifts, 95, axis=0) + _STILL


def contact_consistency(source: np.ndarray, result: np.ndarray, fps: float) -> float:
    """The share of frames on which paired feet are both down or both up. Both are (frames, feet) heights."""
    return float((_is_down(source, fps) == _is_down(result, fps)).mean())


def _gaussian(poses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean, and a factor F of the covariance, which is F.T @ F."""
    rows = poses.reshape(len(poses), -1)
    mean = rows.mean(axis=0)
    return mean, np.linalg.qr((rows - mean) / np.sqrt(len(rows)), mode="r")


def frechet_distance(result: np.ndarray, examples: np.ndarray) -> float:
    """Between Gaussians fitted to two sets of (frames, joints, 3) positions, as an RMS distance per joint."""
    (mean, factor), (other_mean, other_factor) = _gaussian(result), _gaussian(examples)
    # The trace of the root of the covariances' product, in a form that holds with fewer frames than coordinates.
    shared = np.linalg.norm(factor @ other_factor.T, "nuc")
    squared = ((mean - other_mean) ** 2).sum() + (factor**2).sum() + (other_factor**2).sum() - 2 * shared
    return float(np.sqrt(max(squared, 0) / result.shape[1]))


def diversity(takes: Sequence[np.ndarray]) -> float:
    """The mean joint distance between two takes on the same frame. Each is (frames, joints, 3)."""
    return float(np.mean([np.linalg.norm(one - other, axis=-1).mean() for one, other in combinations(takes, 2)]))
