"""Feet that slide, skate, glide or are dragged."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..anatomy.anatomy import Limb
from ..maths import rotation as rot
from ..maths.arrays import Array
from ..maths.filters import smooth
from .findings import Check, Finding, runs, windows
from .following import SCENE_SECONDS
from .performance import Origin, Performance

SLIDING = Check("foot_sliding", review=0.12, fail=0.4, keyed=0.15)  # leg lengths in one stance
SCRAPING = Check("foot_sliding", review=SLIDING.review)  # leg lengths in one swing
GLIDING = Check("foot_sliding", review=1.5)  # leg lengths
SKATING = Check("foot_sliding", review=0.22)  # of the body's speed, or of a leg's length a second
DRAGGED = Check("foot_sliding", review=0.18)  # of the body's speed

_BRIEFEST_STANCE = 0.1  # seconds
_LONGEST_STANCE = 0.8  # seconds: a longer one is judged in parts, each long enough to hold a shuffled step
_LONGEST_SWING = 0.6  # seconds: a slower step lifts the foot higher, or is shorter
_SCRAPE_SECONDS = 0.2  # a swinging foot that touches for less only skims
_HOVER = 0.08  # leg lengths
_STILLEST = 0.4  # of a stance. The rest may be the foot landing, leaving or skimming
_CREEP = 0.1  # leg lengths a second: a slower treadmill is a character standing
_TREADMILL_DRIFT = 0.35  # of its speed: cycles keyed in place are not exact, since they have no ground to match
_WALKING = 0.35  # leg lengths a second
_SWING = 1.3  # of the body's speed: a foot that overtakes it is taking a step, and one that is dragged keeps pace
_SPIN = np.pi  # radians a second
_SKATING_SHARE = 0.5  # of a slide's frames with no foot holding
_JITTER_RATE = 30  # frames a second: what a faster capture adds is noise, which would sum to a slide
_TOUCHING = 0.008  # leg lengths: skin this near the floor is on it
_STILLEST_PERCENTILE = 10  # even a sprinter's foot is down for longer
_LIFTED = 0.02  # leg lengths: a foot that rises this much takes steps
_ADVICE = "Turn on Plant Feet, or check Stride Scale and the contacts."


def _sole_velocities(played: Performance, soles: list[Array]) -> list[Array]:
    jitter = max(0.0, played.fps / _JITTER_RATE - 1)
    return [np.diff(smooth(sole[..., :2], jitter), axis=0) * played.fps for sole in soles]


def _stances(played: Performance) -> Array:
    """(frames - 1, legs) bool."""
    return played.feet_down[1:] & played.feet_down[:-1]


def treadmill(played: Performance, sole_velocities: list[Array], origin: Origin | None) -> Array:
    """(frames - 1, 2): the travel that a clip on the spot implies, in leg lengths a second."""
    still = np.zeros((len(played) - 1, 2))
    stances = _stances(played)
    stepping = np.ptp(played.foot_heights, axis=0) > _LIFTED
    if played.contacts.travels or not stances.any() or stepping.sum() < min(2, len(stepping)):
        return still
    velocities = np.stack([-velocity.mean(axis=1) for velocity in sole_velocities], axis=1)
    if origin and origin.source.contacts.travels and origin.settings.root_motion == "IN_PLACE":
        # The belt speeds up, slows down and turns as the source did.
        source = origin.source
        belt = rot.rotate(rot.about_z(played.heading - source.heading), source.pace)[1:, :2]
        frames = np.nonzero(stances)[0]
        return belt * rot.dot(velocities[stances], belt[frames]).sum() / max((belt[frames] ** 2).sum(), 1e-9)
    # Exporters pad a short cycle with its last pose, and the belt stops there.
    moving = rot.length(velocities).max(axis=1, keepdims=True) > _CREEP / 10
    belt = np.median(velocities[stances & moving], axis=0) if (stances & moving).any() else np.zeros(2)
    return belt * moving * (rot.length(belt) > _CREEP)


def foot_sliding(played: Performance, origin: Origin | None = None) -> Iterator[Finding]:
    if played.soles and len(played) > 1:
        judged = played.on_its_feet[1:] & (origin.undirected[1:] if origin else True)
        velocities = _sole_velocities(played, played.soles)
        yield from _slides(played, velocities, treadmill(played, velocities, origin), judged)
        yield from _glides(played, velocities, judged)


def _slides(played: Performance, sole_velocities: list[Array], belt: Array, judged: Array) -> Iterator[Finding]:
    stances = _stances(played) & judged[:, None]
    slides, swinging = np.zeros(played.feet_down.shape), np.zeros(played.feet_down.shape, bool)
    scrapes, pace = np.zeros_like(slides), rot.length(played.pace[1:, :2] + belt)
    for leg, velocities in enumerate(sole_velocities):
        # A foot that rolls or pivots has one point that stays.
        speeds = rot.length(velocities + belt[:, None]).min(axis=1) - _TREADMILL_DRIFT * rot.length(belt)
        swinging[1:, leg] = stances[:, leg] & (speeds > _SWING * pace) & (pace > _WALKING)
        for first, last in runs(swinging[1:, leg] & (played.foot_heights[1:, leg] < _TOUCHING)):
            if last - first + 1 >= _SCRAPE_SECONDS * played.fps:
                scrapes[first : last + 2, leg] = speeds[first : last + 1].sum() / played.fps
        for first, last in runs(stances[:, leg]):
            if last - first + 1 < max(2, _BRIEFEST_STANCE * played.fps):
                continue
            for window in windows(first, last, _LONGEST_STANCE * played.fps):
                steps = np.sort(speeds[window]) / played.fps
                slide = steps[: max(1, round(_STILLEST * len(steps)))].mean() * len(steps)
                span = slice(window.start, window.stop + 1)
                slides[span, leg] = np.maximum(slides[span, leg], slide)
    for frames, slide, legs in SLIDING.stretches(slides, played.fps):
        who = "A foot slides" if len(legs) == 1 else "Feet slide"
        message = f"{who} {slide:.0%} of a leg's length while on the floor. {_ADVICE}"
        # Fighters and dancers scoot a foot while another holds, and spin on both.
        unheld = np.where(played.feet_down, slides, np.inf)[frames.span].min(axis=1)
        skates = (np.isfinite(unheld) & (unheld > SLIDING.review)).sum() > _SKATING_SHARE * len(unheld)
        spins = np.abs(np.diff(played.heading[frames.span])).max() * played.fps > _SPIN
        if not skates and swinging[frames.span, legs].any(axis=0).all():
            scrapes[frames.span, legs] = np.maximum(scrapes, slides)[frames.span, legs]
        else:
            yield SLIDING.finding(slide, message, foot_names(played, legs), frames, may_be_meant=spins or not skates)
    for frames, distance, legs in SCRAPING.stretches(scrapes, played.fps):
        message = f"A swinging foot scrapes along the floor for {distance:.0%} of a leg's length. Turn on Plant Feet."
        yield SCRAPING.finding(distance, message, foot_names(played, legs), frames, may_be_meant=True)


def _glides(played: Performance, sole_velocities: list[Array], judged: Array) -> Iterator[Finding]:
    """A foot that hovers over the floor for longer than any step: sliding, only just clear of it."""
    distances = np.zeros(played.feet_down.shape)
    for leg, velocities in enumerate(sole_velocities):
        speeds = rot.length(velocities).min(axis=1)
        hovers = (played.foot_heights[1:, leg] < _HOVER) & (speeds > _WALKING) & judged
        for first, last in runs(hovers & ~played.feet_down[1:, leg]):
            if last - first + 1 > _LONGEST_SWING * played.fps:
                distances[first : last + 2, leg] = speeds[first : last + 1].sum() / played.fps
    for frames, distance, legs in GLIDING.stretches(distances, played.fps):
        message = (
            f"A foot glides {distance:.1f} leg lengths just above the floor, without a step. "
            "Add a contact, or an example that steps that way."
        )
        yield GLIDING.finding(distance, message, foot_names(played, legs), frames)


def foot_names(played: Performance, legs: list[int]) -> list[str]:
    return [played.character.foot_names[leg] for leg in legs]


def _low_hands(played: Performance) -> list[Limb]:
    """The arms and wings that touch the floor at all."""
    anatomy = played.anatomy
    is_low = played.clearances.min(axis=0) < _TOUCHING * anatomy.leg_length
    low = set(np.array(anatomy.solid)[is_low].tolist())
    return [limb for limb in anatomy.limbs[len(anatomy.legs) :] if low.intersection(anatomy.skeleton.subtree(limb.end))]


def unplanted(played: Performance, origin: Origin) -> Iterator[Finding]:
    """Feet that never hold, though no one step of theirs slides far. Only a skin shows that finely."""
    source = origin.source
    in_place = not played.contacts.travels and (source.contacts.travels or source.contacts.on_treadmill)
    if in_place or not (played.soles and played.anatomy.skin and source.contacts.grounded):
        return
    judged = (origin.followed & source.on_its_feet)[1:]
    pace = rot.length(np.diff(played.path[:, :2], axis=0)) * played.fps / played.anatomy.leg_length
    hands = _low_hands(played)
    soles = played.soles + [played.sole(limb) for limb in hands]
    names = played.character.foot_names + played.character.names(limb.end for limb in hands)
    contact, least = np.zeros((2, len(pace), len(soles)))
    for leg, (sole, velocities) in enumerate(zip(soles, _sole_velocities(played, soles), strict=True)):
        speeds = rot.length(velocities)
        touching = np.maximum(sole[1:, :, 2], sole[:-1, :, 2]) < _TOUCHING
        contact[:, leg] = np.where(touching, speeds, np.inf).min(axis=1)
        least[:, leg] = np.hypot(speeds, np.diff(sole[..., 2], axis=0) * played.fps).min(axis=1)
    touches = np.isfinite(contact) & judged[:, None]
    contact[~touches] = 0
    walks = judged & source.contacts.steps[1:] & (rot.length(source.pace[1:]) > _WALKING)
    least[:, len(played.soles) :] = 0  # a hand need not hold the ground
    skating, dragged = np.zeros((2, len(played), len(soles)))
    for window in windows(0, len(pace) - 1, SCENE_SECONDS * played.fps):
        if judged[window].mean() < 0.5:
            continue
        by_leg = contact[window].sum(axis=0) / np.maximum(touches[window].sum(axis=0), 1)
        share = contact[window].sum() / max(touches[window].sum(), 1) / max(pace[window].mean(), 1)
        skating[window] = np.maximum(skating[window], share * by_leg / max(by_leg.max(), 1e-9))
        if len(walking := np.flatnonzero(walks[window])) > played.fps / 2:
            stillest = np.percentile(least[window][walking], _STILLEST_PERCENTILE, axis=0)
            dragged[window] = np.maximum(dragged[window], stillest / pace[window][walking].mean())
    for frames, share, legs in SKATING.stretches(skating, played.fps):
        frames = frames.at_peak(np.r_[0, contact.max(axis=1)])
        bones = [names[leg] for leg in legs]
        message = f"The feet skate over the floor. {_ADVICE}"
        if legs[0] >= len(played.soles):
            message = f'"{bones[0]}" trails along the floor. Give its arm a Rotation Offset.'
        yield SKATING.finding(share, message, bones, frames)
    for frames, share, legs in DRAGGED.stretches(dragged, played.fps):
        bones = foot_names(played, legs)
        message = f'"{bones[0]}" is carried along and never holds the ground. Pair it, or add an example that walks.'
        yield DRAGGED.finding(share, message, bones, frames)
