"""Whether a clip reads as what its source does: its main action, a body that lies slack, and a tail in a jump."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..anatomy.anatomy import Limb, PartKind
from ..maths import rotation as rot
from ..maths.arrays import Array
from ..maths.filters import slope, soften, sustained, widen
from . import limits
from .character import Character
from .findings import Finding, Frames
from .intervals import runs
from .performance import Origin, Performance


def _extremities(played: Performance) -> tuple[list[int], Array]:
    """The head and the ends of the limbs and tails, and where they are (frames, ends, 3), in leg lengths."""
    anatomy, motion = played.anatomy, played.motion
    tails = [part.joints[-1] for part in anatomy.all(PartKind.TAIL)]
    ends = [anatomy.head.joint, *(limb.end for limb in anatomy.limbs), *tails]
    points = [played.trunk[:, 2], *(limb.tip.at(motion) for limb in anatomy.limbs)]
    return ends, np.hstack([np.stack(points, axis=1), motion.positions[:, tails]]) / anatomy.leg_length


def _quick_moves(points: Array, fps: float) -> Array:
    """(frames, points): how far each goes in a strike's time around the frame."""
    reach, frames = max(1, round(limits.STRIKE_SECONDS * fps / 2)), np.arange(len(points))
    return rot.length(points[np.minimum(frames + reach, len(points) - 1)] - points[np.maximum(frames - reach, 0)])


def _strikes(source: Performance) -> Array:
    """(frames, 1 + limbs): the `_quick_moves` of the head and the limbs, or 0 unless large and made from a stand."""
    springs = _quick_moves(source.trunk[:, :1, 2:] / source.anatomy.leg_length, source.fps)[:, 0] > limits.LEAP
    busy = source.contacts.steps | source.contacts.jumps | springs | ~source.on_its_feet
    busy = widen(busy, round(limits.RUN_UP_SECONDS * source.fps))
    moves = _quick_moves(_extremities(source)[1][:, : 1 + len(source.anatomy.limbs)], source.fps)
    is_large = moves > np.where(np.arange(moves.shape[1]), limits.STRIKE, limits.FLINCH)
    return moves * is_large * ~busy[:, None] * source.contacts.grounded


def lunges_or_collapses(played: Performance, origin: Origin) -> Array:
    """(frames,) bool: where a body of another build lunges or goes slack, so its posture is not the source's."""
    source = origin.source
    if origin.is_alike(played.anatomy):
        return np.zeros(len(played), bool)
    lunges = widen(_strikes(source).any(axis=1), round(limits.RUN_UP_SECONDS * played.fps))
    return lunges | widen(_lies_slack(source), round(limits.COLLAPSE_SECONDS * played.fps))


def _players(played: Performance, origin: Origin, end: int) -> Array:
    """(ends,) bool: which of the target's `_extremities` can show a move of the source's extremity number `end`."""
    source, anatomy = origin.source.anatomy, played.anatomy
    mover = source.limbs[end - 1].part if end else source.part_with(source.head.joint)
    paired = [anatomy.part_with(pair.target) for pair in origin.pairs if mover and pair.source in mover.joints]
    shortest = 0 if origin.is_alike(anatomy) else limits.SHORTEST_ARM * played.character.size

    def plays(limb: Limb) -> bool:
        if not end:
            return limb.part in paired
        # A paw or a stub of an arm does not read as a hand's strike.
        return end <= len(source.legs) if limb.part.kind == PartKind.LEG else limb.length > shortest

    head = not end or anatomy.part_with(anatomy.head.joint) in paired
    return np.array([head, *map(plays, anatomy.limbs), *(tail in paired for tail in anatomy.all(PartKind.TAIL))])


def lost_action(played: Performance, origin: Origin) -> Iterator[Finding]:
    """The source's largest quick move must show in a like part of the target, or as a lunge of its whole trunk."""
    source, fps = origin.source, played.fps
    if not (wanted := _strikes(source) * origin.followed[:, None]).any():
        return
    frame, end = map(int, np.unravel_index(wanted.argmax(), wanted.shape))
    parts, points = _extremities(played)
    in_parts = (_quick_moves(points, fps) * _players(played, origin, end)).max(axis=1)
    in_trunk = _quick_moves(played.trunk / played.anatomy.leg_length, fps).mean(axis=1)
    got = widen(np.column_stack([in_parts, in_trunk]), round(limits.STRIKE_SECONDS * fps))[frame]
    scale = min([1, *(origin.settings.exaggeration * pair.exaggeration for pair in origin.pairs)])
    needed = np.minimum(wanted[frame, end] * np.array([1, limits.LUNGE]), limits.LARGEST_STRIKE)
    share = (got / needed).max() / scale
    first, last = next(run for run in runs(wanted[:, end] > 0) if run[0] <= frame <= run[1])
    (bone,) = source.character.names([_extremities(source)[0][end]])
    message = (
        f'The source\'s main move is that of "{bone}", and the target shows only {share:.0%} of it. '
        "Pair that bone with the head, or raise Exaggeration."
    )
    frames = Frames(first, last, frame)
    yield limits.LOST_ACTION.finding(float(1 - share), message, played.character.names(parts[:1]), frames)


def _restlessness(played: Performance) -> Array:
    """(frames, ends): the speed of each of its `_extremities`."""
    return soften(rot.length(slope(_extremities(played)[1])) * played.fps, limits.HELD_SECONDS * played.fps / 3)


def _lies_slack(source: Performance) -> Array:
    """(frames,) bool: it lies still with its head down. A fall that ends the clip counts on its last frame."""
    if not (source.contacts.grounded and source.anatomy.legs):
        return np.zeros(len(source), bool)
    lies = (source.core_clearances.max(axis=1) < limits.LYING) & ~source.on_its_feet
    rests = _restlessness(source).max(axis=1) < limits.STILL_SPEED
    rests = sustained(rests * 1, round(limits.HELD_SECONDS * source.fps / 2)) > 0
    rests[-1] |= source.on_its_feet[0]
    return lies & rests


def _long_tails(character: Character) -> list[tuple[int, ...]]:
    return [tail.joints for tail in character.anatomy.all(PartKind.TAIL) if tail.joints in character.free_ends]


def _tail_lifts(played: Performance) -> Array:
    """(frames, long tails): how far each one's tip is above the lowest that it could hang, in leg lengths."""
    tails = _long_tails(played.character)
    lifts = np.zeros((len(played), len(tails)))
    for number, tail in enumerate(tails):
        base, tip = played.heights(played.motion.positions[:, [tail[0], tail[-1]]]).T
        lowest = np.maximum(base - played.character.skeleton.length_of(tail), 0)
        lifts[:, number] = np.minimum(tip, played.clearance_of(tail[-1:])) - lowest
    return lifts / played.anatomy.leg_length


def not_slack(played: Performance, origin: Origin) -> Iterator[Finding]:
    source, anatomy = origin.source, played.anatomy
    if not (slack := _lies_slack(source) & origin.followed).any():
        return
    advice = "Raise Follow Source, or add an example that lies so."
    tails = _long_tails(played.character)
    parts = [("trunk", anatomy.hips), ("head", anatomy.head.joint), *(("tail", tail[-1]) for tail in tails)]
    raised_in_source = _tail_lifts(source).max(axis=1, keepdims=True, initial=0)
    heights = np.hstack([played.core_clearances, _tail_lifts(played) - raised_in_source]) * slack[:, None]
    for frames, height, items in limits.HELD_UP.stretches(heights, played.fps):
        part, joint = parts[items[0]]
        message = f"The source lies slack, and the target holds its {part} {height:.0%} of a leg's length up. {advice}"
        yield limits.HELD_UP.finding(height, message, played.character.names([joint]), frames)
    stirring = _restlessness(played) - 2 * _restlessness(source).max(axis=1, keepdims=True)
    stirring = sustained(stirring * slack[:, None], round(limits.HELD_SECONDS * played.fps / 2))
    for frames, speed, items in limits.RESTLESS.stretches(stirring, played.fps):
        bones = played.character.names(_extremities(played)[0][item] for item in items)
        message = f'The source lies slack, and "{bones[0]}" goes on moving. {advice}'
        yield limits.RESTLESS.finding(speed, message, bones, frames)


def _take_offs(source: Performance) -> Array:
    """(frames,) bool: from a stand, the pelvis rises quickly to above its standing height."""
    statures, reach = source.statures[:, 0], round(limits.STRIKE_SECONDS * source.fps)
    is_quick = _quick_moves(source.trunk[:, :1, 2:] / source.anatomy.leg_length, source.fps)[:, 0] > limits.LEAP
    ends_high = widen(statures, reach) > 1 + limits.BOUNCE
    stands = ~widen(source.contacts.steps, reach) & source.on_its_feet & source.contacts.grounded
    return is_quick & (slope(statures) > 0) & ends_high & stands


def _tail_swing(played: Performance, tail: tuple[int, ...], frames: slice) -> tuple[float, float]:
    """The degrees by which a tail swings up and down against the pelvis, and the cosine of its mean slope."""
    anatomy, motion = played.anatomy, played.motion.cut(frames)
    spans = rot.unit(motion.positions[:, tail[-1]] - motion.positions[:, tail[0]])
    local = rot.unrotate(motion.rotations[:, anatomy.pelvis.joint], spans)
    pitches = np.unwrap(np.arctan2(local[:, 2], -local @ anatomy.forward))
    return float(np.degrees(np.ptp(pitches))), float(rot.length(spans[:, :2]).mean())


def stiff_tails(played: Performance, origin: Origin) -> Iterator[Finding]:
    """A tail that no pair leads must swing in at least one of the source's jumps."""
    paired, amount = {pair.target for pair in origin.pairs}, min(origin.settings.follow_through, 1)
    tails = [tail for tail in _long_tails(played.character) if paired.isdisjoint(tail)]
    if not (tails and amount and played.anatomy.legs and origin.source.anatomy.legs):
        return
    take_offs = _take_offs(origin.source) & origin.followed
    if not (jumps := runs(widen(take_offs, round(limits.RUN_UP_SECONDS * played.fps)))):
        return
    for tail in tails:
        swing, level = max(_tail_swing(played, tail, slice(first, last + 1)) for first, last in jumps)
        needed = limits.TAIL_SWING * amount * level  # a jump does not swing a tail that hangs straight down
        bones = played.character.names([tail[0]])
        message = f'The body jumps, and "{bones[0]}" swings only {swing:.0f}°. Raise Follow-Through, or pair it.'
        frames = Frames(jumps[0][0], jumps[-1][1], int(take_offs.argmax()))
        yield limits.STIFF_TAIL.finding(1 - swing / max(needed, 1e-9), message, bones, frames)
