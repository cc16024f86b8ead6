"""Heel controls: they turn the foot about the toes, which the foot's IK target holds in place."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ...maths import rotation as rot
from ...maths.arrays import Array
from ...rig.armature import Take
from ...rig.skeleton import Motion
from .frames import Folding, Joints, Unrolled
from .placing import bent_by, find_placing
from .probes import FELT, RIGID, TURN, Nudge, Probe, Ride, Survey, along_channels, turning

_REACHES = (0.4, 0.55, 0.7, 0.8, 0.87, 0.92, 0.96, 0.99)  # of a leg's length: where its folding is measured

TryOut = Callable[[Sequence[Nudge]], list[Motion]]  # every bone's pose after each nudge


def with_heels(survey: Survey, start: Take, try_out: TryOut) -> Survey:
    """A heel may act differently up and down, and a paw folds unevenly, so one nudge does not show either."""
    rig, pins = survey.rig, [pin for pin in find_placing(survey).pins if _leg_of(survey, pin)]
    heels = [(probe.bone, pin) for pin in pins for probe in survey.probes if _may_be_heel(survey, probe, pin)]
    rolling = [nudge for bone, _ in heels for nudge in _rolling(survey, start, bone)]
    paws = [pin for pin in pins if any(pin is other for _, other in heels) and len(bent_by(survey, pin)) > 2]
    poses = try_out([*rolling, *(nudge for pin in paws for nudge in _reaching(survey, start, pin))]) if heels else []
    probes = [Probe.of(rig, survey.posed, pose, nudge) for pose, nudge in zip(poses, rolling, strict=False)]
    rolls = {lifted.bone: (lifted, pressed) for lifted, pressed in zip(probes[::2], probes[1::2], strict=True)}
    reached = {pin.joint: poses[len(rolling) + n * len(_REACHES) :][: len(_REACHES)] for n, pin in enumerate(paws)}
    foldings = {bone: _folding(survey, bone, pin, reached[pin.joint]) for bone, pin in heels if pin.joint in reached}
    return replace(survey, rolls=rolls, foldings=foldings)


def _leg_of(survey: Survey, pin: Ride) -> tuple[int, ...]:
    return next((leg.part.joints for leg in survey.anatomy.legs if pin.joint in leg.part.joints[1:]), ())


def _may_be_heel(survey: Survey, probe: Probe, pin: Ride) -> bool:
    """It goes with the foot's control, and moves the knee."""
    is_other = probe.bone != pin.probe.bone and not survey.traits.is_in_ik_chain[probe.bone]
    if not (probe.is_turn and is_other and pin.probe.takes_along(probe.bone)):
        return False
    above = list(_leg_of(survey, pin)[: _leg_of(survey, pin).index(pin.joint) + 1])
    is_free = survey.traits.turnable[probe.bone] @ np.abs(_lifting_axis(survey, probe.bone))
    return bool(is_free and rot.length(probe.heads[survey.bones[above]]).max() > RIGID)


def _lifting_axis(survey: Survey, bone: int) -> Array:
    """The axis of the bone that lies nearest the body's left, about which a heel rises."""
    left = survey.anatomy.left @ survey.rig.axes[bone]
    return rot.IDENTITY[np.abs(left).argmax()] * np.sign(left[np.abs(left).argmax()])


def _rolling(survey: Survey, start: Take, bone: int) -> list[Nudge]:
    """Up from where it is, and down past its rest pose."""
    axis = _lifting_axis(survey, bone)
    return [turning(start, bone, axis), Nudge(bone, True, rot.from_vector(-axis * TURN))]


def _reaching(survey: Survey, start: Take, pin: Ride) -> list[Nudge]:
    """The foot's control at each reach, along the line from the hip."""
    rig, leg, bone = survey.rig, _leg_of(survey, pin), pin.probe.bone
    hip, end = survey.posed.positions[0, survey.bones[[leg[0], pin.joint]]]
    length = survey.skeleton.length_of(leg[: leg.index(pin.joint) + 1])
    moves = [hip + rot.unit(end - hip) * length * reach - end for reach in _REACHES]
    place = start.channels.locations[0, bone]
    return [Nudge(bone, False, place + along_channels(rig, start, bone, move) / rig.scale) for move in moves]


def _folding(survey: Survey, heel: int, pin: Ride, poses: Sequence[Motion]) -> Folding:
    leg, every, left = _leg_of(survey, pin), np.arange(len(survey.bones)), survey.anatomy.left
    turns, heads = np.concatenate([p.rotations for p in poses]), np.concatenate([p.positions for p in poses])
    joints = Joints(survey.skeleton, every, every, turns[:, survey.bones], heads[:, survey.bones])
    plane = Folding(leg[0], pin.joint, -1, leg[0], tuple(left.tolist()))
    angles: Array = rot.to_vector(rot.compose(rot.inverse(joints.rotations(plane)), turns[:, heel])) @ left
    lengths = np.maximum.accumulate(rot.length(joints.points(pin.joint) - joints.points(leg[0])))
    angles = angles - np.interp(
        rot.length(survey.skeleton.heads[pin.joint] - survey.skeleton.heads[leg[0]]), lengths, angles
    )
    return replace(plane, lengths=tuple(lengths.tolist()), angles=tuple(angles.tolist()))


def find_heels(survey: Survey, pin: Ride, turns: Sequence[Probe]) -> tuple[Ride, list[Ride]]:
    """The IK target as it must then ride, and its heel controls. A hoof has two. `turns` are by preference."""
    leg, toes, rolling = _leg_of(survey, pin), [], []
    heels: dict[int, Ride] = {}
    for probe in (probe for probe in turns if probe.bone in survey.rolls and pin.probe.takes_along(probe.bone)):
        lifted, pressed = survey.rolls[probe.bone]
        if not (found := _pivot(survey, lifted, leg)) or found[0] in heels:
            continue
        foot, toe = found
        if found == _pivot(survey, pressed, leg):
            heels[foot] = Ride(probe, foot)
            toes.append(toe)
        elif foot == pin.joint and not survey.traits.is_played[probe.bone]:  # or the examples may roll it both ways
            axis = survey.rig.axes[probe.bone] @ _lifting_axis(survey, probe.bone)
            flat = Unrolled(foot, toe, probe.bone, tuple(axis.tolist()))
            rolling.append((Ride(pin.probe, foot, flat), [Ride(lifted, foot, is_share=True)]))
    if heels:
        return Ride(pin.probe, max(toes)), list(heels.values())
    return rolling[0] if rolling else (pin, [])


def _pivot(survey: Survey, probe: Probe, leg: Sequence[int]) -> tuple[int, int] | None:
    """The first joint that turns with the control, and the joint after it that stays as it was."""
    bones = survey.bones[list(leg)]
    turned = np.flatnonzero(probe.takes_along(bones))
    if not len(turned) or turned[-1] + 1 == len(leg):
        return None
    toe = bones[turned[-1] + 1]
    is_still = max(rot.length(probe.turns[toe]), rot.length(probe.heads[toe])) < RIGID / 2
    # The foot may be cut into several bones.
    is_foot = rot.length(probe.turns[bones] - probe.turns[bones[turned[-1]]]) < 2 * FELT
    first = max((n + 1 for n in range(turned[-1]) if not is_foot[n]), default=0)
    return (leg[first], leg[turned[-1] + 1]) if is_still else None
