"""Pops, and the seam of a loop."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..maths import rotation as rot
from ..maths.arrays import Array
from ..motion import cycles
from ..rig.skeleton import Motion
from . import limits
from .character import Character, step_cosines
from .findings import Finding, Frames, Severity
from .performance import Origin, Performance

_CONTEXT = 4  # the steps to each side that `_jumps` looks at
_ADVICE = "Try a larger Patch Size or a lower Follow Source, or key a correction."


def _jumps(steps: Array, closed: bool) -> tuple[Array, Array]:
    """How far each of `steps` (frames, joints, 3) departs from its neighbours, and how much of that is a pop.

    Steps are differences from frame to frame. A jump is one odd step, and a glitch is two, there and back. The pop
    is what is left after an allowance for the accelerations around it, which a deliberate accent has too.
    """
    count = len(steps)
    wide = np.pad(steps, ((_CONTEXT, _CONTEXT), (0, 0), (0, 0)), mode="wrap" if closed else "reflect")
    changes = rot.length(np.diff(wide, axis=0))

    def step(offset: int) -> Array:
        return wide[_CONTEXT + offset :][:count]

    def busiest(*offsets: int) -> Array:
        return np.max([changes[_CONTEXT + offset :][:count] for offset in offsets], axis=0)

    expected = (step(-1) + step(1)) / 2
    jump = rot.length(steps - expected)
    odd_jump = jump - limits.ACCENT * np.maximum(busiest(-4, -3, -2, 1, 2, 3), rot.length(step(1) - step(-1)))
    expected = (step(-1) + step(2)) / 2
    glitch = np.minimum(rot.length(steps - expected), rot.length(step(1) - expected))
    odd_glitch = glitch - limits.ACCENT * np.maximum(
        busiest(-4, -3, -2, 2, 3), rot.length(steps + step(1) - 2 * expected)
    )
    return np.where(odd_jump > odd_glitch, jump, glitch), np.maximum(odd_jump, odd_glitch)


def pops(played: Performance) -> Iterator[Finding]:
    if len(played) <= _CONTEXT + 1:
        return
    character, motion = played.character, played.motion
    skeleton, members = character.skeleton, character.members
    closed = cycles.cycle_period(skeleton, motion) == len(played) - 1
    steps = np.diff(motion.tails(skeleton)[:, members], axis=0) / skeleton.size
    # A step departs from its neighbours by at most 1.5 times the greatest acceleration, which rules out most joints.
    accelerations = rot.length(np.diff(steps, axis=0, append=steps[:1] if closed else steps[-1:]))
    suspects = np.flatnonzero(1.5 * accelerations.max(axis=0) > limits.POP.near_miss)
    pop_sizes = _jumps(steps[:, suspects], closed)[1]
    for span, amount, items in limits.POP.stretches(pop_sizes, played.fps):
        member = suspects[items[0]]
        # Name the bone nearest the hips that has a real share in the jump.
        line = np.flatnonzero(np.isin(members, skeleton.lineage(members[member])))
        distances = _jumps(steps[:, line], closed)[0][span.worst]
        bones = character.names(members[[line[np.argmax(distances > distances[-1] / 4)], member]])
        message = f'"{bones[0]}" jumps in one frame, by {distances[-1]:.0%} of the body\'s size at its end. {_ADVICE}'
        snap, after = steps[[span.worst, min(span.worst + 1, len(steps) - 1)], member]
        carries_on = 0 < span.worst < len(steps) - 1 and snap @ after > limits.CARRY_ON * snap @ snap
        yield limits.POP.finding(amount, message, bones, _frames_of(span), may_be_meant=carries_on)
    yield from _flips(played, closed, pop_sizes.max(axis=1, initial=0) > limits.POP.review)


def _flips(played: Performance, closed: bool, is_pop: Array) -> Iterator[Finding]:
    """Pops in the bones' local rotations. Those on steps that are already a pop are left out."""
    character, turns = played.character, played.local_turns
    # A step departs from its neighbours by at most twice the largest step.
    is_fast = step_cosines(turns).min(axis=0) < np.cos(np.radians(limits.FLIP.near_miss / 2))
    if not len(suspects := np.flatnonzero(is_fast & character.visible)):
        return
    steps = rot.to_vector(rot.compose(turns[1:, suspects], rot.inverse(turns[:-1, suspects])))
    angles, flips = map(np.degrees, _jumps(steps, closed))
    for span, amount, items in limits.FLIP.stretches(flips, played.fps):
        if not is_pop[span.worst]:
            bones = character.names(character.members[suspects[items]])
            message = f'"{bones[0]}" flips by {min(angles[span.worst, items[0]], 180):.0f}° in one frame. {_ADVICE}'
            yield limits.FLIP.finding(amount, message, bones, _frames_of(span))


def _landmarks(character: Character) -> list[int]:
    anatomy = character.anatomy
    return [anatomy.head.joint, *(joint for limb in anatomy.limbs for joint in {*limb.part.main, limb.end})]


def _accelerations(character: Character, motion: Motion) -> Array:
    """(frames, landmarks): relative to the pelvis, in body sizes a frame squared at `SEEN_RATE`."""
    step = max(1, round(motion.fps / limits.SEEN_RATE))
    points = motion.positions[:, _landmarks(character)] - character.anatomy.pelvis.at(motion)[:, None]
    changes = np.zeros(points.shape[:2])
    if len(points) > 2 * step:
        changes[step:-step] = rot.length(points[2 * step :] - 2 * points[step:-step] + points[: -2 * step])
    return changes * (motion.fps / step / limits.SEEN_RATE) ** 2 / character.size


def _sharpest_example(character: Character) -> float:
    return max((float(_accelerations(character, example).max()) for example in character.examples), default=0.0)


def jolts(played: Performance, origin: Origin) -> Iterator[Finding]:
    """A move that is sharper than anything in the source or the examples, though it may take several frames."""
    character, source = played.character, origin.source
    usual = max(
        _accelerations(source.character, source.motion).max(), character.cached(_sharpest_example), limits.GENTLE_JOLT
    )
    sharpness = _accelerations(character, played.motion) * origin.undirected[:, None] / usual
    for frames, times, items in limits.JOLT.stretches(sharpness, played.fps):
        bones = character.names(_landmarks(character)[item] for item in items)
        message = f'"{bones[0]}" jerks {times:.1f} times as hard as anything in the source or the examples. {_ADVICE}'
        yield limits.JOLT.finding(times, message, bones, frames)


def opening_pose(played: Performance, length: int) -> Finding:
    moved = rot.length(played.motion.positions[length] - played.motion.positions[0])
    message = "It opens on a pose that jumps to the motion, as many captures do. A transfer ignores it."
    return Finding(
        limits.POP.name,
        Severity.REVIEW,
        message,
        tuple(played.character.names([int(moved.argmax())])),
        Frames(0, length - 1, 0),
    )


def _frames_of(steps: Frames) -> Frames:
    """Step n goes from frame n to frame n + 1."""
    return Frames(steps.first, steps.last + 1, steps.worst + 1)


def loop_seam(played: Performance) -> Iterator[Finding]:
    if len(played) < 4:
        return
    character = played.character
    skeleton, members = character.skeleton, character.members.tolist()
    poses, joints = cycles.whole_poses(skeleton, played.motion), members + np.repeat(members, 3).tolist()
    usual = rot.length(np.diff(poses, 2, axis=0)).max(axis=0)
    # In a gait, each side's sharpest move is also the other side's, half a cycle later.
    twins = character.anatomy.twins[members]
    sharpest = np.zeros(len(skeleton))
    sharpest[members] = usual[: len(members)]
    usual[: len(members)] = np.maximum(sharpest[members], sharpest[twins])
    # A cycle may end on its first pose, or on the frame before it.
    closed = rot.length(poses[-1] - poses[0])
    kink = rot.length((poses[1] - poses[0]) - (poses[-1] - poses[-2])) - 2 * limits.LANDING * usual
    across = rot.length(np.diff(poses[[-2, -1, 0, 1]], 2, axis=0)).max(axis=0) - limits.LANDING * usual
    gaps = min(np.maximum(closed, kink), across, key=np.max)
    for _, gap, items in limits.SEAM.stretches(gaps[None], played.fps):
        bones = character.names([joints[item] for item in items])
        message = (
            f'The end does not run into the start: "{bones[0]}" is off by {gap:.0%} of the body\'s size. Use Find Loop.'
        )
        yield limits.SEAM.finding(gap, message, bones, Frames(len(played) - 1, len(played) - 1, len(played) - 1))
