"""Heel controls: they rotate the foot about the toes, which the foot's IK target holds in place."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from ...maths import rotation as rot
from ...maths.arrays import Array
from ...rig.armature import Take
from ...rig.skeleton import Motion
from .frames import Folding, Joints, Unrolled
from .nudges import FELT, RIGID, TURN, Binding, Nudge, Response, Survey, along_channels, turning
from .placing import bent_by, find_placing

_REACHES = (0.4, 0.55, 0.7, 0.8, 0.87, 0.92, 0.96, 0.99)  # hip-to-foot distances to try, in lengths of the leg

TryOut = Callable[[Sequence[Nudge]], list[Motion]]  # every bone's pose after each nudge


def with_heels(survey: Survey, start: Take, try_out: TryOut) -> Survey:
    """The survey, plus two measurements of each heel control that one small nudge cannot give.

    `rolls` has its responses to a rotation up and to one down, which pivot about different joints. `foldings` has, for
    a leg of three or more bones, how the rig turns the heel by itself as the leg shortens. Every nudge begins from the
    one-frame take `start`.
    """
    feet = [ik_target for ik_target in find_placing(survey).ik_targets if _leg_of(survey, ik_target)]
    heels = [(found.bone, foot) for foot in feet for found in survey.responses if _may_be_heel(survey, found, foot)]
    if not heels:
        return replace(survey, rolls={}, foldings={})
    long_legs = {foot.joint: foot for _, foot in heels if len(bent_by(survey, foot)) > 2}
    roll_nudges = {heel: _rolling(survey, start, heel) for heel, _ in heels}
    reach_nudges = {joint: _reaching(survey, start, foot) for joint, foot in long_legs.items()}

    # Blender evaluates all the nudges in one call, and the poses come back in the same order.
    poses = iter(try_out([*chain(*roll_nudges.values(), *reach_nudges.values())]))
    rolls = {}
    for heel, nudges in roll_nudges.items():
        lifted, pressed = (Response.of(survey.rig, survey.posed, next(poses), nudge) for nudge in nudges)
        rolls[heel] = lifted, pressed
    reached = {joint: [next(poses) for _ in nudges] for joint, nudges in reach_nudges.items()}
    foldings = {
        heel: _folding(survey, heel, foot, reached[foot.joint]) for heel, foot in heels if foot.joint in reached
    }
    return replace(survey, rolls=rolls, foldings=foldings)


def _leg_of(survey: Survey, ik_target: Binding) -> tuple[int, ...]:
    return next((leg.part.joints for leg in survey.anatomy.legs if ik_target.joint in leg.part.joints[1:]), ())


def _may_be_heel(survey: Survey, response: Response, ik_target: Binding) -> bool:
    """Whether it rotates, follows the foot's IK target, and moves the knee."""
    is_other = response.bone != ik_target.response.bone and not survey.traits.is_in_ik_chain[response.bone]
    if not (response.is_turn and is_other and ik_target.response.moves_rigidly(response.bone)):
        return False
    above = list(_leg_of(survey, ik_target)[: _leg_of(survey, ik_target).index(ik_target.joint) + 1])
    is_free = survey.traits.turnable[response.bone] @ np.abs(_lifting_axis(survey, response.bone))
    return bool(is_free and rot.length(response.heads[survey.bones[above]]).max() > RIGID)


def _lifting_axis(survey: Survey, bone: int) -> Array:
    """The axis of the bone that lies nearest the body's left, about which a heel rises."""
    left = survey.anatomy.left @ survey.rig.axes[bone]
    return rot.IDENTITY[np.abs(left).argmax()] * np.sign(left[np.abs(left).argmax()])


def _rolling(survey: Survey, start: Take, bone: int) -> list[Nudge]:
    """Two nudges: the heel up from where it is, and down past its rest pose."""
    axis = _lifting_axis(survey, bone)
    return [turning(start, bone, axis), Nudge(bone, True, rot.from_vector(-axis * TURN))]


def _reaching(survey: Survey, start: Take, ik_target: Binding) -> list[Nudge]:
    """Nudges that put the foot's control at each of `_REACHES`, along the line from the hip."""
    rig, leg, bone = survey.rig, _leg_of(survey, ik_target), ik_target.response.bone
    hip, end = survey.posed.positions[0, survey.bones[[leg[0], ik_target.joint]]]
    length = survey.skeleton.length_of(leg[: leg.index(ik_target.joint) + 1])
    moves = [hip + rot.unit(end - hip) * length * reach - end for reach in _REACHES]
    place = start.channels.locations[0, bone]
    return [Nudge(bone, False, place + along_channels(rig, start, bone, move) / rig.scale) for move in moves]


def _folding(survey: Survey, heel: int, ik_target: Binding, poses: Sequence[Motion]) -> Folding:
    """Tabulate the heel's angle against the leg's length, from the `poses` that `_reaching` gave."""
    leg, every, left = _leg_of(survey, ik_target), np.arange(len(survey.bones)), survey.anatomy.left
    turns, heads = np.concatenate([p.rotations for p in poses]), np.concatenate([p.positions for p in poses])
    joints = Joints(survey.skeleton, every, every, turns[:, survey.bones], heads[:, survey.bones])
    plane = Folding(leg[0], ik_target.joint, -1, leg[0], tuple(left.tolist()))
    angles: Array = rot.to_vector(rot.compose(rot.inverse(joints.rotations(plane)), turns[:, heel])) @ left
    lengths = np.maximum.accumulate(rot.length(joints.points(ik_target.joint) - joints.points(leg[0])))
    angles = angles - np.interp(
        rot.length(survey.skeleton.heads[ik_target.joint] - survey.skeleton.heads[leg[0]]), lengths, angles
    )
    return replace(plane, lengths=tuple(lengths.tolist()), angles=tuple(angles.tolist()))


def find_heels(survey: Survey, ik_target: Binding, turns: Sequence[Response]) -> tuple[Binding, list[Binding]]:
    """The IK target's binding once heels are allowed for, and those of its heel controls. A hoof has two.

    `turns` are the responses to rotations, in order of preference.
    """
    leg, toes, rolling = _leg_of(survey, ik_target), [], []
    heels: dict[int, Binding] = {}
    for response in (
        response
        for response in turns
        if response.bone in survey.rolls and ik_target.response.moves_rigidly(response.bone)
    ):
        lifted, pressed = survey.rolls[response.bone]
        if not (found := _pivot(survey, lifted, leg)) or found[0] in heels:
            continue
        foot, toe = found
        if found == _pivot(survey, pressed, leg):
            heels[foot] = Binding(response, foot)
            toes.append(toe)
        elif (
            foot == ik_target.joint and not survey.traits.is_played[response.bone]
        ):  # the examples might roll it both ways
            axis = survey.rig.axes[response.bone] @ _lifting_axis(survey, response.bone)
            flat = Unrolled(foot, toe, response.bone, tuple(axis.tolist()))
            rolling.append((Binding(ik_target.response, foot, flat), [Binding(lifted, foot, is_share=True)]))
    if heels:
        return Binding(ik_target.response, max(toes)), list(heels.values())
    return rolling[0] if rolling else (ik_target, [])


def _pivot(survey: Survey, response: Response, leg: Sequence[int]) -> tuple[int, int] | None:
    """The first joint that rotates with the control and the next joint that stays still, or None."""
    bones = survey.bones[list(leg)]
    turned = np.flatnonzero(response.moves_rigidly(bones))
    if not len(turned) or turned[-1] + 1 == len(leg):
        return None
    toe = bones[turned[-1] + 1]
    is_still = max(rot.length(response.turns[toe]), rot.length(response.heads[toe])) < RIGID / 2
    # The foot may be cut into several bones.
    is_foot = rot.length(response.turns[bones] - response.turns[bones[turned[-1]]]) < 2 * FELT
    first = max((n + 1 for n in range(turned[-1]) if not is_foot[n]), default=0)
    return (leg[first], leg[turned[-1] + 1]) if is_still else None
