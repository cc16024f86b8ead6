"""The review of a robot: ranges, speeds, collisions, contacts and balance, in its own units."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import bpy
import numpy as np

from ...core.maths.arrays import Array
from ...core.motion.root_track import flat
from ...core.review.findings import Check, Finding, Frames, Severity
from ...core.review.intervals import held_for
from ...core.review.limits import JOLT
from ...core.review.performance import Performance
from ...core.robot.measures import Measures, measure
from ...core.steps import Steps
from .playing import STRAY, ExampleStride, played_steps
from .stored import is_robot

RANGE = Check("joint_range", review=0.01, fail=1)  # degrees, or millimetres of a slide
OFF_AXIS = Check("joint_range", review=STRAY, fail=10 * STRAY)  # leg lengths
SPEED = Check("joint_speed", review=1.001, fail=1.2)  # of the joint's limit
OVERLAP = Check("self_collision", review=4, fail=10)  # millimetres
SUNK = Check("ground_penetration", review=4, fail=10)  # millimetres
ALOFT = Check("floating", review=10, fail=100)  # millimetres
SLIDING = Check("foot_sliding", review=10, fail=50)  # centimetres a second
BALANCE = Check("balance", review=20)  # millimetres
FIGURES = "robot_figures"

# What the review of any rig guesses from its bones and its skin, and a robot's file says exactly.
_REPLACED = ("joint_range", "ground_penetration", "foot_sliding", "hand_through_body", "legs_crossing", "lost_stance")
_SLIDING_SECONDS = 0.15
_FLIGHT_SECONDS = 1.2  # no jump lasts longer
_STILL_SECONDS = 0.4


def with_robot_steps(
    findings: Sequence[Finding],
    target: bpy.types.Object,
    action: bpy.types.Action,
    scene: bpy.types.Scene,
    frames: Array,
    result: Performance,
) -> Steps[list[Finding]]:
    """`findings` are those of any rig, and all have the action's frame numbers."""
    if not is_robot(target):
        return list(findings)
    played = yield from played_steps(target, action, scene, frames, result.fps)

    def floor_under(points: Array) -> Array:
        ground = result.terrain.at(flat(points)) if result.terrain else np.full(points.shape[:-1], played.robot.floor)
        return ground + result.character.floor_offset

    measures = measure(played.robot, played.motion, floor_under)
    found = [*_joints(played, measures), *_contacts(played, measures), _figures(played, measures)]
    kept = [finding for finding in findings if finding.check not in _REPLACED]
    kept = [replace(finding, severity=Severity.NOTE) if _is_a_robots_way(finding) else finding for finding in kept]
    return kept + [finding.moved(int(frames[0])) for finding in found if finding.excess > 1]


def _is_a_robots_way(finding: Finding) -> bool:
    """Links may not touch, so a hand stops short. Feet may not skim, so they stop more sharply than the source's."""
    return finding.check == "lost_grip" or finding.measure is JOLT


def _outside(played: ExampleStride, measures: Measures) -> Array:
    return measures.beyond * np.where(played.robot.linkage.slides, 1000, 180 / np.pi)


def _pace(played: ExampleStride, measures: Measures, frame: int, link: int) -> str:
    speed, linkage = measures.speeds[frame, link], played.robot.linkage
    unit, limit = "m/s" if linkage.slides[link] else "rad/s", played.robot.speed_limits[link]
    return f'"{linkage.joint_names[link]}" reaches {speed:.3g} {unit}, {speed / limit:.0%} of its {limit:.4g} {unit}'


def _joints(played: ExampleStride, measures: Measures) -> Iterator[Finding]:
    linkage, fps = played.robot.linkage, played.motion.fps
    for frames, amount, links in RANGE.stretches(_outside(played, measures), fps):
        link, bones = links[0], [played.bones[link] for link in links]
        bound = "outside its range" if linkage.leaders[link] == link else "from where the joint that it mimics puts it"
        message = f'"{linkage.joint_names[link]}" is {amount:.2f}{" mm" if linkage.slides[link] else "°"} {bound}.'
        yield RANGE.finding(amount, message, bones, frames)
    for frames, amount, _ in OFF_AXIS.stretches(played.strays, fps):
        message = f'"{played.first_astray}" moves as its joint cannot. Key only the channel that is not locked.'
        yield OFF_AXIS.finding(amount, message, [played.first_astray], frames)
    for frames, amount, links in SPEED.stretches(measures.speeds / played.robot.speed_limits, fps):
        message = f"{_pace(played, measures, frames.worst, links[0])}."
        yield SPEED.finding(amount, message, [played.bones[link] for link in links], frames)


def _contacts(played: ExampleStride, measures: Measures) -> Iterator[Finding]:
    fps, bones = played.motion.fps, played.bones
    for frames, depth, _ in OVERLAP.stretches(1000 * measures.overlaps[:, None], fps):
        first, second = (bones[link] for link in measures.overlapping[frames.worst])
        message = f'"{first}" and "{second}" overlap by {depth:.1f} mm.'
        yield OVERLAP.finding(depth, message, [first, second], frames)
    for frames, depth, links in SUNK.stretches(1000 * measures.depths, fps):
        message = f'"{bones[links[0]]}" goes {depth:.1f} mm under the floor.'
        yield SUNK.finding(depth, message, [bones[link] for link in links], frames)
    for frames, gap, _ in ALOFT.stretches(held_for(1000 * measures.clearance[:, None], _FLIGHT_SECONDS * fps), fps):
        is_inverted = np.median(played.motion.turns[frames.span, 2, 2]) < 0
        hint = " It is upside down, as when a file's quaternions are w x y z, and not x y z w." * bool(is_inverted)
        yield ALOFT.finding(gap, f"It stays {gap:.0f} mm above the floor, on nothing.{hint}", bones[:1], frames)
    for frames, speed, feet in SLIDING.stretches(held_for(100 * measures.slides, _SLIDING_SECONDS * fps), fps):
        names = [bones[link] for link in played.robot.feet[feet]]
        message = f'"{names[0]}" slides at {speed:.0f} cm/s on the floor.'
        yield SLIDING.finding(speed, message, names, frames)
    for frames, gap, _ in BALANCE.stretches(held_for(1000 * measures.overhangs[:, None], _STILL_SECONDS * fps), fps):
        message = f"It is nearly still with its centre of mass {gap:.0f} mm outside its feet, and would fall."
        yield BALANCE.finding(gap, message, bones[:1], frames)


def _figures(played: ExampleStride, measures: Measures) -> Finding:
    outside, shares = _outside(played, measures), measures.speeds / played.robot.speed_limits
    frame, link = map(int, np.unravel_index(shares.argmax(), shares.shape))
    unit = " mm" if played.robot.linkage.slides[outside.max(axis=0).argmax()] else "°"
    sliding = 100 * measures.slides.sum() / max(measures.is_down.sum(), 1)
    message = (
        f"Range: {outside.max():.2f}{unit} outside. "
        f"Speed: {_pace(played, measures, frame, link) if shares.any() else 'no joint moves'}. "
        f"Collision: {1000 * measures.overlaps.max():.1f} mm. "
        f"Contact: {1000 * measures.depths.max():.1f} mm under the floor, and feet slide {sliding:.1f} cm/s on average."
    )
    return Finding(FIGURES, Severity.NOTE, message, (), Frames(0, len(shares) - 1, frame))
