"""Nudging a control rig's bones on a stand-in. What was found is recalled for as long as the rig stays the same."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

import bpy
import numpy as np

from ...core.anatomy.anatomy import Anatomy
from ...core.maths.arrays import Array
from ...core.rig.armature import Rig, Take, split_world
from ...core.rig.skeleton import Motion
from ...core.solver.channels.heels import with_heels
from ...core.solver.channels.nudges import Nudge, Response, Survey, Traits, first_nudges
from ...core.steps import Steps, finish, within
from ..animation import actions
from ..animation.channels import COLUMNS, Property, from_matrices, rotation_channel, rotation_modes, write_property
from ..animation.mechanism import mechanism_of
from ..animation.stand_in import stand_in
from .pose_writer import rotation_rows

_MOST_RIGS_RECALLED = 4

_recalled: dict[int, tuple[list[Any], list[Survey]]] = {}  # by the rig's session_uid, with all that they depended on


def survey_steps(
    rig: bpy.types.Object,
    arrays: Rig,
    anatomy: Anatomy,
    traits: Traits,
    scene: bpy.types.Scene,
    starts: Sequence[Take],
    properties: Sequence[Property],
) -> Steps[list[Survey]]:
    """One from each of the `starts`, which are one frame long."""
    mechanism = mechanism_of(rig, {item.data_path for item in properties})
    given: list[Any] = [arrays.placement, arrays.joint_bones, arrays.skeleton.parents, anatomy.hips, anatomy.sides]
    given += [anatomy.main_child, anatomy.skeleton.heads, anatomy.skeleton.tails]
    given += [traits.ranks, traits.turnable, traits.movable, traits.is_played]
    for start in starts:
        given += [*vars(start.channels).values(), start.bones.positions, start.bones.rotations]
    paths = [(item.data_path, item.index) for item in properties]
    inputs = [mechanism, paths, anatomy.parts, [np.array(values).tobytes() for values in given]]
    before, surveys = _recalled.pop(rig.session_uid, (None, []))
    if before != inputs:
        surveys = []
        for number, start in enumerate(starts):
            steps = _survey_steps(rig, arrays, anatomy, traits, scene, start, properties)
            surveys.append((yield from within(steps, number / len(starts), (number + 1) / len(starts))))
    if mechanism is not None:
        _recalled[rig.session_uid] = inputs, surveys
    if len(_recalled) > _MOST_RIGS_RECALLED:
        del _recalled[next(iter(_recalled))]
    return surveys


def _survey_steps(
    rig: bpy.types.Object,
    arrays: Rig,
    anatomy: Anatomy,
    traits: Traits,
    scene: bpy.types.Scene,
    start: Take,
    properties: Sequence[Property],
) -> Steps[Survey]:
    nudges = first_nudges(arrays, anatomy, traits, start)
    before, *poses = yield from _nudge_steps(rig, arrays, scene, start, properties, nudges)
    responses = [Response.of(arrays, before, pose, nudge) for pose, nudge in zip(poses, nudges, strict=True)]
    del poses
    yield 1.0
    survey = Survey.of(arrays, anatomy, traits, before, responses)
    return with_heels(survey, start, lambda more: finish(_nudge_steps(rig, arrays, scene, start, properties, more))[1:])


def _nudge_steps(
    rig: bpy.types.Object,
    arrays: Rig,
    scene: bpy.types.Scene,
    start: Take,
    properties: Sequence[Property],
    nudges: Sequence[Nudge],
) -> Steps[list[Motion]]:
    """The pose with no nudge, then with each.

    Each is one frame of an action, which Blender evaluates several times faster than an edit.
    """
    modes, channels = rotation_modes(rig), start.channels
    rows = np.hstack([channels.locations[0], channels.scales[0], rotation_rows(channels.rotations, modes)[0]])
    keys: dict[tuple[int, str], dict[int, Array]] = {}
    for frame, (bone, is_turn, value) in enumerate(nudges, start=1):
        channel = rotation_channel(modes[bone]) if is_turn else "location"
        by_frame = keys.setdefault((bone, channel), {})
        by_frame.setdefault(frame - 1, rows[bone, COLUMNS[channel]])
        by_frame[frame] = from_matrices(value[None], modes[bone])[0] if is_turn else value
        by_frame[frame + 1] = rows[bone, COLUMNS[channel]]
    curves = [
        actions.Curve(actions.bone_path(name, channel), index, name, np.array(list(by_frame)), values, True)
        for (bone, channel), by_frame in keys.items()
        for name in [arrays.bones.names[bone]]
        for index, values in enumerate(np.array(list(by_frame.values())).T)
    ]
    with ExitStack() as cleanup:
        action = actions.new_action(".m2m probes", rig, curves)
        cleanup.callback(bpy.data.actions.remove, action)
        copy = cleanup.enter_context(stand_in(rig, scene))
        copy.play(action)
        copy.set_pose(rows)
        for item, value in zip(properties, channels.properties[0].tolist(), strict=True):
            write_property(copy.rig, item.data_path, item.index, value)
        poses = []
        for frame in range(len(nudges) + 1):
            world = arrays.placement.astype(np.float32) @ copy.pose_at(frame)[1]
            poses.append(Motion(*split_world(arrays, world[None])[:2], 1.0))
            yield frame / (len(nudges) + 1)
    return poses
