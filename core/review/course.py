"""Where the body faces and where it goes, against its source."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..anatomy.facing import named_left
from ..anatomy.likeness import trunk_likeness
from ..maths import rotation as rot
from ..maths.arrays import Array
from ..maths.filters import lerp, smooth
from ..motion.root_track import flat
from .findings import Check, Finding, Frames, windows
from .following import PHRASE_SECONDS, SCENE_SECONDS
from .performance import Origin, Performance

WRONG_FACING = Check("direction", review=18, fail=60)  # degrees
OFF_COURSE = Check("direction", review=40, fail=100)  # degrees
STANDS_STILL = Check("direction", review=0.75, fail=0.9)  # the share of the source's speed that is missing
STRAYS = Check("direction", review=0.11)  # of the way travelled

_TRAVELLING = 0.35  # leg lengths a second
_GOES_SOMEWHERE = 1.0  # leg lengths
_SWAY_SECONDS = 0.25  # the hips of two bodies sway differently, and only a lasting turn counts
_CHECK_FACING = "Check Source Faces, Target Faces and the pairs' sides."


def _lefts(played: Performance, limbs: list[int]) -> Array:
    """(frames,) complex: from the right limb's socket to the left one's. Shorter as the body rolls onto its side."""
    anatomy, motion = played.anatomy, played.motion
    if len(limbs) == 2:
        left, right = (motion.positions[:, anatomy.limbs[limb].joints[0]] for limb in limbs)
        return flat(rot.unit(left - right))
    return np.exp(1j * played.heading)


def crosswise(played: Performance, origin: Origin) -> Iterator[Finding]:
    """A front that was set along a rig's own left and right. All that is measured from it is then wrong alike."""
    for own, setting in ((origin.source, "Source"), (played, "Target")):
        anatomy = own.anatomy
        left = named_left(anatomy.skeleton)
        if (
            left is not None
            and (angle := np.degrees(np.arccos(np.abs(left @ anatomy.left).clip(0, 1)))) > WRONG_FACING.fail
        ):
            message = (
                f"The {setting.lower()} is taken to face {angle:.0f}° to the side of its body. Check {setting} Faces."
            )
            whole = Frames(0, len(played) - 1, 0)
            yield WRONG_FACING.finding(angle, message, played.character.names([played.anatomy.hips]), whole)


def facing(played: Performance, origin: Origin) -> Iterator[Finding]:
    """By the paired legs' sockets where there are some, which shows a front that was misread or mis-set."""
    source, settings, anatomy = origin.source, origin.settings, played.anatomy
    if settings.root_motion == "IN_PLACE" and source.contacts.travels:
        return  # the turns have gone with the path
    models = {own: model for model, own, _ in origin.limb_pairs(anatomy)}
    legs = [anatomy.limbs.index(leg) for leg in anatomy.hind]
    legs = legs if len({models.get(leg) for leg in legs} - {None}) == 2 else []
    wanted, got = _lefts(source, [models[leg] for leg in legs]), _lefts(played, legs)
    turns = smooth(got * wanted.conj(), _SWAY_SECONDS * played.fps, keep_trend=False)
    weights = np.abs(turns) * origin.undirected
    # A body of another build lies down in its own way, and then faces no way in particular.
    weights *= lerp(played.on_its_feet, 1, trunk_likeness(source.anatomy, anatomy))
    if settings.keep_facing:
        turns = turns * turns[np.argmax(weights > weights.max() / 2)].conj()
    errors, usual = np.degrees(np.abs(np.angle(turns))), np.zeros((len(played), 1))
    for window in windows(0, len(played) - 1, SCENE_SECONDS * played.fps):
        mean = errors[window] @ weights[window] / max(weights[window].sum(), len(weights[window]) / 4)
        usual[window] = np.maximum(usual[window], mean)
    # A wrong turn that is brief must be larger.
    amounts = np.maximum(
        usual[:, 0], errors * (weights > 0.5) * origin.shadowed * WRONG_FACING.review / OFF_COURSE.review
    )
    for frames, angle, _ in WRONG_FACING.stretches((amounts * origin.undirected)[:, None], played.fps):
        frames = frames.at_peak(errors * weights)
        message = f"It faces up to {errors[frames.worst]:.0f}° away from where the source does. {_CHECK_FACING}"
        yield WRONG_FACING.finding(angle, message, played.character.names([anatomy.hips]), frames)


def travel(played: Performance, origin: Origin) -> Iterator[Finding]:
    source, settings = origin.source, origin.settings
    # A cycle on the spot has no course. Its legs say where it goes, and they are checked as limbs.
    if settings.root_motion != "SOURCE" or not source.contacts.travels:
        return
    hips = played.character.names([played.anatomy.hips])
    wanted, got = (own.as_faced(own.pace[:, None])[:, 0, :2] for own in (source, played))
    upright = source.on_its_feet & played.on_its_feet  # a body that rolls or lies has no heading to speak of
    off_course, missing = np.zeros((2, len(played), 1))
    for window in windows(0, len(played) - 1, PHRASE_SECONDS / 2 * played.fps):
        should, does = wanted[window].mean(axis=0), got[window].mean(axis=0)
        if rot.length(should) < _TRAVELLING or not origin.undirected[window].all():
            continue
        speeds = [rot.length(own.pace[window]).mean() for own in (played, source)]
        missing[window] = np.maximum(missing[window], 1 - speeds[0] / speeds[1] / min(settings.stride_scale, 1))
        if rot.length(does) > _TRAVELLING / 2 and upright[window].all():
            angle = np.degrees(np.arccos(np.clip(rot.unit(should) @ rot.unit(does), -1, 1)))
            off_course[window] = np.maximum(off_course[window], angle)
    for frames, angle, _ in OFF_COURSE.stretches(off_course, played.fps):
        message = f"For the way it faces, it travels {angle:.0f}° off the source's course. {_CHECK_FACING}"
        yield OFF_COURSE.finding(angle, message, hips, frames)
    for frames, share, _ in STANDS_STILL.stretches(missing, played.fps):
        message = "The source travels, and the target stays behind. Check Root Motion and Stride Scale."
        yield STANDS_STILL.finding(share, message, hips, frames)
    if off_course.max() <= OFF_COURSE.review and missing.max() <= STANDS_STILL.review:
        for frames, share, _ in STRAYS.stretches(_strays(played, origin, upright), played.fps):
            message = f"It strays from the source's path by {share:.0%} of the way. Check Root Motion."
            yield STRAYS.finding(share, message, hips, frames)


def _strays(played: Performance, origin: Origin, upright: Array) -> Array:
    """(frames, 1): how far the path is from the source's, once that is turned and scaled to fit."""
    paths = [flat(own.path) / own.anatomy.leg_length for own in (origin.source, played)]
    shares = np.zeros((len(played), 1))
    for window in windows(0, len(played) - 1, SCENE_SECONDS * played.fps):
        wanted, got = (path[window] - path[window.start] for path in paths)
        if np.abs(wanted).max() > _GOES_SOMEWHERE and (upright & origin.undirected)[window].all():
            fitted = wanted * np.vdot(wanted, got) / np.vdot(wanted, wanted)
            shares[window] = np.maximum(shares[window], np.linalg.norm(got - fitted) / (np.linalg.norm(fitted) + 1e-9))
    return shares
