"""Locomotion without legs: the body wave of a snake or a fish, and a wingbeat."""

from __future__ import annotations

import numpy as np

from ...anatomy.anatomy import UP, Anatomy, Limb, PartKind
from ...maths import rotation as rot
from ...maths.arrays import Array
from ...maths.filters import ramp
from ...motion.action import Action, stride_starts
from ...motion.clip import WALKING_PACE
from ...motion.root_track import flat
from ..correspondence.mapping import Mapping
from ..matching.library import Library
from .carriage import Turns, against_parents
from .gait_cycles import SWING_SAMPLES, ExampleStride, GaitCycle, GaitStyle

_CRUISE = 1.5  # in leg lengths a second: the speed that an example on the spot is taken to show
_FREQUENCY = 1.1  # beats a second of a procedural beat, at that speed
_RATE, _IDLING = 0.7, 0.35  # the frequency grows as this power of speed, from this share of its usual value
_FASTEST = 2.4  # and up to this many times its usual value
_LEAST_BEAT = 0.015  # in body sizes: an example that moves its wings or its body less is an idle or a glide
_FIN = 0.22  # in body sizes: a shorter wing only steers, and the body does the work
_TRAVELLING_WAVE = 0.3  # the second singular value of a body's sway over the first: high in a wave, low in a wag
_WAVES, _WAVE = 1.25, np.radians(35)  # wavelengths along the body, and the amplitude
_FLAP, _FLAP_LAG = np.radians(38), 1.2  # a wing's amplitude, and its tip's phase lag in radians
_WAVE_ONSET = (-0.15, 0.3)  # places along the body: the wave grows behind the head, which stays steady


def _winged(body: Anatomy) -> list[Limb]:
    return [limb for limb in body.limbs if limb.part.kind == PartKind.WING and limb.length > _FIN * body.size]


def _wings(body: Anatomy) -> list[int]:
    return [joint for limb in _winged(body) for joint in limb.joints]


def _line(body: Anatomy) -> list[int]:
    """The joints along the middle of the body."""
    return [joint for joint in body.primary if not body.sides[joint]]


def only_flies(library: Library) -> bool:
    return library.has_examples and bool(_wings(library.anatomy)) and not library.grounded.any()


def is_undriven(mapping: Mapping, flies: bool) -> bool:
    """Whether no part of the source drives the target's wings or its body wave."""
    if wings := set(_wings(mapping.target)):
        return not (flies and any(link.target in wings for link in mapping.links))
    return bool(mapping.source.legs) and not mapping.target.legs


def under_way(action: Action, flies: bool) -> Array:
    """(frames,): 1 where a beat is needed: always in flight, and on the floor only while travelling."""
    moving = ramp(np.abs(action.velocity), (WALKING_PACE / 2, 2 * WALKING_PACE)) * action.stepping
    return (np.maximum(moving, flies) * action.tone).astype(np.float32)


def rates(ratios: Array) -> Array:
    """The beat's frequency as a multiple of its usual one, for speeds given as `ratios` of its usual speed."""
    return np.clip(ratios**_RATE, _IDLING, _FASTEST)


def beat_of(library: Library, stance: ExampleStride) -> GaitCycle:
    """The example with the widest steady beat, or else a procedural one. The frequency is 0 if the body cannot beat."""
    body = library.anatomy
    joints = _wings(body) or _line(body)
    points = library.points(joints) / np.float32(body.size)
    played, pace, frequency, best = stance, _CRUISE, _FREQUENCY * (len(joints) > 2 and _can_beat(body)), _LEAST_BEAT
    for number, clip in enumerate(library.clips):
        rows = points[library.starts[number] :][: len(clip)]
        swings = (rows - rows.mean(axis=0)) @ (UP if _wings(body) else body.left)
        # The median discounts a strike, in which only the front moves. `reared` discounts a raised body.
        reared = 0 if _wings(body) else np.ptp(rows[..., 2], axis=1).mean()
        size = float(np.median(swings.std(axis=0))) / (1 + 10 * reared) * (1 + clip.travels)
        widest = swings[:, swings.std(axis=0).argmax()]
        marks = stride_starts(widest / max(widest.std(), 1e-9), np.ones(len(clip)), clip.period)
        walks, shapes = (
            library.grounded[library.starts[number]] and library.paces[number],
            np.linalg.svd(swings, compute_uv=False),
        )
        is_fit = not (body.legs and walks) if _wings(body) else shapes[1:2].sum() > _TRAVELLING_WAVE * shapes[0]
        if size > best and is_fit and frequency and len(marks) > (not clip.period):
            length = clip.period or float(marks[-1] - marks[-2])
            played, best = ExampleStride(number, 0.0 if clip.period else float(marks[-2]), length), size
            pace, frequency = library.paces[number] if clip.travels else _CRUISE, clip.fps / length
    none = np.zeros(0)
    swings = np.zeros((SWING_SAMPLES, 0, 3))
    return GaitCycle(
        GaitStyle.WALK, pace or _CRUISE, frequency, none, none, none, none, swings, played, played is stance
    )


def _can_beat(body: Anatomy) -> bool:
    """Whether it has wings, or is a long body that lies level."""
    extent = np.ptp(body.skeleton.heads[_line(body)] @ body.forward)
    return bool(_wings(body)) or (not body.legs and extent > 0.5 * body.size)


def turns(body: Anatomy, bones: Array, shares: Array, angles: Array) -> Turns:
    """The joint rotations of a procedural beat. `shares` scale it, and `angles` are its phase in radians.

    `bones` (joints, 3) are the bone vectors in the examples' resting pose.
    """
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
    yaws = shares[:, None] * (_WAVE * waves * ramp(behind, _WAVE_ONSET) + straighten) * level
    return against_parents(body, {joint: yaws[:, [n]] * UP for n, joint in enumerate(joints)})
