"""A result's limbs against its source's: their swings and their timing."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..anatomy.anatomy import Limb
from ..maths import rotation as rot
from ..maths.arrays import Array
from ..maths.filters import tidy, widen
from .character import Character
from .findings import Check, Finding, Frames, windows
from .performance import FOLLOWED, Origin, Performance
from .touches import in_touch

ASTRAY = Check("not_following", review=0.6, fail=1.2)  # 1 less the correlation with the source's limb
LOOSE = Check("not_following", review=0.2)  # the same, for limbs of one kind together, over a longer time
INERT = Check("not_following", review=0.75)  # the share of the source's swing that is missing
WRONG_SWING = Check("not_following", review=1.0)  # doublings or halvings of the swing of limbs of one kind
OUT_OF_STEP = Check("timing", review=0.1, fail=0.3)  # seconds
WRONG_LENGTH = Check("timing", review=0.05, fail=0.15)  # the share of the source's length

PHRASE_SECONDS = 1.5  # a stride or a gesture
SCENE_SECONDS = 5.0  # a few of them. A long take is judged in parts, or its good parts would hide a bad one
MOVES = 0.08  # in limb lengths: a tip that strays less from its mean is at rest
_STUB = 0.2  # in body sizes: a shorter arm only hints at a gesture
_FREER = 0.6  # the hind legs carry a gait. Any other difference counts for this much
_STEP_SECONDS = 0.25
_LONGEST_LAG = 0.5  # seconds
_BETTER_IN_STEP = 0.15  # of correlation, before a shift in time is the explanation
_ADVICE = "Check the pair, raise Follow Source, or add an example like this."


@dataclass(frozen=True, eq=False)
class Swing:
    """A paired limb's tip about its base, as its body faces, in limb lengths: (frames, 3)."""

    bone: str
    source_bone: str
    wanted: Array
    got: Array
    asked: Array  # (frames,) bool
    kind: str  # "hind" or "fore". It is "" for a tail, a neck or a limb of another kind, where only sizes compare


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
    if limb.part.kind == "leg":
        return source_limb.part.kind == "leg"
    return source_limb.part.kind != "leg" and limb.length > _STUB * played.character.size


def _leads_a_leg(source: Performance, limb: int) -> Array:
    """(frames,) bool: in a step or a kick. A leg that stands or jumps only does what its own trunk needs."""
    holds = source.contacts.holds
    if not source.contacts.grounded:
        return np.ones(len(source), bool)
    if limb >= len(source.anatomy.legs):
        return np.zeros(len(source), bool)  # an arm does not take a leg that is needed to stand on
    is_lifted = tidy(~holds[:, limb] & holds.any(axis=1), round(_STEP_SECONDS * source.fps))
    return widen(is_lifted, round(_STEP_SECONDS * source.fps)) | source.contacts.steps


def paired_swings(played: Performance, origin: Origin) -> list[Swing]:
    """Of the limbs that are asked to follow."""
    swings, source, character = [], origin.source, played.character
    for chain in character.limbs + character.free_ends:
        pairs = [p for p in origin.pairs if p.target in chain and p.weight and _chain_with(source.character, p.source)]
        last = max(pairs, key=lambda pair: chain.index(pair.target), default=None)
        if last is None or last.weight * origin.settings.follow < FOLLOWED:
            continue
        model = _chain_with(source.character, last.source)
        # A limb's first joint never moves about itself: its bone is seen in the next.
        tip, source_tip = (c[max(c.index(j), 1)] for c, j in ((chain, last.target), (model, last.source)))
        limb, source_limb = _limb(played, chain), _limb(source, model)
        # Off its feet, each body folds its limbs in its own way.
        asked, kind = origin.followed & source.on_its_feet, ""
        if limb and source_limb and _are_mates(played, limb, source_limb):
            kind = "hind" if limb in played.anatomy.hind else "fore"
            if last.target != chain[0] and limb.end != chain[0] and source_limb.end != model[0]:
                tip, source_tip = limb.end, source_limb.end
        if source_limb and limb and limb.part.kind == "leg":
            asked = asked & _leads_a_leg(source, source.anatomy.limbs.index(source_limb))
        elif source_limb:
            asked = asked & ~in_touch(played, origin, source_limb)
        names = character.skeleton.names[last.target], source.character.skeleton.names[last.source]
        swings.append(Swing(*names, tip_swing(source, model, source_tip), tip_swing(played, chain, tip), asked, kind))
    return swings


def agreement(wanted: Array, got: Array) -> tuple[float, float, float]:
    """The correlation of two signals, the spread of the first, and the second's spread against it."""
    if len(wanted) < 2:
        return 1.0, 0.0, 1.0
    wanted, got = wanted - wanted.mean(axis=0), got - got.mean(axis=0)
    size, got_size = (float(np.sqrt((swing**2).sum() / len(swing))) + 1e-9 for swing in (wanted, got))
    return float((wanted * got).sum() / len(got)) / (size * got_size), size, got_size / size


def _compared(swings: list[Swing], length: float) -> tuple[Array, Array]:
    """Each (frames,), at its worst: 1 less the correlation of these swings, and their size against the source's."""
    wanted, got = np.hstack([swing.wanted for swing in swings]), np.hstack([swing.got for swing in swings])
    asked = np.any([swing.asked for swing in swings], axis=0)
    unlike, doublings = np.zeros((2, len(asked)))
    for window in windows(0, len(asked) - 1, length):
        frames = window.start + np.flatnonzero(asked[window])
        correlation, spread, size = agreement(wanted[frames], got[frames])
        if spread > MOVES * np.sqrt(len(swings)) and 3 * len(frames) > window.stop - window.start:
            unlike[frames] = np.maximum(unlike[frames], 1 - correlation)
            doublings[frames] = np.where(
                np.abs(doublings[frames]) > abs(np.log2(size)), doublings[frames], np.log2(size)
            )
    return unlike, 2**doublings


def _gaps(swing: Swing) -> Array:
    gaps = swing.got - swing.wanted
    return rot.length(gaps - gaps.mean(axis=0))


def not_following(played: Performance, origin: Origin, swings: list[Swing]) -> list[Finding]:
    one_by_one = [finding for finding in _each_limb(swings, played.fps) if finding.excess > 1]
    return one_by_one or list(_each_kind(swings, origin.source.contacts.steps, played.fps))


def _each_limb(swings: list[Swing], fps: float) -> Iterator[Finding]:
    if not swings:
        return
    astray, sizes = np.stack([_compared([swing], PHRASE_SECONDS * fps) for swing in swings], axis=-1)
    astray *= (1 - sizes <= INERT.review) & [bool(swing.kind) for swing in swings]
    for check, amounts in ((ASTRAY, astray), (INERT, 1 - sizes)):
        for frames, amount, items in check.stretches(amounts, fps):
            worst = swings[items[0]]
            if check is INERT:
                message = f'"{worst.bone}" makes only {1 - amount:.0%} of the move that "{worst.source_bone}" makes.'
            else:
                how = "against" if amount > 1 else "unlike"
                message = f'"{worst.bone}" moves {how} its source, "{worst.source_bone}".'
            bones = [swings[item].bone for item in items]
            yield check.finding(amount, f"{message} {_ADVICE}", bones, frames.at_peak(_gaps(worst)))


def _each_kind(swings: list[Swing], walks: Array, fps: float) -> Iterator[Finding]:
    for kind in ("hind", "fore"):
        if not (group := [swing for swing in swings if swing.kind == kind]):
            continue
        unlike, sizes = _compared(group, SCENE_SECONDS * fps)
        bones, gaps = [swing.bone for swing in group], np.max([_gaps(swing) for swing in group], axis=0)
        who = " and ".join(f'"{bone}"' for bone in bones[:2])
        for frames, amount, _ in LOOSE.stretches(
            unlike[:, None] * np.where(walks & (kind == "hind"), 1, _FREER)[:, None], fps
        ):
            message = f"The swing of {who} is only loosely the source's. {_ADVICE}"
            yield LOOSE.finding(amount, message, bones, frames.at_peak(gaps))
        for frames, amount, _ in WRONG_SWING.stretches(np.abs(np.log2(sizes))[:, None], fps):
            message = f"The swing of {who} is {sizes[frames.worst]:.0%} of the source's. {_ADVICE}"
            yield WRONG_SWING.finding(amount, message, bones, frames.at_peak(gaps))


def wrong_length(played: Performance, source: Performance) -> Iterator[Finding]:
    if abs(len(played) - len(source)) > 1:
        lasts, should = ((len(own) - 1) / own.fps for own in (played, source))
        message = f"It lasts {lasts:.2f} s, and its source {should:.2f} s. Check the frame rates."
        frames = Frames(0, len(played) - 1, len(played) - 1)
        yield WRONG_LENGTH.finding(abs(len(played) / len(source) - 1), message, (), frames)


def out_of_step(played: Performance, origin: Origin, swings: list[Swing]) -> Iterator[Finding]:
    asked = origin.followed
    swings = [swing for swing in swings if swing.kind and agreement(swing.wanted[asked], swing.got[asked])[1] > MOVES]
    if not swings:
        return
    wanted, got = (
        np.hstack([swing.wanted for swing in swings])[asked],
        np.hstack([swing.got for swing in swings])[asked],
    )
    count, longest = len(got), min(round(_LONGEST_LAG * played.fps), len(got) // 3)
    # Nearest first, so that a gait is not said to be a whole stride late.
    lags = sorted(range(-longest, longest + 1), key=abs)
    fits = np.array(
        [
            agreement(wanted[max(0, -lag) : count - max(0, lag)], got[max(0, lag) : count + min(0, lag)])[0]
            for lag in lags
        ]
    )
    best = int(np.argmax(fits > fits.max() - 0.01))
    if fits[best] > max(fits[0] + _BETTER_IN_STEP, 1 - ASTRAY.review / 2):
        seconds, side = abs(lags[best]) / played.fps, "after" if lags[best] > 0 else "before"
        message = f"The limbs move {seconds:.2f} s {side} the source's. Check the pairs' sides, and the first frames."
        frames = Frames(0, len(played) - 1, len(played) // 2)
        yield OUT_OF_STEP.finding(seconds, message, [swing.bone for swing in swings], frames)
