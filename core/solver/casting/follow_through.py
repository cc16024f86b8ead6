"""Follow-through: free chains lag their parent as damped springs, driven by the trunk's acceleration."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from ...anatomy.anatomy import UP, Anatomy, PartKind, onward
from ...anatomy.likeness import trunk_direction
from ...maths import rotation as rot
from ...maths.arrays import Array
from ...maths.filters import lerp, saturate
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
    are_people = mapping.body_likeness > 0.5 and trunk_direction(body)[2] > 0.8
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


def kernels(fps: float) -> Array:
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
    moving = rate_of(rate_of(offsets, fps, period), fps, period) + np.column_stack([path.real, path.imag, 0 * yaw_rate])
    spin = rate_of(tilts, fps, period) @ tilts.swapaxes(1, 2)
    spin = np.column_stack([spin[:, 2, 1], spin[:, 0, 2], spin[:, 1, 0]]) + yaw_rate[:, None] * UP
    return np.hstack([moving, rate_of(spin, fps, period)], dtype=np.float32)


def lags(driving: Array, fps: float, period: int) -> Array:
    """(frames, springs, 7): each spring's displacement, by causal convolution with `kernels`.

    `driving` (frames, 7) holds the six `accelerations` and the size of the lunge.
    """
    taps = kernels(fps)
    past = np.arange(1 - len(taps), len(driving))
    wide = driving[past % period] if period else driving[past.clip(0)] * (past >= 0)[:, None]
    springs = [[np.convolve(column, kernel, "valid") for column in wide.T] for kernel in taps.T]
    return np.array(springs, np.float32).transpose(2, 0, 1)


def turns(library: Library, chains: tuple[FreeChain, ...], lag: Array, trunk: TrunkGoals, tone: Array) -> Turns:
    """The joint rotations that the springs' displacements `lag` give each chain. They fade with `tone` (frames,)."""
    if not chains:
        return {}
    body, balance = library.anatomy, lag[..., -1] * np.float32(-_COUNTERWEIGHT * (2 * np.pi * _HERTZ) ** 2)
    lag = rot.unrotate(trunk.tilts[:, None, None], lag[..., :-1].reshape(*lag.shape[:2], 2, 3))
    found: Turns = {}
    for chain in chains:
        joints, (sway, drag, most) = list(chain.joints), _RESPONSE[chain.kind]
        bones = library.standing_bones[joints]
        along = np.cumsum(rot.length(bones)) / max(rot.length(bones).sum(), 1e-12)
        at = along * (len(_HERTZ) - 1) * (1 if chain.kind == PartKind.TAIL else 0.5)
        springs = np.maximum(1 - np.abs(at[:, None] - np.arange(len(_HERTZ))), 0).astype(np.float32)
        moved, turned = np.einsum("js,fskc->kfjc", springs, lag)
        ways, moved = rot.unit(bones), moved + (balance @ springs.T)[..., None] * UP * (chain.kind == PartKind.TAIL)
        swings = sway * rot.cross(ways, moved) + drag * (turned - ways * rot.dot(turned, ways)[..., None])
        sizes, length = rot.length(swings), max(float(rot.length(bones).sum()), 1e-12)
        swings *= (saturate(sizes, most / 2, most) / np.maximum(sizes, 1e-12))[..., None]
        swings *= (chain.amount * min(_HEAVY * body.leg_length / length, 1) * lerp(_AT_BASE, 1, along) * tone[:, None])[
            ..., None
        ]
        # Limit the downward swing to the room above the floor, which would otherwise stop it with a jolt.
        falls = rot.unit(rot.cross(UP, bones.sum(axis=0)))
        tip = (
            body.skeleton.heads[joints[0], 2] + bones[:, 2].sum() - body.floor + trunk.heights[:, :1] - body.heights[0]
        )
        room, down = np.maximum(tip / length, _LEAST_ROOM), (swings @ falls).clip(0)
        swings -= (down - room * np.tanh(down / room))[..., None] * falls
        found |= dict(zip(joints, np.diff(swings, axis=1, prepend=0).swapaxes(0, 1), strict=True))
    return found
