"""Feet that slide, skate, glide or are dragged."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..anatomy.anatomy import Limb
from ..maths import rotation as rot
from ..maths.arrays import Array
from ..maths.filters import smooth, widen
from ..settings import RootMotion
from . import limits
from .findings import Finding
from .intervals import Windows, runs
from .performance import Origin, Performance

_ADVICE = "Turn on Plant Feet, or check Stride Scale and the contacts."


def _sole_velocities(played: Performance, soles: list[Array]) -> list[Array]:
    """For each sole, (frames - 1, points, 2) in leg lengths a second."""
    jitter = max(0.0, played.fps / limits.SEEN_RATE - 1)
    return [np.diff(smooth(sole[..., :2], jitter), axis=0) * played.fps for sole in soles]


def _stances(played: Performance) -> Array:
    """(frames - 1, legs) bool: down on a frame and on the next."""
    return played.feet_down[1:] & played.feet_down[:-1]


def _treadmill(played: Performance, sole_velocities: list[Array], origin: Origin | None) -> Array:
    """(frames - 1, 2): the travel that a clip on the spot implies, in leg lengths a second."""
    still = np.zeros((len(played) - 1, 2))
    stances = _stances(played)
    stepping = np.ptp(played.foot_heights, axis=0) > limits.DOWN
    if played.contacts.travels or not stances.any() or stepping.sum() < min(2, len(stepping)):
        return still
    velocities = np.stack([-velocity.mean(axis=1) for velocity in sole_velocities], axis=1)
    if origin and origin.source.contacts.travels and origin.settings.root_motion == RootMotion.IN_PLACE:
        # The belt speeds up, slows down and turns as the source did.
        source = origin.source
        belt = rot.rotate(rot.about_z(played.heading - source.heading), source.pace)[1:, :2]
        frames = np.nonzero(stances)[0]
        return belt * rot.dot(velocities[stances], belt[frames]).sum() / max((belt[frames] ** 2).sum(), 1e-9)
    # Exporters pad a short cycle with its last pose, and the belt stops there.
    moving = rot.length(velocities).max(axis=1, keepdims=True) > limits.STILL_SPEED / 10
    belt = np.median(velocities[stances & moving], axis=0) if (stances & moving).any() else np.zeros(2)
    return belt * moving * (rot.length(belt) > limits.STILL_SPEED)


def foot_sliding(played: Performance, origin: Origin | None = None) -> Iterator[Finding]:
    if played.soles and len(played) > 1:
        judged = ~played.falling[1:] & (origin.undirected[1:] if origin else True)
        velocities = _sole_velocities(played, played.soles)
        yield from _slides(played, velocities, _treadmill(played, velocities, origin), judged)
        yield from _glides(played, velocities, judged)


def _stance_slides(speeds: Array, stances: Array, fps: float) -> Array:
    """(frames,): how far one foot slides in each of its stances, at the speed of the stance's stillest part."""
    slides = np.zeros(len(speeds) + 1)
    for first, last in runs(stances):
        steps = speeds[first : last + 1] / fps
        if len(steps) < max(2, limits.SHORTEST_STANCE_SECONDS * fps) or np.abs(steps).sum() < limits.SLIDING.near_miss:
            continue
        # A long stance is judged in parts, each long enough to hold a shuffled step.
        windows = Windows(len(steps), limits.SLOW_STEP_SECONDS * fps)
        for window in windows:
            stillest = np.sort(steps[window])[: max(1, round(limits.STILLEST_SHARE * windows.width))]
            span = slides[first + window.start : first + window.stop + 1]
            np.maximum(span, stillest.mean() * windows.width, out=span)
    return slides


def _distances(speeds: Array, marks: Array, shortest: float, fps: float) -> Array:
    """(frames,): the distance that is covered in each marked run that lasts at least `shortest` seconds."""
    distances = np.zeros(len(speeds) + 1)
    for first, last in runs(marks):
        if last - first + 1 >= shortest * fps:
            distances[first : last + 2] = speeds[first : last + 1].sum() / fps
    return distances


def _slides(played: Performance, sole_velocities: list[Array], belt: Array, judged: Array) -> Iterator[Finding]:
    """Feet that move while they are down: a slide if the foot bears weight, and a scrape if it is being swung."""
    fps, stances, pace = played.fps, _stances(played) & judged[:, None], rot.length(played.pace[1:, :2] + belt)
    slides, scrapes = np.zeros((2, *played.feet_down.shape))
    swinging = np.zeros(played.feet_down.shape, bool)
    for leg, velocities in enumerate(sole_velocities):
        # A foot that rolls or pivots has one point that stays.
        speeds = rot.length(velocities + belt[:, None]).min(axis=1) - limits.TREADMILL_DRIFT * rot.length(belt)
        swinging[1:, leg] = stances[:, leg] & (speeds > limits.OVERTAKING * pace) & (pace > limits.WALKING_SPEED)
        scraping = swinging[1:, leg] & (played.foot_heights[1:, leg] < limits.TOUCHING)
        scrapes[:, leg] = _distances(speeds, scraping, limits.HELD_SECONDS, fps)
        slides[:, leg] = _stance_slides(speeds, stances[:, leg], fps)
    for frames, slide, legs in limits.SLIDING.stretches(slides, fps):
        least = np.where(played.feet_down, slides, np.inf)[frames.span].min(axis=1)
        no_foot_holds = (np.isfinite(least) & (least > limits.SLIDING.review)).mean() > 0.5
        if not no_foot_holds and swinging[frames.span, legs].any(axis=0).all():
            scrapes[frames.span, legs] = np.maximum(scrapes, slides)[frames.span, legs]
            continue
        who = "A foot slides" if len(legs) == 1 else "Feet slide"
        message = f"{who} {slide:.0%} of a leg's length while on the floor. {_ADVICE}"
        # Fighters and dancers slide one foot while another holds, and spin on both.
        spins = np.degrees(np.abs(np.diff(played.heading[frames.span])).max()) * fps > limits.SPIN
        yield limits.SLIDING.finding(slide, message, _foot_names(played, legs), frames, spins or not no_foot_holds)
    for frames, distance, legs in limits.SCRAPING.stretches(scrapes, fps):
        message = f"A swinging foot scrapes along the floor for {distance:.0%} of a leg's length. Turn on Plant Feet."
        yield limits.SCRAPING.finding(distance, message, _foot_names(played, legs), frames, may_be_meant=True)


def _glides(played: Performance, sole_velocities: list[Array], judged: Array) -> Iterator[Finding]:
    """A foot that hovers over the floor for longer than any step: sliding, only just clear of it."""
    distances = np.zeros(played.feet_down.shape)
    for leg, velocities in enumerate(sole_velocities):
        speeds = rot.length(velocities).min(axis=1)
        hovers = (played.foot_heights[1:, leg] < limits.HOVER) & (speeds > limits.WALKING_SPEED) & judged
        hovers &= ~played.feet_down[1:, leg]
        distances[:, leg] = _distances(speeds, hovers, limits.SLOW_STEP_SECONDS, played.fps)
    for frames, distance, legs in limits.GLIDING.stretches(distances, played.fps):
        message = (
            f"A foot glides {distance:.1f} leg lengths just above the floor, without a step. "
            "Add a contact, or an example that steps that way."
        )
        yield limits.GLIDING.finding(distance, message, _foot_names(played, legs), frames)


def _foot_names(played: Performance, legs: list[int]) -> list[str]:
    return [played.character.foot_names[leg] for leg in legs]


def _low_hands(played: Performance) -> list[Limb]:
    """The arms and wings that touch the floor at all."""
    anatomy = played.anatomy
    is_low = played.clearances.min(axis=0) < limits.TOUCHING * anatomy.leg_length
    low = set(np.array(anatomy.solid)[is_low].tolist())
    return [limb for limb in anatomy.limbs[len(anatomy.legs) :] if low.intersection(anatomy.skeleton.subtree(limb.end))]


def unplanted(played: Performance, origin: Origin, other_gait: Array) -> Iterator[Finding]:
    """Feet that never hold, though no one step of theirs slides far. This needs a mesh, to tell what touches."""
    source = origin.source
    if not (played.soles and played.anatomy.skin and source.contacts.grounded):
        return
    judged = (origin.followed & ~source.falling & ~played.falling)[1:]
    walks = judged & source.contacts.steps[1:]
    # Two bodies do not leave the floor, or land, on the same frame, so the feet may slip then.
    near_jump = widen(source.contacts.jumps, round(limits.STEP_SECONDS * played.fps))
    is_down = source.contacts.holds.any(axis=1) | source.contacts.steps | ~near_jump
    judged &= is_down[1:] & is_down[:-1]
    if not played.contacts.travels and (source.contacts.travels or source.contacts.on_treadmill):
        belt = _treadmill(played, _sole_velocities(played, played.soles), origin)
        # Steps that are copied from a cycle keyed on the spot may be as inexact as it is.
        drift = limits.TREADMILL_DRIFT * rot.length(belt) * ~other_gait[1:]
        yield from _skating(played, rot.length(belt), walks, belt, drift[:, None])
        return
    pace = rot.length(np.diff(played.path[:, :2], axis=0)) * played.fps / played.anatomy.leg_length
    yield from _skating(played, pace, judged, np.zeros((len(pace), 2)))
    yield from _dragged(played, pace, walks & (rot.length(source.pace[1:]) > limits.WALKING_SPEED))


def _skating(
    played: Performance, pace: Array, judged: Array, belt: Array, allowed: Array | float = 0
) -> Iterator[Finding]:
    """The mean speed of the feet's and hands' skin that touches the floor or the `belt`, against the body's `pace`."""
    hands = _low_hands(played)
    soles = played.soles + [played.sole(limb) for limb in hands]
    names = played.character.foot_names + played.character.names(limb.end for limb in hands)
    slips = np.zeros((len(pace), len(soles)))
    for limb, (sole, velocities) in enumerate(zip(soles, _sole_velocities(played, soles), strict=True)):
        touching = np.maximum(sole[1:, :, 2], sole[:-1, :, 2]) < limits.TOUCHING
        slips[:, limb] = np.where(touching, rot.length(velocities + belt[:, None]), np.inf).min(axis=1)
    touches = np.isfinite(slips) & judged[:, None]
    slips[~touches] = 0
    if belt.any():  # a cycle has few frames, so one on which a swinging toe skims the floor must not outweigh the rest
        slips = np.clip(slips - allowed, 0, pace[:, None])
    windows = Windows(len(pace), limits.SCENE_SECONDS * played.fps)
    sums, counts = windows.sums(slips), windows.sums(touches)
    shares = sums.sum(axis=1) / np.maximum(counts.sum(axis=1), 1) / np.maximum(windows.means(pace), 1)
    shares *= windows.means(judged) >= 0.5
    # The limb that slips most is given the whole share, so that it is named first.
    by_limb = sums / np.maximum(counts, 1)
    by_limb *= (shares / np.maximum(by_limb.max(axis=1), 1e-9))[:, None]
    for frames, share, limbs in limits.SKATING.stretches(windows.peaks(by_limb), played.fps):
        bones = [names[limb] for limb in limbs]
        message = f"The feet skate over the floor. {_ADVICE}"
        if limbs[0] >= len(played.soles):
            message = f'"{bones[0]}" trails along the floor. Give its arm a Rotation Offset.'
        yield limits.SKATING.finding(share, message, bones, frames.at_peak(np.r_[0, slips.max(axis=1)]))


def _dragged(played: Performance, pace: Array, walks: Array) -> Iterator[Finding]:
    """A foot that is never still while the source `walks`."""
    speeds = np.zeros((len(pace), len(played.soles)))
    for leg, (sole, velocities) in enumerate(zip(played.soles, _sole_velocities(played, played.soles), strict=True)):
        speeds[:, leg] = np.hypot(rot.length(velocities), np.diff(sole[..., 2], axis=0) * played.fps).min(axis=1)
    windows = Windows(len(pace), limits.SCENE_SECONDS * played.fps)
    shares = np.zeros((len(windows.starts), len(played.soles)))
    for number, window in enumerate(windows):
        if len(walking := window.start + np.flatnonzero(walks[window])) > played.fps / 2:
            shares[number] = np.percentile(speeds[walking], limits.STILLEST_PERCENTILE, axis=0) / pace[walking].mean()
    for frames, share, legs in limits.DRAGGED.stretches(windows.peaks(shares), played.fps):
        bones = _foot_names(played, legs)
        message = f'"{bones[0]}" is carried along and never holds the ground. Pair it, or add an example that walks.'
        yield limits.DRAGGED.finding(share, message, bones, frames)
