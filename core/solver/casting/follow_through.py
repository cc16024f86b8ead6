"""Follow-through: free chains lag their parent as damped springs, driven by the trunk's acceleration."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ...anatomy.anatomy import UP, Anatomy, PartKind, onward
from ...anatomy.likeness import trunk_direction
from ...maths import rotation as rot
from ...maths.arrays import Array
from ...maths.filters import lerp, saturate
from ...memo import once
from ...motion.action import rate_of
from ..correspondence.mapping import Mapping
from ..matching.library import Library
from .carriage import Turns
from .trunk import TrunkGoals

_HERTZ = np.array([2.6, 1.7, 1.15])  # of the springs at a chain's base, its middle and its tip
_DAMPING = 0.45  # the damping ratio
_REACH_SECONDS = 1.4  # by then the slowest has died away
# By kind: radians of bend for each leg length of lag, radians for each radian of lag, and the largest bend.
_RESPONSE = {
    PartKind.TAIL: (4.2, 1.1, np.radians(75)),
    PartKind.HEAD: (0.9, 0.35, np.radians(18)),
    PartKind.OTHER: (3.0, 0.8, np.radians(40)),
}
_COUNTERWEIGHT = 0.3  # of a lunge: a tail rises to balance it, as if it lagged this far
_HEAVY = 1.3  # in leg lengths: a longer chain bends less, so that its tip goes no further
_LEAST_ROOM = 0.05  # radians: a chain may always swing down this far
_SHORTEST = 0.04  # in body sizes: a shorter branch is an eyelid or a lip
_EAR = re.compile(r"(?<![a-z])ear|(?<=[a-z])Ear|^Ear|(?<![A-Za-z])Ear|[Aa]ntenn")
_AT_BASE = 0.25  # a chain's base swings by this share of what its tip does
_UPRIGHT = 0.8  # the vertical part of a person's trunk direction


@dataclass(frozen=True)
class FreeChain:
    kind: PartKind  # TAIL, HEAD or OTHER
    joints: tuple[int, ...]
    amount: float


def free_chains(mapping: Mapping, amount: float, excluded: Collection[int] = ()) -> tuple[FreeChain, ...]:
    """The unpaired chains that get springs.

    `amount` is the Follow-Through setting. Between people, hair and clothes get only the part of it above 1.
    """
    body, linked = mapping.target, {link.target for link in mapping.links}
    are_people = mapping.body_likeness > 0.5 and trunk_direction(body)[2] > _UPRIGHT
    trunk, found = set(body.skeleton.lineage(body.pelvis.joint)), []
    for part in body.parts:
        if (part.kind == PartKind.TAIL or (part.kind == PartKind.HEAD and not are_people)) and not linked.intersection(
            part.joints
        ):
            found.append(FreeChain(part.kind, tuple(joint for joint in part.joints if joint not in trunk), amount))
    for branch in _branches(body):
        if not linked.intersection(body.skeleton.subtree(branch[0])):
            found.append(FreeChain(PartKind.OTHER, branch, amount - are_people))
    found = [chain for chain in found if chain.amount > 0 and chain.joints and not set(chain.joints) & set(excluded)]
    return tuple(found) if body.limbs else ()


def _branches(body: Anatomy) -> list[tuple[int, ...]]:
    """Ears, antennae, trunks, hair and clothes: loose chains that hang from the midline.

    A jaw is too short to count.
    """
    skeleton, primary, found = body.skeleton, set(body.primary), []
    starts = [child for joint in body.primary if not body.sides[joint] for child in skeleton.children[joint]]
    for start in starts:
        if start in primary:
            continue
        line = onward(body.main_child, start)
        while len(children := skeleton.children[line[-1]]) == 1:
            line.append(children[0])
        moving = [joint for joint in line if len(body.probes[joint]) or body.dress[joint]]
        length = skeleton.length_of(line) + rot.length(skeleton.tails[line[-1]] - skeleton.heads[line[-1]])
        is_loose = (
            body.dress[start] or _EAR.search(skeleton.names[start]) or len(moving) > (1 if body.sides[start] else 3)
        )
        if len(skeleton.children[start]) > 1 and body.dress[start]:
            starts += skeleton.children[start]  # the root of a skirt or of a head of hair
        elif moving and is_loose and length > _SHORTEST * body.size:
            found.append(tuple(moving))
    return found


@lru_cache(4)
def _kernels(fps: float) -> Array:
    """(taps, springs): each spring's impulse response, -exp(-ζωt) sin(ω't) / ω' dt, with ω' = ω √(1 - ζ²)."""
    seconds, rates = (np.arange(round(_REACH_SECONDS * fps))[:, None] + 0.5) / fps, 2 * np.pi * _HERTZ
    ringing = rates * np.sqrt(1 - _DAMPING**2)
    return (-np.exp(-_DAMPING * rates * seconds) * np.sin(ringing * seconds) / ringing / fps).astype(np.float32)


def accelerations(velocity: Array, yaw_rate: Array, offsets: Array, tilts: Array, fps: float, period: int) -> Array:
    """(frames, 6): the trunk's linear and angular acceleration, in the ground frame's axes.

    `velocity` (complex) and `yaw_rate` are the ground frame's, per second. `offsets` and `tilts` are the trunk's place
    and rotation within it. Lengths are in leg lengths.
    """
    path = rate_of(velocity, fps, period) + 1j * yaw_rate * velocity
    first = np.empty((len(offsets), 6), np.float32)
    first[:, :3] = rate_of(offsets, fps, period)
    # The angular velocity is the skew-symmetric part of Ṙ Rᵀ.
    first[:, 3:] = rot.dot(rate_of(tilts, fps, period).take([2, 0, 1], 1), tilts.take([1, 2, 0], 1))
    first[:, 5] += yaw_rate
    second = rate_of(first, fps, period)
    second[:, 0] += path.real
    second[:, 1] += path.imag
    return second


def lags(driving: Array, rows: Array, fps: float, period: int) -> Array:
    """(rows, springs, 7): each spring's displacement on these `rows`, by causal convolution with `_kernels`.

    `driving` (the clip's rows, 7) holds the six `accelerations` and the size of the lunge.
    """
    taps = _kernels(fps)
    past = rows[:, None] - np.arange(len(taps))
    wide = driving.take(past, 0, mode="wrap") if period else driving.take(past, 0, mode="clip") * (past >= 0)[..., None]
    return taps.T @ wide


@dataclass(frozen=True, eq=False)
class _Response:
    """How the joints of all free chains, one chain after another, answer the springs. Arrays are by joint."""

    joints: list[int]
    swings: Array  # (springs * 6, joints * 3): their rotation vectors are linear in the lags
    balance: Array  # (springs, joints * 3): the same for the lagged size of a lunge
    most: Array
    gains: Array
    falls: Array  # (joints, 3): the axis about which the chain swings down
    tip_heights: Array  # of the chain's tip above the floor, when the pelvis is on it
    lengths: Array  # of the chain
    has_parent: Array  # whether the joint before is in the same chain


@once
def _response(library: Library, chains: tuple[FreeChain, ...]) -> _Response:
    body, parts = library.anatomy, []
    for chain in chains:
        (sway, drag, most), is_tail = _RESPONSE[chain.kind], chain.kind == PartKind.TAIL
        bones = library.standing_bones[list(chain.joints)]
        ways, length = rot.unit(bones), max(float(rot.length(bones).sum()), 1e-12)
        along, each = np.cumsum(rot.length(bones)) / length, np.ones(len(bones))
        at = along * (len(_HERTZ) - 1) * (1 if is_tail else 0.5)
        springs = np.maximum(1 - np.abs(at[:, None] - np.arange(len(_HERTZ))), 0)
        # A lag along an axis swings a bone about the normal to both. One about an axis drags it, but does not twist it.
        by_move, by_turn = rot.cross(ways[:, None], rot.IDENTITY), rot.IDENTITY - ways[:, None] * ways[..., None]
        by_lag = np.concatenate([sway * by_move, drag * by_turn], axis=1)
        rises = springs * -_COUNTERWEIGHT * (2 * np.pi * _HERTZ) ** 2 * is_tail
        tip = body.skeleton.heads[chain.joints[0], 2] + bones[:, 2].sum() - body.floor - body.heights[0]
        parts.append((
            springs[..., None, None] * by_lag[:, None],
            rises[..., None] * by_lag[:, None, 2],
            most * each,
            chain.amount * min(_HEAVY * body.leg_length / length, 1) * lerp(_AT_BASE, 1, along),
            np.outer(each, rot.unit(rot.cross(UP, bones.sum(axis=0)))),
            tip * each,
            length * each,
            np.arange(len(bones)) > 0,
        ))  # fmt: skip
    swings, balance, *others = (np.concatenate(part, dtype=np.float32) for part in zip(*parts, strict=True))
    joints = [joint for chain in chains for joint in chain.joints]
    swings, balance = (np.moveaxis(linear, 0, -2).reshape(-1, 3 * len(joints)) for linear in (swings, balance))
    return _Response(joints, swings, balance, *others)


def turns(library: Library, chains: tuple[FreeChain, ...], lag: Array, trunk: TrunkGoals, tone: Array) -> Turns:
    """The joint rotations that the springs' displacements `lag` give each chain. They fade with `tone` (frames,)."""
    response, count = _response(library, chains), len(lag)
    in_trunk = lag[..., :-1].reshape(count, -1, 3) @ trunk.tilts
    swings = (in_trunk.reshape(count, -1) @ response.swings + lag[..., -1] @ response.balance).reshape(count, -1, 3)
    sizes = rot.length(swings)
    limited = saturate(sizes, response.most / 2, response.most) / np.maximum(sizes, 1e-12)
    swings *= (limited * response.gains * tone[:, None])[..., None]
    # Limit the downward swing to the room above the floor, which would otherwise stop it with a jolt.
    room = np.maximum((response.tip_heights + trunk.heights[:, :1]) / response.lengths, _LEAST_ROOM)
    down = np.maximum(rot.dot(swings, response.falls), 0)
    swings -= (down - room * np.tanh(down / room))[..., None] * response.falls
    swings[:, 1:] -= swings[:, :-1] * response.has_parent[1:, None]
    return dict(zip(response.joints, swings.swapaxes(0, 1), strict=True))
