"""Pops, and the seam of a loop."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..maths import rotation as rot
from ..maths.arrays import Array
from ..motion import cycles
from ..rig.skeleton import Motion
from .character import Character
from .findings import Check, Finding, Frames
from .performance import Origin, Performance

POP = Check("pop", review=0.05, fail=0.2)  # body sizes
FLIP = Check("pop", review=70, fail=140)  # degrees. A twist moves no joint, but wrings the mesh
JOLT = Check("pop", review=1.25)  # times the sharpest move of the source and the examples
SEAM = Check("loop_seam", review=0.02, fail=0.1)  # body sizes

_ACCENT = 2.0  # times the changes of speed around it: up to here a sudden move is an accent, as in a punch
_FOLLOW_THROUGH = 0.2  # of a sudden move, carried on in the next frame: how a jab is keyed
_JOLT_RATE = 30  # frames a second: the eye takes in no finer change
_UNSHOWN = 1.5  # with no example to show how sharply it moves, a body may be this much brisker than its source
_GENTLE = 0.02  # body sizes a frame squared, at that rate: a softer jolt is not seen, however calm the source
_LANDING = 1.5  # times its sharpest move elsewhere: a cycle may start as a foot lands
_CONTEXT = 4  # frames either side
_ADVICE = "Try a larger Patch Size or a lower Follow Source, or key a correction."


def _jumps(steps: Array, closed: bool) -> tuple[Array, Array]:
    """Of `steps` (frames, joints, 3): how far each leaves its neighbours' course, and how much of that is no accent.

    A jump is one odd step. A glitch is two, there and back.
    """
    count = len(steps)
    wide = np.pad(steps, ((_CONTEXT, _CONTEXT), (0, 0), (0, 0)), mode="wrap" if closed else "reflect")
    changes = rot.length(np.diff(wide, axis=0))

    def step(offset: int) -> Array:
        return wide[_CONTEXT + offset :][:count]

    def busiest(*offsets: int) -> Array:
        return np.max([changes[_CONTEXT + offset :][:count] for offset in offsets], axis=0)

    course = (step(-1) + step(1)) / 2
    jump = rot.length(steps - course)
    odd_jump = jump - _ACCENT * np.maximum(busiest(-4, -3, -2, 1, 2, 3), rot.length(step(1) - step(-1)))
    course = (step(-1) + step(2)) / 2
    glitch = np.minimum(rot.length(steps - course), rot.length(step(1) - course))
    odd_glitch = glitch - _ACCENT * np.maximum(busiest(-4, -3, -2, 2, 3), rot.length(steps + step(1) - 2 * course))
    return np.where(odd_jump > odd_glitch, jump, glitch), np.maximum(odd_jump, odd_glitch)


def pops(played: Performance) -> Iterator[Finding]:
    if len(played) <= _CONTEXT + 1:
        return
    character, motion = played.character, played.motion
    skeleton, members = character.skeleton, character.members
    closed = cycles.cycle_period(skeleton, motion) == len(played) - 1
    turnings = rot.to_vector(rot.compose(played.local_turns[1:], rot.inverse(played.local_turns[:-1])))
    turns, odd_turns = map(np.degrees, _jumps(turnings, closed))
    movings = np.diff(motion.tails(skeleton)[:, members], axis=0) / skeleton.size
    moves, odd_moves = _jumps(movings, closed)
    for steps, amount, items in POP.stretches(odd_moves, played.fps):
        # The cause is the bone nearest the hips that has a real part in it.
        line = [joint for joint in skeleton.lineage(members[items[0]]) if joint in members]
        thrown = np.array([moves[steps.worst, members == joint][0] for joint in line])
        cause = line[int(np.argmax(thrown > thrown[-1] / 4))]
        bones = character.names([cause, members[items[0]]])
        distance = moves[steps.worst, items[0]]
        message = f'"{bones[0]}" jumps in one frame, by {distance:.0%} of the body\'s size at its end. {_ADVICE}'
        snap, after = movings[[steps.worst, min(steps.worst + 1, len(movings) - 1)], items[0]]
        follows_through = 0 < steps.worst < len(movings) - 1 and snap @ after > _FOLLOW_THROUGH * snap @ snap
        yield POP.finding(amount, message, bones, _landing(steps), may_be_meant=follows_through)
    for steps, amount, items in FLIP.stretches(odd_turns * character.visible, played.fps):
        if odd_moves[steps.worst].max() <= POP.review:
            bones = character.names(members[items])
            message = f'"{bones[0]}" flips by {min(turns[steps.worst, items[0]], 180):.0f}° in one frame. {_ADVICE}'
            yield FLIP.finding(amount, message, bones, _landing(steps))


def _landmarks(character: Character) -> list[int]:
    anatomy = character.anatomy
    return [anatomy.head.joint, *(joint for limb in anatomy.limbs for joint in {*limb.part.main, limb.end})]


def _accelerations(character: Character, motion: Motion) -> Array:
    """(frames, landmarks): about the pelvis, in body sizes a frame squared at `_JOLT_RATE`."""
    step = max(1, round(motion.fps / _JOLT_RATE))
    points = motion.positions[:, _landmarks(character)] - character.anatomy.pelvis.at(motion)[:, None]
    changes = np.zeros(points.shape[:2])
    if len(points) > 2 * step:
        changes[step:-step] = rot.length(points[2 * step :] - 2 * points[step:-step] + points[: -2 * step])
    return changes * (motion.fps / step / _JOLT_RATE) ** 2 / character.size


def _sharpest_example(character: Character) -> float:
    return max((float(_accelerations(character, example).max()) for example in character.examples), default=0.0)


def jolts(played: Performance, origin: Origin) -> Iterator[Finding]:
    """A move that is sharper than anything in the source or the examples, though it may take several frames."""
    character, source = played.character, origin.source
    usual = max(_accelerations(source.character, source.motion).max(), character.habit(_sharpest_example), _GENTLE)
    usual *= 1 if character.examples else _UNSHOWN
    sharpness = _accelerations(character, played.motion) * origin.undirected[:, None] / usual
    for frames, times, items in JOLT.stretches(sharpness, played.fps):
        bones = character.names(_landmarks(character)[item] for item in items)
        message = f'"{bones[0]}" jerks {times:.1f} times as hard as anything in the source or the examples. {_ADVICE}'
        yield JOLT.finding(times, message, bones, frames)


def opening_pose(played: Performance, length: int) -> Finding:
    moved = rot.length(played.motion.positions[length] - played.motion.positions[0])
    message = "It opens on a pose that jumps to the motion, as many captures do. A transfer ignores it."
    return Finding(
        POP.name, "REVIEW", message, tuple(played.character.names([int(moved.argmax())])), Frames(0, length - 1, 0)
    )


def _landing(steps: Frames) -> Frames:
    return Frames(steps.first, steps.last + 1, steps.worst + 1)


def loop_seam(played: Performance) -> Iterator[Finding]:
    if len(played) < 4:
        return
    character = played.character
    skeleton, members = character.skeleton, character.members.tolist()
    poses, joints = cycles.whole_poses(skeleton, played.motion), members + np.repeat(members, 3).tolist()
    usual = rot.length(np.diff(poses, 2, axis=0)).max(axis=0)
    # A cycle may end on its first pose, or on the frame before it.
    closed = rot.length(poses[-1] - poses[0])
    kink = rot.length((poses[1] - poses[0]) - (poses[-1] - poses[-2])) - 2 * _LANDING * usual
    across = rot.length(np.diff(poses[[-2, -1, 0, 1]], 2, axis=0)).max(axis=0) - _LANDING * usual
    gaps = min(np.maximum(closed, kink), across, key=np.max)
    for _, gap, items in SEAM.stretches(gaps[None], played.fps):
        bones = character.names([joints[item] for item in items])
        message = (
            f'The end does not run into the start: "{bones[0]}" is off by {gap:.0%} of the body\'s size. Use Find Loop.'
        )
        yield SEAM.finding(gap, message, bones, Frames(len(played) - 1, len(played) - 1, len(played) - 1))
