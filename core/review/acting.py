"""Whether a clip reads as what its source does: its gait, its main action, and a body that lies slack."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..anatomy.likeness import body_likeness
from ..maths import rotation as rot
from ..maths.arrays import Array
from ..maths.filters import slope, soften, sustained, widen
from ..motion.action import GALLOPS_FROM, RUNS_FROM
from ..settings import GaitChoice
from .character import Character
from .findings import Check, Finding, Frames, runs
from .performance import Origin, Performance

WRONG_GAIT = Check("wrong_gait", review=0.3)  # the correlation of the hind legs, the wrong way
LOST_ACTION = Check("lost_action", review=0.45)  # the share of the source's move that is missing
HELD_UP = Check("not_slack", review=0.2)  # leg lengths of daylight under the head or the trunk
RESTLESS = Check("not_slack", review=0.15)  # leg lengths a second

# Lengths are in leg lengths, and speeds in leg lengths a second.
_DOUBT = 1.15  # near a change of gait, either is right
_CHANGE_SECONDS = 0.6
_BLOW, _FLINCH = 0.4, 0.1  # of a hand or a foot, and of the head: a smaller move is not what a clip is about
_BLOW_SECONDS = 0.35  # it goes that far in this time
_SPRING = 0.3  # of the pelvis, in that time: a jump, though the feet hardly leave the floor
_RUN_UP_SECONDS = 1.0  # arms swing this long before a jump or a fall
_FALL_SECONDS = 2.5
_PAW = 0.5  # of its move
_ALIKE = 0.5
_MOST_ASKED = 0.8  # no body need go further to be seen
_LIES = 0.15  # the daylight under the head and the trunk of a body that lies
_LIMP = 0.1
_SETTLING_SECONDS = 0.3


def _together(played: Performance) -> Array:
    """(frames,): 1 where the hind legs swing as one, and -1 where they go by turns."""
    anatomy, reach = played.anatomy, round(_CHANGE_SECONDS * played.fps)
    if len(anatomy.hind) < 2:
        return np.zeros(len(played))
    feet = np.stack([leg.tip.at(played.motion) - played.trunk[:, 0] for leg in anatomy.hind], axis=1)
    left, right = slope(played.as_faced(feet)[..., 1]).T
    both, each = (
        np.convolve(part, np.ones(2 * reach + 1))[reach:][: len(left)]
        for part in (2 * left * right, left**2 + right**2)
    )
    return both / (each + 1e-12)


def in_its_gait(played: Performance, origin: Origin) -> Array:
    """(frames,) bool: where the target may step in its way, and need not move as the source's limbs do."""
    source, choice, legs = origin.source, origin.settings.gait, len(played.anatomy.legs)
    if choice == GaitChoice.SOURCE or (choice == GaitChoice.AUTO and legs == len(source.anatomy.legs)):
        return np.zeros(len(played), bool)
    is_quick = source.contacts.speeds > GALLOPS_FROM / _DOUBT**2
    has_no_match = choice == GaitChoice.OWN or not (legs and source.anatomy.legs)
    differs = has_no_match | (is_quick & (legs > 2)) | (_together(source) * _together(played) < -(WRONG_GAIT.review**2))
    moves = source.contacts.steps | (has_no_match and not source.contacts.grounded)
    return widen(moves & differs, round(_CHANGE_SECONDS * played.fps))


def _gaits_shown(character: Character) -> list[tuple[float, bool]]:
    """Each walking example's speed, and whether its hind legs go together."""
    examples = [Performance(character, motion) for motion in character.examples if len(motion) > 3]
    return [
        (float(np.median(example.contacts.speeds[steps])), bool(_together(example)[steps].mean() > 0))
        for example in examples
        if (steps := example.contacts.steps).mean() > 0.5
    ]


def wrong_gait(played: Performance, origin: Origin) -> Iterator[Finding]:
    source, legs = origin.source, len(played.anatomy.legs)
    if legs not in (2, 4) or legs == len(source.anatomy.legs):
        return
    shown, speeds = played.character.habit(_gaits_shown), source.contacts.speeds
    hops = any(is_bound for _, is_bound in shown)
    if legs == 4:
        trots_up_to = max([GALLOPS_FROM, *(speed for speed, is_bound in shown if not (is_bound or hops))])
        wanted = (speeds > _DOUBT * trots_up_to) * 1 - (speeds < RUNS_FROM / _DOUBT) * (_together(source) < 0)
    else:
        wanted = np.full(len(played), 0 if hops else -1)
    wrong = -wanted * _together(played) * (source.contacts.steps & source.on_its_feet & origin.followed)
    wrong = sustained(wrong, round(_CHANGE_SECONDS * played.fps / 2))
    for frames, amount, _ in WRONG_GAIT.stretches(wrong[:, None], played.fps):
        faults = ("trots", "gallop") if wanted[frames.worst] > 0 else ("gallops", "walk")
        faults = ("hops", "run") if legs == 2 else faults
        message = "It {} at a speed at which it would {}. Set Gait to Auto or Own, or add an example of that gait."
        bones = played.character.names(leg.end for leg in played.anatomy.hind)
        finding = WRONG_GAIT.finding(amount, message.format(*faults), bones, frames)
        yield replace(finding, severity="NOTE") if origin.settings.gait == GaitChoice.SOURCE else finding


def _extremities(played: Performance) -> tuple[list[int], Array]:
    """The head and the ends of the limbs and tails, and where they are (frames, ends, 3), in leg lengths."""
    anatomy, motion = played.anatomy, played.motion
    tails = [part.joints[-1] for part in anatomy.all("tail")]
    ends = [anatomy.head.joint, *(limb.end for limb in anatomy.limbs), *tails]
    points = [played.trunk[:, 2], *(limb.tip.at(motion) for limb in anatomy.limbs)]
    return ends, np.hstack([np.stack(points, axis=1), motion.positions[:, tails]]) / anatomy.leg_length


def _quick_moves(points: Array, fps: float) -> Array:
    """(frames, points): how far each goes in a blow's time around the frame."""
    reach, frames = max(1, round(_BLOW_SECONDS * fps / 2)), np.arange(len(points))
    return rot.length(points[np.minimum(frames + reach, len(points) - 1)] - points[np.maximum(frames - reach, 0)])


def _blows(source: Performance) -> Array:
    """(frames, 1 + limbs): the quick moves of the head and the limbs that are large, while it stands."""
    springs = _quick_moves(source.trunk[:, :1, 2:] / source.anatomy.leg_length, source.fps)[:, 0] > _SPRING
    busy = source.contacts.steps | source.contacts.jumps | springs | ~source.on_its_feet
    busy = widen(busy, round(_RUN_UP_SECONDS * source.fps))
    moves = _quick_moves(_extremities(source)[1][:, : 1 + len(source.anatomy.limbs)], source.fps)
    is_large = moves > np.where(np.arange(moves.shape[1]), _BLOW, _FLINCH)
    return moves * is_large * ~busy[:, None] * source.contacts.grounded


def in_its_way(played: Performance, origin: Origin) -> Array:
    """(frames,) bool: where a body of another build lunges or goes slack, and does not hold itself as the source."""
    source = origin.source
    if body_likeness(source.anatomy, played.anatomy) > _ALIKE:
        return np.zeros(len(played), bool)
    lunges = widen(_blows(source).any(axis=1), round(_RUN_UP_SECONDS * played.fps))
    return lunges | widen(_lies_slack(source), round(_FALL_SECONDS * played.fps))


def lost_action(played: Performance, origin: Origin) -> Iterator[Finding]:
    """The source's largest quick move must show in some part of the target, against its size."""
    source, anatomy, fps = origin.source, played.anatomy, played.fps
    if not (wanted := _blows(source) * origin.followed[:, None]).any():
        return
    frame, end = np.unravel_index(wanted.argmax(), wanted.shape)
    parts, got = _extremities(played)
    # A paw does not tell a hand's blow by itself, and a tail that merely swings after the body tells nothing.
    led = {part.joints[-1] for pair in origin.pairs if (part := anatomy.part_with(pair.target))}
    is_kick = 0 < end <= len(source.anatomy.legs)
    limbs = [_PAW if limb.part.kind == "leg" and not is_kick else 1 for limb in anatomy.limbs]
    shares = [1, *limbs, *(tail in led for tail in parts[1 + len(limbs) :])]
    got = widen((_quick_moves(got, fps) * shares).max(axis=1), round(_BLOW_SECONDS * fps))[frame]
    scale = min([1, *(origin.settings.exaggeration * pair.exaggeration for pair in origin.pairs)])
    share = got / (min(wanted[frame, end], _MOST_ASKED) * scale)
    first, last = next(run for run in runs(wanted[:, end] > 0) if run[0] <= frame <= run[1])
    (bone,) = source.character.names([_extremities(source)[0][int(end)]])
    message = (
        f'The source\'s main move is that of "{bone}", and the target shows only {share:.0%} of it. '
        "Pair that bone with the head, or raise Exaggeration."
    )
    frames = Frames(first, last, int(frame))
    yield LOST_ACTION.finding(float(1 - share), message, played.character.names(parts[:1]), frames)


def _daylight(played: Performance) -> Array:
    """(frames, 2): under the trunk and under the head, in leg lengths."""
    anatomy = played.anatomy
    trunk = [anatomy.hips, *(joint for part in anatomy.all("spine") for joint in part.joints)]
    trunk += [leg.part.joints[0] for leg in anatomy.legs]
    groups = np.isin(anatomy.solid, trunk), np.isin(anatomy.solid, anatomy.skeleton.subtree(anatomy.head.joint))
    skins = np.column_stack([played.clearances[:, group].min(axis=1, initial=np.inf) for group in groups])
    return np.minimum(skins, played.heights(played.trunk[:, ::2])) / anatomy.leg_length


def _restlessness(played: Performance) -> Array:
    """(frames, ends): the speed of each of its `_extremities`."""
    return soften(rot.length(slope(_extremities(played)[1])) * played.fps, _SETTLING_SECONDS * played.fps / 3)


def _lies_slack(source: Performance) -> Array:
    """(frames,) bool: it lies still with its head down, or the clip ends as it comes to that."""
    if not (source.contacts.grounded and source.anatomy.legs):
        return np.zeros(len(source), bool)
    lies = (_daylight(source).max(axis=1) < _LIES) & ~source.on_its_feet
    rests = _restlessness(source).max(axis=1) < _LIMP
    rests = sustained(rests * 1, round(_SETTLING_SECONDS * source.fps / 2)) > 0
    rests[-1] |= source.on_its_feet[0]
    return lies & rests


def not_slack(played: Performance, origin: Origin) -> Iterator[Finding]:
    source, anatomy = origin.source, played.anatomy
    if not (slack := _lies_slack(source) & origin.followed).any():
        return
    advice = "Raise Follow Source, or add an example that lies so."
    for frames, height, items in HELD_UP.stretches(_daylight(played) * slack[:, None], played.fps):
        part, joint = (("trunk", anatomy.hips), ("head", anatomy.head.joint))[items[0]]
        message = f"The source lies slack, and the target holds its {part} {height:.0%} of a leg's length up. {advice}"
        yield HELD_UP.finding(height, message, played.character.names([joint]), frames)
    stirring = _restlessness(played) - 2 * _restlessness(source).max(axis=1, keepdims=True)
    stirring = sustained(stirring * slack[:, None], round(_SETTLING_SECONDS * played.fps / 2))
    for frames, speed, items in RESTLESS.stretches(stirring, played.fps):
        bones = played.character.names(_extremities(played)[0][item] for item in items)
        message = f'The source lies slack, and "{bones[0]}" goes on moving. {advice}'
        yield RESTLESS.finding(speed, message, bones, frames)
