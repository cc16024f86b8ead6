"""Procedural gaits. Feet are set down along a path, the legs reach for them, and the other bones swing."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from ...core.maths import rotation as rot
from ...core.maths.arrays import Array
from .bodies import Body

FPS = 30
PITCH, ROLL, YAW = 0, 1, 2
_UNDER_BODY = 0.4  # the share of a stance after which the body passes the foot; a raised heel reaches further back
_HEEL_DOWN = 0.45  # the share of a stance before the heel starts to rise
_SETTLED = 0.75  # the share of a swing after which the foot is level again


@dataclass(frozen=True)
class Swing:
    bone: str
    axis: int
    degrees: float
    lag: float = 0.0  # in strides
    beats: int = 1  # in each stride


@dataclass(frozen=True)
class Gait:
    name: str
    stride_frames: int
    speed: float  # metres a second
    footfalls: tuple[float, ...]  # when in the stride each leg lands
    stance: float  # the share of a stride that a foot is down
    lift: float  # of a foot, in metres
    heel_degrees: float
    crouch: float  # how far the hips ride below their rest, in metres
    bounce: float  # they are highest in the middle of a stance, or lowest if this is negative
    swings: list[Swing] = field(default_factory=list)
    strides: int = 1
    turn_rate: float = 0.0  # to the left, in radians a second. A gait that goes straight is played in place


def _tail(axis: int, degrees: float, beats: int = 1) -> list[Swing]:
    return [Swing(f"Tail{link + 1}", axis, degrees, 0.12 * link / beats, beats) for link in range(4)]


CURVED_WALK = Gait(
    "Curved Walk",
    stride_frames=32,
    speed=1.05,
    footfalls=(0.0, 0.5),
    stance=0.6,
    lift=0.06,
    heel_degrees=42,
    crouch=0.034,
    bounce=0.02,
    swings=[
        Swing("Hips", YAW, 5, 0.5),
        Swing("Chest", YAW, 10),
        Swing("Head", YAW, 5, 0.5),
        *(Swing(f"UpperArm.{side}", PITCH, 20, lag) for side, lag in (("L", 0.0), ("R", 0.5))),
        *(Swing(f"Forearm.{side}", PITCH, 11, lag + 0.07) for side, lag in (("L", 0.0), ("R", 0.5))),
    ],
    strides=5,
    turn_rate=0.26,
)
EXAMPLES = (
    Gait(
        "Walk",
        stride_frames=30,
        speed=0.72,
        footfalls=(0.0, 0.5, 0.25, 0.75),
        stance=0.62,
        lift=0.07,
        heel_degrees=38,
        crouch=0.03,
        bounce=0.008,
        swings=[
            Swing("Pelvis", YAW, 4, 0.5),
            Swing("Back", YAW, 4),
            Swing("Ribs", YAW, 4, 0.8),
            Swing("Neck", PITCH, 4, 0.3, beats=2),
            Swing("Head", PITCH, 3, 0.1, beats=2),
            *_tail(YAW, 11),
        ],
    ),
    Gait(
        "Trot",
        stride_frames=18,
        speed=1.7,
        footfalls=(0.0, 0.5, 0.5, 0.0),
        stance=0.45,
        lift=0.12,
        heel_degrees=50,
        crouch=0.05,
        bounce=-0.018,
        swings=[
            Swing("Neck", PITCH, 4, 0.3, beats=2),
            *(Swing(f"Ear.{side}", PITCH, 9, 0.1, beats=2) for side in "LR"),
            *_tail(PITCH, 6, beats=2),
        ],
    ),
    Gait(
        "Idle",
        stride_frames=72,
        speed=0.0,
        footfalls=(0.0, 0.0, 0.0, 0.0),
        stance=0.5,
        lift=0.0,
        heel_degrees=0,
        crouch=0.01,
        bounce=0.004,
        swings=[Swing("Neck", YAW, 9), Swing("Head", YAW, 12, 0.08), *_tail(YAW, 7)],
    ),
)


def perform(body: Body, gait: Gait) -> tuple[dict[str, Array], dict[str, Array]]:
    """On each frame: each bone's turn from rest, and where its head is."""
    strides = np.arange(gait.strides * gait.stride_frames + 1) / gait.stride_frames
    place, facing = _path(gait, strides)
    rests = {bone.name: np.asarray(bone.head, float) for bone in body.bones}
    hips = next(bone.parent for bone in body.bones if bone.name == body.legs[0][0])
    rise = gait.bounce * np.cos(4 * np.pi * (strides - gait.stance / 2)) - gait.crouch
    turns: dict[str, Array] = {}
    heads: dict[str, Array] = {}
    for bone in body.bones:
        turn = turns[bone.parent] if bone.parent else facing
        start, link = (
            (heads[bone.parent], rests[bone.name] - rests[bone.parent]) if bone.parent else (place, rests[bone.name])
        )
        heads[bone.name] = start + turn @ link + np.outer(rise, (0, 0, bone.name == hips))
        for swing in (swing for swing in gait.swings if swing.bone == bone.name):
            angles = np.radians(swing.degrees) * np.cos(2 * np.pi * swing.beats * (strides - swing.lag))
            turn = turn @ rot.about_axis(swing.axis, angles)
        turns[bone.name] = turn
    for (upper, lower, foot, toe), footfall in zip(body.legs, gait.footfalls, strict=True):
        heads[toe], turns[toe], turns[foot] = _footsteps(gait, strides, footfall, rests[toe])
        heads[foot] = heads[toe] + turns[foot] @ (rests[foot] - rests[toe])
        links = rests[lower] - rests[upper], rests[foot] - rests[lower]
        turns[upper], turns[lower] = _reach(links, heads[foot] - heads[upper], facing[..., 0])
        heads[lower] = heads[upper] + turns[upper] @ links[0]
    return turns, heads if gait.turn_rate else {name: head - place for name, head in heads.items()}


def _path(gait: Gait, strides: Array) -> tuple[Array, Array]:
    """The place and facing along an arc that starts toward -Y."""
    seconds = strides * gait.stride_frames / FPS
    turned = gait.turn_rate * seconds
    chord = gait.speed * seconds * np.sinc(turned / (2 * np.pi))
    return -rot.about_z(turned / 2)[..., 1] * chord[:, None], rot.about_z(turned)


def _ease(share: Array) -> Array:
    share = np.clip(share, 0, 1)
    return share * share * (3 - 2 * share)


def _footsteps(gait: Gait, strides: Array, footfall: float, rest: Array) -> tuple[Array, Array, Array]:
    """Where the ball of one foot is, and the turns of its toe and its foot."""
    step, phase = np.divmod(strides - footfall, 1)
    swung = np.clip((phase - gait.stance) / (1 - gait.stance), 0, 1)
    place, facing = _path(gait, step + footfall + _UNDER_BODY * gait.stance + _ease(swung))
    ball = place + facing @ rest + np.outer(np.sin(np.pi * swung) ** 2, (0, 0, gait.lift))
    rising = _ease((phase / gait.stance - _HEEL_DOWN) / (1.15 - _HEEL_DOWN))
    heel = np.radians(gait.heel_degrees) * rising * (1 - _ease(swung / _SETTLED) ** 2)
    return ball, facing @ rot.about_axis(PITCH, heel * _ease(3 * swung)), facing @ rot.about_axis(PITCH, heel)


def _reach(links: tuple[Array, Array], goal: Array, left: Array) -> tuple[Array, Array]:
    """The turns of two bones that end at `goal`, bending about `left` as they do at rest."""
    upper, lower, distance = rot.length(links[0]), rot.length(links[1]), rot.length(goal)
    hinge = rot.unit(rot.cross(*links))
    outward = rot.unit(rot.cross(goal, left * hinge[0]))
    along = np.minimum((distance**2 + upper**2 - lower**2) / (2 * distance), upper)
    knee = rot.unit(goal) * along[:, None] + outward * np.sqrt(upper**2 - along**2)[:, None]

    def aim(link: Array, direction: Array) -> Array:
        posed = rot.from_6d(np.hstack([direction, rot.cross(outward, goal)]))
        return rot.inverse(posed) @ rot.from_6d(np.hstack([link, hinge]))

    return aim(links[0], knee), aim(links[1], goal - knee)
