"""The review's sliding windows give what a loop over them gives."""

import numpy as np
import pytest

from motion2motion.core.review.intervals import Windows


@pytest.mark.parametrize(("count", "length"), [(1, 5), (2, 0.5), (7, 7), (40, 3), (100, 22.5), (30, 150)])
def test_sums_and_peaks(count, length):
    values, windows = np.random.default_rng(count).normal(size=(count, 2)), Windows(count, length)
    means, peaks = np.array([values[window].mean(axis=0) for window in windows]), np.full((count, 2), -np.inf)
    for window, mean in zip(windows, means, strict=True):
        peaks[window] = np.maximum(peaks[window], mean)
    assert np.allclose(windows.means(values), means)
    assert np.allclose(windows.peaks(means), peaks)


def test_agreement_counts_only_the_frames_that_are_asked():
    random, windows = np.random.default_rng(0), Windows(200, 50)
    wanted, asked = 100 + random.normal(size=(200, 1)), random.random(200) < 0.7
    got = 2 * wanted + random.normal(size=(200, 1))
    fit = windows.agreement(wanted, got, asked)
    for number, window in enumerate(windows):
        first, second = (signal[window, 0][asked[window]] for signal in (wanted, got))
        expected = np.corrcoef(first, second)[0, 1], first.std(), second.std() / first.std()
        assert (fit.correlation[number], fit.spread[number], fit.size[number]) == pytest.approx(expected)
