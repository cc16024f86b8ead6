"""Feet that slide, sink or float."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..maths import rotation as rot
from ..maths.arrays import Array
from ..maths.filters import smooth
from .clip import Clip, Origin
from .findings import Check, Finding, runs, windows

SLIDING = Check("foot_sliding", review=0.12, fail=0.4)  # leg lengths in one stance
GLIDING = Check("foot_sliding", review=1.5)  # leg lengths
SINKING = Check("ground_penetration", review=0.1, fail=0.25)  # leg lengths
FLOATING = Check("floating", review=0.1, fail=0.3)  # leg lengths

_BRIEFEST_STANCE = 0.1  # seconds
_LONGEST_STANCE = 0.8  # seconds: a longer one is judged in parts, each long enough to hold a shuffled step
_LONGEST_SWING = 0.6  # seconds: a slower step lifts the foot higher, or is shorter
_HOVER = 0.08  # leg lengths
_STILLEST = 0.4  # of a stance. The rest may be the foot landing, leaving or skimming
_CREEP = 0.1  # leg lengths a second: a slower treadmill is a character standing
_TREADMILL_DRIFT = 0.35  # of its speed: cycles keyed in place are not exact, since they have no ground to match
_WALKING = 0.35  # leg lengths a second
_SWING = 1.3  # of the body's speed: a foot that overtakes it is taking a step, and one that is dragged keeps pace
_SPIN = np.pi  # radians a second
_SKATING_SHARE = 0.5  # of a slide's frames with no foot holding
_JITTER_RATE = 30  # frames a second: what a faster capture adds is noise, which would sum to a slide
_WINGBEAT = 4  # times the feet's depth: with a limb so much deeper, the body is not standing on that floor
_GIVE = 0.15  # leg lengths: flesh, hair and cloth flatten against the floor by this much
_LIFTED = 0.02  # leg lengths: a foot that rises this much takes steps


def _sole_velocities(clip: Clip) -> list[Array]:
    jitter = max(0.0, clip.fps / _JITTER_RATE - 1)
    return [np.diff(smooth(sole[..., :2], jitter), axis=0) * clip.fps for sole in clip.soles]


def _stances(clip: Clip) -> Array:
    """(frames - 1, legs) bool."""
    return clip.feet_down[1:] & clip.feet_down[:-1]


def treadmill(clip: Clip, origin: Origin | None = None) -> Array:
    """(frames - 1, 2): the travel that a clip on the spot implies, in leg lengths a second."""
    still = np.zeros((len(clip) - 1, 2))
    stances = _stances(clip)
    stepping = np.ptp(clip.foot_heights, axis=0) > _LIFTED
    if clip.travels or not stances.any() or stepping.sum() < min(2, len(stepping)):
        return still
    velocities = np.stack([-velocity.mean(axis=1) for velocity in _sole_velocities(clip)], axis=1)
    if origin and origin.source.travels and origin.settings.root_motion == "IN_PLACE":
        # The belt speeds up, slows down and turns as the source did.
        source = origin.source
        belt = rot.rotate(rot.about_z(clip.heading - source.heading), source.pace)[1:, :2]
        frames = np.nonzero(stances)[0]
        return belt * rot.dot(velocities[stances], belt[frames]).sum() / max((belt[frames] ** 2).sum(), 1e-9)
    # Exporters pad a short cycle with its last pose, and the belt stops there.
    moving = rot.length(velocities).max(axis=1, keepdims=True) > _CREEP / 10
    belt = np.median(velocities[stances & moving], axis=0) if (stances & moving).any() else np.zeros(2)
    return belt * moving * (rot.length(belt) > _CREEP)


def foot_sliding(clip: Clip, origin: Origin | None = None) -> Iterator[Finding]:
    if not clip.soles:
        return
    belt = treadmill(clip, origin)
    stances = _stances(clip) & clip.on_its_feet[1:, None]
    slides, swinging = np.zeros(clip.feet_down.shape), np.zeros(clip.feet_down.shape, bool)
    pace = rot.length(clip.pace[1:, :2] + belt)
    for leg, velocities in enumerate(_sole_velocities(clip)):
        # A foot that rolls or pivots has one point that stays.
        speeds = rot.length(velocities + belt[:, None]).min(axis=1) - _TREADMILL_DRIFT * rot.length(belt)
        swinging[1:, leg] = stances[:, leg] & (speeds > _SWING * pace) & (pace > _WALKING)
        for first, last in runs(stances[:, leg]):
            if last - first + 1 < max(2, _BRIEFEST_STANCE * clip.fps):
                continue
            for window in windows(first, last, _LONGEST_STANCE * clip.fps):
                steps = np.sort(speeds[window]) / clip.fps
                slide = steps[: max(1, round(_STILLEST * len(steps)))].mean() * len(steps)
                span = slice(window.start, window.stop + 1)
                slides[span, leg] = np.maximum(slides[span, leg], slide)
    for frames, slide, legs in SLIDING.stretches(slides, clip.fps):
        who = "A foot slides" if len(legs) == 1 else "Feet slide"
        message = f"{who} {slide:.0%} of a leg's length while on the floor."
        # Fighters and dancers scoot a foot while another holds, and spin on both.
        unheld = np.where(clip.feet_down, slides, np.inf)[frames.span].min(axis=1)
        skates = (np.isfinite(unheld) & (unheld > SLIDING.review)).sum() > _SKATING_SHARE * len(unheld)
        spins = np.abs(np.diff(clip.heading[frames.span])).max() * clip.fps > _SPIN
        finding = SLIDING.finding(slide, message, foot_names(clip, legs), frames, may_be_meant=spins or not skates)
        if not skates and swinging[frames.span, legs].any(axis=0).all():
            message = f"A swinging foot scrapes along the floor for {slide:.0%} of a leg's length."
            finding = replace(finding, severity="REVIEW", message=message)
        yield finding


def gliding(clip: Clip) -> Iterator[Finding]:
    """A foot that hovers over the floor for longer than any step: sliding, only just clear of it."""
    distances = np.zeros(clip.feet_down.shape)
    for leg, velocities in enumerate(_sole_velocities(clip)):
        speeds = rot.length(velocities).min(axis=1)
        hovers = (clip.foot_heights[1:, leg] < _HOVER) & (speeds > _WALKING) & clip.on_its_feet[1:]
        for first, last in runs(hovers & ~clip.feet_down[1:, leg]):
            if last - first + 1 > _LONGEST_SWING * clip.fps:
                distances[first : last + 2, leg] = speeds[first : last + 1].sum() / clip.fps
    for frames, distance, legs in GLIDING.stretches(distances, clip.fps):
        message = f"A foot glides {distance:.1f} leg lengths just above the floor, without a step."
        yield GLIDING.finding(distance, message, foot_names(clip, legs), frames)


def foot_names(clip: Clip, legs: list[int]) -> list[str]:
    return clip.character.names([clip.character.soles[leg][0][0] for leg in legs])


def ground_penetration(clip: Clip) -> Iterator[Finding]:
    character = clip.character
    members, legs = character.members, character.anatomy.legs
    depths = (clip.floor - character.sole_thickness - clip.motion.positions[:, members, 2]) / character.leg
    for leg, heights in zip(legs, clip.foot_heights.T, strict=True):
        depths[:, members == leg.joints[-1]] = -heights[:, None]
    of_bones = depths.copy()
    for joint, outermost in character.trunk_flesh.items():
        lowest = clip.motion.positions[:, joint, 2] + (clip.motion.rotations[:, joint, 2] @ outermost.T).min(axis=1)
        buried = (clip.floor - character.sole_thickness - lowest[:, None]) / character.leg - _GIVE
        depths[:, members == joint] = np.maximum(depths[:, members == joint], buried)
    carrying = np.isin(members, [members[0], *(joint for leg in legs for joint in leg.joints)])
    for frames, depth, items in SINKING.stretches(depths, clip.fps):
        bones = character.names(members[items])
        shown = depth + _GIVE * (depth > of_bones[frames.worst, items[0]] + 1e-6)
        message = f'"{bones[0]}" goes {shown:.0%} of a leg\'s length below the floor.'
        # A flier keyed on the spot dips its wings through the floor, and so does a fallen body a limb.
        allowed = np.maximum(np.where(clip.on_its_feet, SINKING.review, SINKING.fail), depth / _WINGBEAT)
        harmless = (of_bones[:, carrying].max(axis=1) < allowed)[frames.span].all()
        yield SINKING.finding(depth, message, bones, frames, may_be_meant=harmless)


def floating(clip: Clip, origin: Origin) -> Iterator[Finding]:
    source = origin.source
    if not (clip.soles and source.soles):
        return
    standing = source.feet_down.any(axis=1) & source.on_its_feet
    heights = np.zeros(len(clip))
    for window in windows(0, len(clip) - 1, _LONGEST_STANCE * clip.fps):
        if standing[window].mean() > 0.5:
            height = clip.foot_heights[window].min() - max(0, source.foot_heights[window].min())
            heights[window] = np.maximum(heights[window], height)
    for frames, height, _ in FLOATING.stretches(heights[:, None], clip.fps):
        message = f"Every foot stays {height:.0%} of a leg's length or more above the floor, while the source stands."
        yield FLOATING.finding(height, message, foot_names(clip, list(range(len(clip.soles)))), frames)
