"""Getting along without legs: a snake's or a fish's wave, and a wingbeat."""

from __future__ import annotations

import numpy as np

from ...anatomy.anatomy import UP, Anatomy, Limb
from ...maths import rotation as rot
from ...maths.arrays import Array
from ...maths.filters import ramp
from ...motion.action import Action, passings
from ...motion.clip import WALKING_PACE
from ...motion.root_track import flat
from ..correspondence.mapping import Mapping
from ..matching.library import Library
from .carriage import Turns, against_parents
from .gait_cycles import SWING_SAMPLES, GaitCycle, Played, Style

_CRUISE = 1.5  # in leg lengths a second: the speed that an example on the spot is taken to show
_FREQUENCY = 1.1  # of a made beat, at that speed
_RATE, _IDLING = 0.7, 0.35  # the beat grows as this power of speed, from this share of itself
_FRANTIC = 2.4  # and up to this
_LEAST_BEAT = 0.015  # in body sizes: an example that moves its wings or its body less is an idle or a glide
_FIN = 0.22  # in body sizes: a shorter wing only steers, and the body does the work
_RUNS_ALONG = 0.3  # the second shape of a body's motion against its first: a wave has two, and a wag has one
_WAVES, _WAVE = 1.25, np.radians(35)  # along a body, and how far each part turns from the way ahead
_FLAP, _FLAP_LAG = np.radians(38), 1.2  # of a wing, and the radians by which its tip is late


def _winged(body: Anatomy) -> list[Limb]:
    return [limb for limb in body.limbs if limb.part.kind == "wing" and limb.length > _FIN * body.size]


def _wings(body: Anatomy) -> list[int]:
    return [joint for limb in _winged(body) for joint in limb.joints]


def _line(body: Anatomy) -> list[int]:
    """The joints along the middle of the body."""
    return [joint for joint in body.primary if not body.sides[joint]]


def only_flies(library: Library) -> bool:
    return library.has_examples and bool(_wings(library.anatomy)) and not library.grounded.any()


def is_unled(mapping: Mapping, flies: bool) -> bool:
    """Whether the source has nothing that beats for the target's wings, or that winds as its body does."""
    if wings := set(_wings(mapping.target)):
        return not (flies and any(link.target in wings for link in mapping.links))
    return bool(mapping.source.legs) and not mapping.target.legs


def under_way(action: Action, flies: bool) -> Array:
    """(frames,): off the floor a body beats to stay up, and on it only to go somewhere."""
    moving = ramp(np.abs(action.velocity), (WALKING_PACE / 2, 2 * WALKING_PACE)) * action.stepping
    return (np.maximum(moving, flies) * action.tone).astype(np.float32)


def rates(ratios: Array) -> Array:
    """Of the beat, for speeds as `ratios` of its own."""
    return np.clip(ratios**_RATE, _IDLING, _FRANTIC)


def beat_of(library: Library, stance: Played) -> GaitCycle:
    """The example that beats most steadily, or else a made beat. Its frequency is 0 if the body has nothing to beat."""
    body = library.anatomy
    joints = _wings(body) or _line(body)
    points = library.points(joints) / np.float32(body.size)
    played, pace, frequency, best = stance, _CRUISE, _FREQUENCY * (len(joints) > 2 and _can_beat(body)), _LEAST_BEAT
    for number, clip in enumerate(library.clips):
        rows = points[library.starts[number] :][: len(clip)]
        swings = (rows - rows.mean(axis=0)) @ (UP if _wings(body) else body.left)
        # In a strike only the front moves, and in a dance it is held up.
        reared = 0 if _wings(body) else np.ptp(rows[..., 2], axis=1).mean()
        size = float(np.median(swings.std(axis=0))) / (1 + 10 * reared) * (1 + clip.travels)
        widest = swings[:, swings.std(axis=0).argmax()]
        marks = passings(widest / max(widest.std(), 1e-9), np.ones(len(clip)), clip.period)
        walks, shapes = (
            library.grounded[library.starts[number]] and library.paces[number],
            np.linalg.svd(swings, compute_uv=False),
        )
        is_fit = not (body.legs and walks) if _wings(body) else shapes[1:2].sum() > _RUNS_ALONG * shapes[0]
        if size > best and is_fit and frequency and len(marks) > (not clip.period):
            length = clip.period or float(marks[-1] - marks[-2])
            played, best = Played(number, 0.0 if clip.period else float(marks[-2]), length), size
            pace, frequency = library.paces[number] if clip.travels else _CRUISE, clip.fps / length
    none = np.zeros(0)
    swings = np.zeros((SWING_SAMPLES, 0, 3))
    return GaitCycle(Style.WALK, pace or _CRUISE, frequency, none, none, none, none, swings, played, played is stance)


def _can_beat(body: Anatomy) -> bool:
    """Whether it has wings, or is a long body that lies level."""
    extent = np.ptp(body.skeleton.heads[_line(body)] @ body.forward)
    return bool(_wings(body)) or (not body.legs and extent > 0.5 * body.size)


def turns(body: Anatomy, bones: Array, shares: Array, angles: Array) -> Turns:
    """A made beat, at these `shares` of its size and these `angles` of its cycle. `bones` are as the body lies."""
    skeleton, found = body.skeleton, {}
    for wing in _winged(body):
        for rank, joint in enumerate(wing.joints):
            along = rank / len(wing.joints)
            flaps = shares * _FLAP * np.sin(angles - _FLAP_LAG * along) / (len(wing.joints) if rank else 1)
            found[joint] = (flaps * wing.part.side)[:, None] * body.forward
    if found:
        return found
    # A wave runs from the head to the tail. The head hardly turns, so that it looks where it goes.
    joints = _line(body)
    ahead = ((skeleton.heads + skeleton.tails)[joints] / 2) @ body.forward
    behind = (ahead.max() - ahead) / max(np.ptp(ahead), 1e-9)
    waves = np.sin(angles[:, None] - 2 * np.pi * _WAVES * behind * min(len(joints) / 10, 1))
    level, lying = rot.length(rot.unit(bones[joints])[:, :2]), flat(bones[joints])
    straighten = np.angle(flat((skeleton.tails - skeleton.heads)[joints]) * lying.conj())
    yaws = shares[:, None] * (_WAVE * waves * ramp(behind, (-0.15, 0.3)) + straighten) * level
    return against_parents(body, {joint: yaws[:, [n]] * UP for n, joint in enumerate(joints)})
