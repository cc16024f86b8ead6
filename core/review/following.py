"""A result against its source: the limbs, the timing and the direction."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..maths import rotation as rot
from ..maths.arrays import Array
from ..maths.filters import smooth
from .character import Character
from .clip import Clip, Origin
from .findings import Check, Finding, Frames, windows

ASTRAY = Check("not_following", review=0.6, fail=1.2)  # 1 less the correlation with the source's limb
INERT = Check("not_following", review=0.75)  # the share of the source's swing that is missing
OFF_COURSE = Check("direction", review=40, fail=100)  # degrees
STANDS_STILL = Check("direction", review=0.75, fail=0.9)  # the share of the source's speed that is missing
OUT_OF_STEP = Check("timing", review=0.1, fail=0.3)  # seconds
WRONG_LENGTH = Check("timing", review=0.05, fail=0.15)  # the share of the source's length

_PHRASE_SECONDS = 1.5  # a stride or a gesture
MOVES = 0.08  # in limb lengths: a tip that strays less from its mean is at rest
_TRAVELLING = 0.35  # leg lengths a second
_LONGEST_LAG = 0.5  # seconds
_BETTER_IN_STEP = 0.15  # of correlation, before a shift in time is the explanation
_FOLLOWED = 0.5  # a lower Follow Source or weight asks for the examples, not the source
_TURN_SECONDS = 0.3  # the hips of two bodies sway differently, and only a lasting turn counts


@dataclass(frozen=True, eq=False)
class Swing:
    """A paired limb's tip about its base, as its body faces, in limb lengths: (frames, 3)."""

    bone: str
    source_bone: str
    wanted: Array
    got: Array
    is_asked: bool
    is_limb: bool  # tails and necks lie in any direction, so only the size of their swings can be compared


def tip_swing(clip: Clip, limb: list[int], joint: int) -> Array:
    """(frames, 3), in limb lengths."""
    skeleton, motion = clip.character.skeleton, clip.motion
    spans = motion.positions[:, joint] - motion.positions[:, limb[0]]
    reach = rot.length(np.diff(skeleton.heads[limb[: limb.index(joint) + 1]], axis=0)).sum()
    return clip.as_faced(spans[:, None])[:, 0] / max(reach, 1e-9)


def _limb_with(character: Character, joint: int) -> list[int] | None:
    return next((limb for limb in character.limbs + character.free_ends if joint in limb), None)


def paired_swings(clip: Clip, origin: Origin) -> list[Swing]:
    swings, source = [], origin.source
    for limb in clip.character.limbs + clip.character.free_ends:
        pairs = [
            p for p in origin.pairs if p.target in limb and p.weight > 0 and _limb_with(source.character, p.source)
        ]
        if not pairs:
            continue
        last = max(pairs, key=lambda pair: limb.index(pair.target))
        source_limb = _limb_with(source.character, last.source) or []
        # A limb's first joint never moves about itself: its bone is seen in the next.
        tip, source_tip = (
            c[min(max(c.index(j), 1), len(c) - 1)] for c, j in ((limb, last.target), (source_limb, last.source))
        )
        wanted, got = tip_swing(source, source_limb, source_tip), tip_swing(clip, limb, tip)
        names = clip.character.skeleton.names[last.target], source.character.skeleton.names[last.source]
        is_limb = limb in clip.character.limbs and source_limb in source.character.limbs
        swings.append(Swing(*names, wanted, got, last.weight * origin.settings.follow >= _FOLLOWED, is_limb))
    return swings


def _likeness(wanted: Array, got: Array) -> tuple[float, float, float]:
    """The correlation of two swings, the size of the first, and the second's size against it."""
    wanted, got = wanted - wanted.mean(axis=0), got - got.mean(axis=0)
    size, got_size = (float(np.sqrt((swing**2).sum() / len(swing))) + 1e-9 for swing in (wanted, got))
    return float((wanted * got).sum() / len(got)) / (size * got_size), size, got_size / size


def not_following(clip: Clip, swings: list[Swing]) -> Iterator[Finding]:
    swings = [swing for swing in swings if swing.is_asked]
    astray, missing = np.zeros((2, len(clip), len(swings)))
    for column, swing in enumerate(swings):
        for window in windows(0, len(clip) - 1, _PHRASE_SECONDS * clip.fps):
            correlation, size, reach = _likeness(swing.wanted[window], swing.got[window])
            if size > MOVES:
                amounts, amount = (missing, 1 - reach) if 1 - reach > INERT.review else (astray, 1 - correlation)
                amounts[window, column] = np.maximum(amounts[window, column], amount)
    astray *= [swing.is_limb for swing in swings]
    for check, amounts in ((ASTRAY, astray), (INERT, missing)):
        for frames, amount, items in check.stretches(amounts, clip.fps):
            worst = swings[items[0]]
            if check is INERT:
                message = f'"{worst.bone}" makes only {1 - amount:.0%} of the move that "{worst.source_bone}" makes.'
            else:
                how = "against" if amount > 1 else "unlike"
                message = f'"{worst.bone}" moves {how} its source, "{worst.source_bone}".'
            gaps = (worst.got - worst.wanted)[frames.span]
            frames = Frames(
                frames.first, frames.last, frames.first + int(rot.length(gaps - gaps.mean(axis=0)).argmax())
            )
            yield check.finding(amount, message, [swings[item].bone for item in items], frames)


def wrong_length(clip: Clip, source: Clip) -> Iterator[Finding]:
    if abs(len(clip) - len(source)) > 1:
        lasts, should = ((len(c) - 1) / c.fps for c in (clip, source))
        message = f"It lasts {lasts:.2f} s, and its source {should:.2f} s. Check the frame rates."
        frames = Frames(0, len(clip) - 1, len(clip) - 1)
        yield WRONG_LENGTH.finding(abs(len(clip) / len(source) - 1), message, (), frames)


def out_of_step(clip: Clip, swings: list[Swing]) -> Iterator[Finding]:
    swings = [s for s in swings if s.is_asked and s.is_limb and _likeness(s.wanted, s.got)[1] > MOVES]
    if not swings:
        return
    wanted, got = np.hstack([swing.wanted for swing in swings]), np.hstack([swing.got for swing in swings])
    count, longest = len(clip), min(round(_LONGEST_LAG * clip.fps), len(clip) // 3)
    # Nearest first, so that a gait is not said to be a whole stride late.
    lags = sorted(range(-longest, longest + 1), key=abs)
    fits = np.array(
        [
            _likeness(wanted[max(0, -lag) : count - max(0, lag)], got[max(0, lag) : count + min(0, lag)])[0]
            for lag in lags
        ]
    )
    best = int(np.argmax(fits > fits.max() - 0.01))
    if fits[best] > max(fits[0] + _BETTER_IN_STEP, 1 - ASTRAY.review / 2):
        seconds = abs(lags[best]) / clip.fps
        message = f"The limbs move {seconds:.2f} s {'after' if lags[best] > 0 else 'before'} the source's."
        yield OUT_OF_STEP.finding(seconds, message, [swing.bone for swing in swings], Frames(0, count - 1, count // 2))


def direction(clip: Clip, origin: Origin) -> Iterator[Finding]:
    source, settings = origin.source, origin.settings
    hips = clip.character.names([clip.character.anatomy.hips])
    if settings.root_motion != "SOURCE":
        return
    # A cycle on the spot has no course. Its legs say where it goes, and they are checked as limbs.
    wanted, got = (c.as_faced(c.pace[:, None])[:, 0, :2] * source.travels for c in (source, clip))
    off_course, missing = np.zeros((2, len(clip), 1))
    for window in windows(0, len(clip) - 1, _PHRASE_SECONDS / 2 * clip.fps):
        should, does = wanted[window].mean(axis=0), got[window].mean(axis=0)
        if rot.length(should) < _TRAVELLING:
            continue
        speeds = [rot.length(c.pace[window]).mean() for c in (clip, source)]
        if speeds[1] > _TRAVELLING:
            missing[window] = np.maximum(missing[window], 1 - speeds[0] / speeds[1] / min(settings.stride_scale, 1))
        if rot.length(does) > _TRAVELLING / 2:
            angle = np.degrees(np.arccos(np.clip(rot.unit(should) @ rot.unit(does), -1, 1)))
            off_course[window] = np.maximum(off_course[window], angle)
    for frames, angle, _ in OFF_COURSE.stretches(off_course, clip.fps):
        message = f"For the way it faces, it travels {angle:.0f}° off the source's course. Check the rigs' facing."
        yield OFF_COURSE.finding(angle, message, hips, frames)
    for frames, share, _ in STANDS_STILL.stretches(missing, clip.fps):
        yield STANDS_STILL.finding(share, "The source travels, and the target stays behind.", hips, frames)

    # A body that rolls or lies has no heading to speak of.
    upright = clip.on_its_feet & source.on_its_feet
    if upright.any():
        turned = smooth(clip.heading - source.heading, _TURN_SECONDS * clip.fps, keep_trend=False)
        errors = np.degrees(np.abs(rot.wrap_angle(turned - turned[upright][0]))) * upright
        for frames, angle, _ in OFF_COURSE.stretches(errors[:, None], clip.fps):
            yield OFF_COURSE.finding(angle, f"It turns {angle:.0f}° otherwise than the source does.", hips, frames)
