"""Whether the target takes the gait that suits its legs at the source's speed."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..maths.arrays import Array
from ..maths.filters import slope, sustained, widen
from ..motion.action import GALLOPS_FROM, RUNS_FROM
from ..settings import GaitChoice
from . import limits
from .character import Character
from .findings import Finding, Severity
from .performance import Origin, Performance


def _hind_correlation(played: Performance) -> Array:
    """(frames,): 1 where the hind legs swing as one, and -1 where they go by turns."""
    anatomy, reach = played.anatomy, round(limits.STRIDE_SECONDS * played.fps)
    if len(anatomy.hind) < 2:
        return np.zeros(len(played))
    feet = np.stack([leg.tip.at(played.motion) - played.trunk[:, 0] for leg in anatomy.hind], axis=1)
    left, right = slope(played.as_faced(feet)[..., 1]).T
    both, each = (
        np.convolve(part, np.ones(2 * reach + 1))[reach:][: len(left)]
        for part in (2 * left * right, left**2 + right**2)
    )
    return both / (each + 1e-12)


def in_another_gait(played: Performance, origin: Origin) -> Array:
    """(frames,) bool: where the target may take a gait of its build, and not the source's steps."""
    source, choice, legs = origin.source, origin.settings.gait, len(played.anatomy.legs)
    if choice == GaitChoice.SOURCE or (choice == GaitChoice.AUTO and legs == len(source.anatomy.legs)):
        return np.zeros(len(played), bool)
    is_quick = source.contacts.speeds > GALLOPS_FROM / limits.GAIT_MARGIN**2
    has_no_match = choice == GaitChoice.OWN or not (legs and source.anatomy.legs)
    is_opposite = _hind_correlation(source) * _hind_correlation(played) < -(limits.WRONG_GAIT.review**2)
    differs = has_no_match | (is_quick & (legs > 2)) | is_opposite
    moves = source.contacts.steps | (has_no_match and not source.contacts.grounded)
    return widen(moves & differs, round(limits.STRIDE_SECONDS * played.fps))


def _gaits_shown(character: Character) -> list[tuple[float, bool]]:
    """Each walking example's speed, and whether its hind legs go together."""
    examples = [Performance(character, motion) for motion in character.examples if len(motion) > 3]
    return [
        (float(np.median(example.contacts.speeds[steps])), bool(_hind_correlation(example)[steps].mean() > 0))
        for example in examples
        if (steps := example.contacts.steps).mean() > 0.5
    ]


def wrong_gait(played: Performance, origin: Origin) -> Iterator[Finding]:
    source, legs = origin.source, len(played.anatomy.legs)
    if legs not in (2, 4) or legs == len(source.anatomy.legs):
        return
    walks, speeds = source.contacts.steps & ~source.falling & origin.followed, source.contacts.speeds
    # 1 where the hind legs should go together, and -1 where they should go by turns.
    wanted = np.full(len(played), -1)
    if legs == 4:
        is_slow = (speeds < RUNS_FROM / limits.GAIT_MARGIN) & (_hind_correlation(source) < 0)
        wanted = (speeds > GALLOPS_FROM * limits.GAIT_MARGIN) * 1 - is_slow
    wrong = -wanted * _hind_correlation(played) * walks
    if wrong.max() <= limits.WRONG_GAIT.review:
        return
    # The examples excuse what they show: hopping on two legs, or a fast trot if none of them gallops.
    shown = played.character.cached(_gaits_shown)
    if any(bounds for _, bounds in shown):
        wrong *= legs == 4
    else:
        wrong *= (wanted < 0) | (speeds > limits.GAIT_MARGIN * max((speed for speed, _ in shown), default=0))
    wrong = sustained(wrong, round(limits.STRIDE_SECONDS * played.fps / 2))
    for frames, amount, _ in limits.WRONG_GAIT.stretches(wrong[:, None], played.fps):
        faults = ("trots", "gallop") if wanted[frames.worst] > 0 else ("gallops", "walk")
        faults = ("hops", "run") if legs == 2 else faults
        message = "It {} at a speed at which it would {}. Set Gait to Auto or Target's, or add an example of that gait."
        bones = played.character.names(leg.end for leg in played.anatomy.hind)
        finding = limits.WRONG_GAIT.finding(amount, message.format(*faults), bones, frames)
        yield replace(finding, severity=Severity.NOTE) if origin.settings.gait == GaitChoice.SOURCE else finding
