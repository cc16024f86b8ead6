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
from ..settings import RootMotion
from . import limits
from .findings import Finding, Frames
from .intervals import Windows
from .performance import Origin, Performance

_CHECK_FACING = "Check Source Faces, Target Faces and the pairs' sides."


def _lefts(played: Performance, limbs: list[int]) -> Array:
    """(frames,) complex: from the right limb's socket to the left one's. Shorter as the body rolls onto its side."""
    anatomy, motion = played.anatomy, played.motion
    if len(limbs) == 2:
        left, right = (motion.positions[:, anatomy.limbs[limb].joints[0]] for limb in limbs)
        return flat(rot.unit(left - right))
    return np.exp(1j * played.heading)


def crosswise(played: Performance, origin: Origin) -> Iterator[Finding]:
    """A rig whose front was set along its bones' left-right axis.

    The other checks cannot see this, since they measure from that front.
    """
    for anatomy, role in ((origin.source.anatomy, "Source"), (played.anatomy, "Target")):
        left = named_left(anatomy.skeleton)
        angle = 0 if left is None else np.degrees(np.arccos(np.abs(left @ anatomy.left).clip(0, 1)))
        if angle > limits.WRONG_FACING.fail:
            message = f"The {role.lower()} is taken to face {angle:.0f}° to the side of its body. Check {role} Faces."
            whole = Frames(0, len(played) - 1, 0)
            yield limits.WRONG_FACING.finding(angle, message, played.character.names([played.anatomy.hips]), whole)


def facing(played: Performance, origin: Origin, restyled: Array) -> Iterator[Finding]:
    """The angle between the lines across the two bodies' paired hips, which also shows a front that was misread.

    On `restyled` frames the target moves in a different way, so only a lasting turn counts there.
    """
    source, settings, anatomy = origin.source, origin.settings, played.anatomy
    if settings.root_motion == RootMotion.IN_PLACE and source.contacts.travels:
        return  # the source's turns were removed with its path
    models = {limb: model for model, limb, _ in origin.limb_pairs(anatomy)}
    legs = [anatomy.limbs.index(leg) for leg in anatomy.hind]
    legs = legs if len({models.get(leg) for leg in legs} - {None}) == 2 else []
    wanted, got = _lefts(source, [models[leg] for leg in legs]), _lefts(played, legs)
    turns = smooth(got * wanted.conj(), limits.HELD_SECONDS * played.fps, keep_trend=False)
    weights = np.abs(turns) * origin.undirected
    # A body of another build lies down differently, so its facing counts only while it is on its feet.
    weights *= lerp(played.on_its_feet, 1, trunk_likeness(source.anatomy, anatomy))
    if settings.keep_facing:
        turns = turns * turns[np.argmax(weights > weights.max() / 2)].conj()
    errors = np.degrees(np.abs(np.angle(turns)))
    windows = Windows(len(played), limits.SCENE_SECONDS * played.fps)
    usual = windows.peaks(windows.means(errors * weights) / np.maximum(windows.means(weights), 1 / 4))
    # A brief turn must be as large as a wrong course.
    brief = errors * ((weights > 0.5) & ~restyled) * limits.WRONG_FACING.review / limits.OFF_COURSE.review
    amounts = np.maximum(usual, brief) * origin.undirected
    for frames, angle, _ in limits.WRONG_FACING.stretches(amounts[:, None], played.fps):
        frames = frames.at_peak(errors * weights)
        message = f"It faces up to {errors[frames.worst]:.0f}° away from where the source does. {_CHECK_FACING}"
        yield limits.WRONG_FACING.finding(angle, message, played.character.names([anatomy.hips]), frames)


def travel(played: Performance, origin: Origin) -> Iterator[Finding]:
    source, settings = origin.source, origin.settings
    # A cycle on the spot has no course. Its legs say where it goes, and they are checked as limbs.
    if settings.root_motion != RootMotion.SOURCE or not source.contacts.travels:
        return
    hips = played.character.names([played.anatomy.hips])
    windows = Windows(len(played), limits.PHRASE_SECONDS / 2 * played.fps)
    wanted, got = (windows.means(clip.as_faced(clip.pace[:, None])[:, 0, :2]) for clip in (source, played))
    wanted_speed, speed = (windows.means(rot.length(clip.pace)) for clip in (source, played))
    upright = source.on_its_feet & played.on_its_feet  # a body that rolls or lies has no heading to speak of
    travels = (rot.length(wanted) >= limits.WALKING_SPEED) & windows.all(origin.undirected)
    shares = speed / np.maximum(wanted_speed, 1e-9) / min(settings.stride_scale, 1)
    has_course = travels & (rot.length(got) > limits.WALKING_SPEED / 2) & windows.all(upright)
    angles = np.degrees(np.abs(np.angle(flat(got) * flat(wanted).conj())))
    off_course, missing = windows.peaks(angles * has_course)[:, None], windows.peaks((1 - shares) * travels)[:, None]
    for frames, angle, _ in limits.OFF_COURSE.stretches(off_course, played.fps):
        message = f"For the way it faces, it travels {angle:.0f}° off the source's course. {_CHECK_FACING}"
        yield limits.OFF_COURSE.finding(angle, message, hips, frames)
    for frames, share, _ in limits.STAYS_BEHIND.stretches(missing, played.fps):
        message = "The source travels, and the target stays behind. Check Root Motion and Stride Scale."
        yield limits.STAYS_BEHIND.finding(share, message, hips, frames)
    if off_course.max() <= limits.OFF_COURSE.review and missing.max() <= limits.STAYS_BEHIND.review:
        for frames, share, _ in limits.OFF_PATH.stretches(_strays(played, origin, upright), played.fps):
            message = f"It strays from the source's path by {share:.0%} of the way. Check Root Motion."
            yield limits.OFF_PATH.finding(share, message, hips, frames)


def _strays(played: Performance, origin: Origin, upright: Array) -> Array:
    """(frames, 1): how far the path is from the source's, once that is turned and scaled to fit."""
    paths = [flat(clip.path) / clip.anatomy.leg_length for clip in (origin.source, played)]
    shares = np.zeros((len(played), 1))
    for window in Windows(len(played), limits.SCENE_SECONDS * played.fps):
        wanted, got = (path[window] - path[window.start] for path in paths)
        if np.abs(wanted).max() > limits.LONG_WAY and (upright & origin.undirected)[window].all():
            fitted = wanted * np.vdot(wanted, got) / np.vdot(wanted, wanted)
            shares[window] = np.maximum(shares[window], np.linalg.norm(got - fitted) / (np.linalg.norm(fitted) + 1e-9))
    return shares
