"""A result's limbs against its source's: their swings and their timing."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from ..anatomy.anatomy import Limb, PartKind
from ..maths import rotation as rot
from ..maths.arrays import Array
from ..maths.filters import tidy, widen
from . import limits
from .character import Character
from .findings import Finding, Frames
from .intervals import Windows
from .performance import Origin, Performance
from .touches import in_touch

_ADVICE = "Check the pair, raise Follow Source, or add an example like this."


class Girdle(Enum):
    HIND = auto()
    FORE = auto()


@dataclass(frozen=True, eq=False)
class Swing:
    """A paired limb's tip relative to its base: (frames, 3) in limb lengths, as left, back and up."""

    bone: str
    source_bone: str
    wanted: Array  # the source's
    got: Array  # the result's
    asked: Array  # (frames,) bool
    girdle: Girdle | None  # None for a tail, a neck or limbs of different kinds, of which only the sizes are compared


def tip_swing(played: Performance, chain: tuple[int, ...], joint: int) -> Array:
    """(frames, 3), in limb lengths."""
    spans = played.motion.positions[:, joint] - played.motion.positions[:, chain[0]]
    reach = played.character.skeleton.length_of(chain[: chain.index(joint) + 1])
    return played.as_faced(spans[:, None])[:, 0] / max(reach, 1e-9)


def _chain_with(character: Character, joint: int) -> tuple[int, ...]:
    return next((chain for chain in character.limbs + character.free_ends if joint in chain), ())


def _limb(played: Performance, chain: tuple[int, ...]) -> Limb | None:
    return next((limb for limb in played.anatomy.limbs if limb.joints == chain), None)


def _are_mates(played: Performance, limb: Limb, source_limb: Limb) -> bool:
    """Whether one can swing as the other does."""
    if limb.part.kind == PartKind.LEG:
        return source_limb.part.kind == PartKind.LEG
    return source_limb.part.kind != PartKind.LEG and limb.length > limits.SHORTEST_ARM * played.character.size


def _leads_a_leg(source: Performance, limb: int) -> Array:
    """(frames,) bool: where a target's leg should follow this limb of the source, which is in a step or a kick.

    A leg that stands or jumps only does what the trunk above it needs.
    """
    holds = source.contacts.holds
    if not source.contacts.grounded:
        return np.ones(len(source), bool)
    if limb >= len(source.anatomy.legs):
        return np.zeros(len(source), bool)  # the target needs that leg to stand on
    is_lifted = tidy(~holds[:, limb] & holds.any(axis=1), round(limits.STEP_SECONDS * source.fps))
    return widen(is_lifted, round(limits.STEP_SECONDS * source.fps)) | source.contacts.steps


def paired_swings(played: Performance, origin: Origin, compared: Array, restyled: Array) -> list[Swing]:
    """Of the limbs that are asked to follow. Only the `compared` frames count, and for a leg not the `restyled`."""
    swings, source, character = [], origin.source, played.character
    for chain in character.limbs + character.free_ends:
        pairs = [p for p in origin.pairs if p.target in chain and p.weight and _chain_with(source.character, p.source)]
        last = max(pairs, key=lambda pair: chain.index(pair.target), default=None)
        if last is None or last.weight * origin.settings.follow < limits.FOLLOWED:
            continue
        model = _chain_with(source.character, last.source)
        # A limb's first joint is its base, so a pair on that is measured at the second.
        tip, source_tip = (c[max(c.index(j), 1)] for c, j in ((chain, last.target), (model, last.source)))
        limb, source_limb = _limb(played, chain), _limb(source, model)
        # Off its feet, each body folds its limbs differently.
        asked, girdle = compared & source.on_its_feet, None
        if limb and source_limb and _are_mates(played, limb, source_limb):
            girdle = Girdle.HIND if limb in played.anatomy.hind else Girdle.FORE
            if last.target != chain[0] and limb.end != chain[0] and source_limb.end != model[0]:
                tip, source_tip = limb.end, source_limb.end
        if source_limb and limb and limb.part.kind == PartKind.LEG:
            asked = asked & ~restyled & _leads_a_leg(source, source.anatomy.limbs.index(source_limb))
        elif source_limb:
            asked = asked & ~in_touch(played, origin, source_limb)
        names = character.skeleton.names[last.target], source.character.skeleton.names[last.source]
        swings.append(Swing(*names, tip_swing(source, model, source_tip), tip_swing(played, chain, tip), asked, girdle))
    return swings


def _compared(swings: list[Swing], length: float) -> tuple[Array, Array]:
    """Each (frames,), in the worst window of `length` frames: 1 - correlation, and the size against the source's."""
    wanted, got = np.hstack([swing.wanted for swing in swings]), np.hstack([swing.got for swing in swings])
    asked = np.any([swing.asked for swing in swings], axis=0)
    windows = Windows(len(asked), length)
    fit = windows.agreement(wanted, got, asked)
    counts = (fit.spread > limits.MOVES * np.sqrt(len(swings))) & (3 * windows.sums(asked) > windows.width)
    unlike, doublings = windows.peaks((1 - fit.correlation) * counts), windows.extremes(np.log2(fit.size) * counts)
    return unlike * asked, 2 ** (doublings * asked)


def _gaps(swing: Swing) -> Array:
    gaps = swing.got - swing.wanted
    return rot.length(gaps - gaps.mean(axis=0))


def not_following(played: Performance, origin: Origin, swings: list[Swing]) -> list[Finding]:
    one_by_one = [finding for finding in _each_limb(swings, played.fps) if finding.excess > 1]
    return one_by_one or list(_each_girdle(swings, origin.source.contacts.steps, played.fps))


def _each_limb(swings: list[Swing], fps: float) -> Iterator[Finding]:
    if not swings:
        return
    unlike, sizes = np.stack([_compared([swing], limits.PHRASE_SECONDS * fps) for swing in swings], axis=-1)
    unlike *= (1 - sizes <= limits.LOST_SWING.review) & [bool(swing.girdle) for swing in swings]
    for check, amounts in ((limits.UNLIKE_SWING, unlike), (limits.LOST_SWING, 1 - sizes)):
        for frames, amount, items in check.stretches(amounts, fps):
            worst = swings[items[0]]
            if check is limits.LOST_SWING:
                message = f'"{worst.bone}" makes only {1 - amount:.0%} of the move that "{worst.source_bone}" makes.'
            else:
                how = "against" if amount > 1 else "unlike"
                message = f'"{worst.bone}" moves {how} its source, "{worst.source_bone}".'
            bones = [swings[item].bone for item in items]
            yield check.finding(amount, f"{message} {_ADVICE}", bones, frames.at_peak(_gaps(worst)))


def _each_girdle(swings: list[Swing], walks: Array, fps: float) -> Iterator[Finding]:
    for girdle in Girdle:
        if not (group := [swing for swing in swings if swing.girdle is girdle]):
            continue
        unlike, sizes = _compared(group, limits.SCENE_SECONDS * fps)
        bones, gaps = [swing.bone for swing in group], np.max([_gaps(swing) for swing in group], axis=0)
        who = " and ".join(f'"{bone}"' for bone in bones[:2])
        unlike *= np.where(walks & (girdle is Girdle.HIND), 1, limits.MINOR_SWING)
        for frames, amount, _ in limits.LOOSE_SWING.stretches(unlike[:, None], fps):
            message = f"The swing of {who} is only loosely the source's. {_ADVICE}"
            yield limits.LOOSE_SWING.finding(amount, message, bones, frames.at_peak(gaps))
        for frames, amount, _ in limits.SWING_SIZE.stretches(np.abs(np.log2(sizes))[:, None], fps):
            message = f"The swing of {who} is {sizes[frames.worst]:.0%} of the source's. {_ADVICE}"
            yield limits.SWING_SIZE.finding(amount, message, bones, frames.at_peak(gaps))


def wrong_length(played: Performance, source: Performance) -> Iterator[Finding]:
    if abs(len(played) - len(source)) > 1:
        lasts, should = ((len(clip) - 1) / clip.fps for clip in (played, source))
        message = f"It lasts {lasts:.2f} s, and its source {should:.2f} s. Check the frame rates."
        frames = Frames(0, len(played) - 1, len(played) - 1)
        yield limits.WRONG_LENGTH.finding(abs(len(played) / len(source) - 1), message, (), frames)


def _correlation(wanted: Array, got: Array, lag: int) -> float:
    """With `got` moved `lag` frames earlier."""
    wanted, got = wanted[max(0, -lag) : len(got) - max(0, lag)], got[max(0, lag) : len(got) + min(0, lag)]
    wanted, got = wanted - wanted.mean(axis=0), got - got.mean(axis=0)
    return float(np.vdot(wanted, got) / (np.linalg.norm(wanted) * np.linalg.norm(got) + 1e-12))


def out_of_step(played: Performance, swings: list[Swing], compared: Array) -> Iterator[Finding]:
    """Limbs that agree with the source's much better when they are shifted in time."""
    if compared.sum() < 2:
        return
    swings = [s for s in swings if s.girdle and s.wanted[compared].var(axis=0).sum() > limits.MOVES**2]
    if not swings:
        return
    wanted, got = np.hstack([s.wanted for s in swings])[compared], np.hstack([s.got for s in swings])[compared]
    needed = max(_correlation(wanted, got, 0) + limits.BETTER_IN_STEP, 1 - limits.UNLIKE_SWING.review / 2)
    if needed >= 1:
        return
    longest = min(round(limits.LONGEST_LAG_SECONDS * played.fps), len(got) // 3)
    # Nearest first, so that a gait is not said to be a whole stride late.
    lags = sorted(range(-longest, longest + 1), key=abs)
    fits = np.array([_correlation(wanted, got, lag) for lag in lags])
    best = int(np.argmax(fits > fits.max() - 0.01))
    if fits[best] > needed:
        seconds, side = abs(lags[best]) / played.fps, "after" if lags[best] > 0 else "before"
        message = f"The limbs move {seconds:.2f} s {side} the source's. Check the pairs' sides, and the first frames."
        frames = Frames(0, len(played) - 1, len(played) // 2)
        yield limits.OUT_OF_STEP.finding(seconds, message, [swing.bone for swing in swings], frames)
