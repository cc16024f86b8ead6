"""Pops, and the seam of a loop."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..maths import rotation as rot
from ..maths.arrays import Array
from ..motion import cycles
from .clip import Clip
from .findings import Check, Finding, Frames

POP = Check("pop", review=0.05, fail=0.2)  # body sizes
FLIP = Check("pop", review=70, fail=140)  # degrees. A twist moves no joint, but wrings the mesh
SEAM = Check("loop_seam", review=0.02, fail=0.1)  # body sizes

_ACCENT = 2.0  # times the changes of speed around it: up to here a sudden move is an accent, as in a punch
_FOLLOW_THROUGH = 0.2  # of a sudden move, carried on in the next frame: how a jab is keyed
_CONTEXT = 4  # frames either side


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


def pops(clip: Clip) -> Iterator[Finding]:
    if len(clip) <= _CONTEXT + 1:
        return
    character, motion = clip.character, clip.motion
    skeleton, members = character.skeleton, character.members
    closed = cycles.cycle_period(skeleton, motion) == len(clip) - 1
    turnings = rot.to_vector(rot.compose(clip.local_turns[1:], rot.inverse(clip.local_turns[:-1])))
    turns, odd_turns = map(np.degrees, _jumps(turnings, closed))
    movings = np.diff(motion.tails(skeleton)[:, members], axis=0) / skeleton.size
    moves, odd_moves = _jumps(movings, closed)
    for steps, amount, items in POP.stretches(odd_moves, clip.fps):
        # The cause is the bone nearest the hips that has a real part in it.
        line = [joint for joint in skeleton.lineage(members[items[0]]) if joint in members]
        thrown = np.array([moves[steps.worst, members == joint][0] for joint in line])
        cause = line[int(np.argmax(thrown > thrown[-1] / 4))]
        bones = character.names([cause, members[items[0]]])
        distance = moves[steps.worst, items[0]]
        message = f'"{bones[0]}" jumps in one frame, by {distance:.0%} of the body\'s size at its end.'
        snap, after = movings[[steps.worst, min(steps.worst + 1, len(movings) - 1)], items[0]]
        follows_through = 0 < steps.worst < len(movings) - 1 and snap @ after > _FOLLOW_THROUGH * snap @ snap
        yield POP.finding(amount, message, bones, _landing(steps), may_be_meant=follows_through)
    for steps, amount, items in FLIP.stretches(odd_turns * character.visible, clip.fps):
        if odd_moves[steps.worst].max() <= POP.review:
            bones = character.names(members[items])
            message = f'"{bones[0]}" flips by {min(turns[steps.worst, items[0]], 180):.0f}° in one frame.'
            yield FLIP.finding(amount, message, bones, _landing(steps))


def opening_pose(clip: Clip, length: int) -> Finding:
    moved = rot.length(clip.motion.positions[length] - clip.motion.positions[0])
    message = "It opens on a pose that jumps to the motion, as many captures do. A transfer ignores it."
    return Finding(
        POP.name, "REVIEW", message, tuple(clip.character.names([int(moved.argmax())])), Frames(0, length - 1, 0)
    )


def _landing(steps: Frames) -> Frames:
    return Frames(steps.first, steps.last + 1, steps.worst + 1)


def loop_seam(clip: Clip) -> Iterator[Finding]:
    if len(clip) < 4:
        return
    character = clip.character
    skeleton, members = character.skeleton, character.members.tolist()
    poses, joints = cycles.whole_poses(skeleton, clip.motion), members + np.repeat(members, 3).tolist()
    usual = rot.length(np.diff(poses, 2, axis=0)).max(axis=0)
    # A cycle may end on its first pose, or on the frame before it.
    closed = rot.length(poses[-1] - poses[0])
    kink = rot.length((poses[1] - poses[0]) - (poses[-1] - poses[-2])) - 2 * usual
    across = rot.length(np.diff(poses[[-2, -1, 0, 1]], 2, axis=0)).max(axis=0) - usual
    gaps = min(np.maximum(closed, kink), across, key=np.max)
    for _, gap, items in SEAM.stretches(gaps[None], clip.fps):
        bones = character.names([joints[item] for item in items])
        message = f'The end does not run into the start: "{bones[0]}" is off by {gap:.0%} of the body\'s size.'
        yield SEAM.finding(gap, message, bones, Frames(len(clip) - 1, len(clip) - 1, len(clip) - 1))
