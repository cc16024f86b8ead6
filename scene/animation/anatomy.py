"""Reading a rig's body, with the animator's corrections. The solver, pairing, review and export all come here."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import bpy
import numpy as np

from ...core.anatomy.anatomy import Anatomy, Overrides
from ...core.anatomy.reading import read_anatomy
from ...core.errors import UserError
from ...core.motion.cycles import without_opening_pose
from ...core.pairing.activity import Activity
from ...core.people.stretch import read_stretch
from ...core.rig.armature import Rig, Take, split_world
from ...core.rig.skeleton import Motion
from ...core.steps import finish
from ..robot.stored import ahead_of_robot, skin_of_robot
from .actions import scene_fps
from .armatures import gather_matrices, nearest_joint, read_rig
from .humanoid import telling_names
from .sampling import frame_range, take_steps
from .skin import read_skin

_FRAMES_GLIMPSED = 120


def corrections_of(rig: bpy.types.Object) -> tuple[Any, ...]:
    """Changes whenever the animator's corrections do."""
    body = rig.m2m_body
    return body.up, body.stance, tuple((row.bone, row.part) for row in body.parts)


def read_body(
    rig: bpy.types.Object,
    arrays: Rig,
    motions: Sequence[Motion] = (),
    facing: str = "AUTO",
    feet: Sequence[str] = (),
    up: str | None = None,
    with_stance: bool = True,
) -> Anatomy:
    """`motions` are of the joints of `arrays`. `facing` and `feet` come from a set-up, and `up` overrules the rig's."""
    body, known = rig.m2m_body, rig.data.bones
    overrides = Overrides(
        facing,
        up or body.up,
        tuple(nearest_joint(arrays, bone) for bone in feet if bone),
        {nearest_joint(arrays, row.bone): row.part for row in body.parts if row.bone in known},
        _stored_stance(rig, arrays) if body.stance and with_stance else None,
        ahead_of_robot(rig, arrays),
    )
    skin = skin_of_robot(rig, arrays) or read_skin(rig, arrays.skeleton.names, arrays.placement)
    names = arrays.skeleton.names
    told = replace(arrays.skeleton, names=telling_names(rig, names))
    anatomy = read_anatomy(told, motions, skin, arrays.placement[:3, 3], overrides)
    return replace(anatomy, rest=replace(anatomy.rest, names=names), skeleton=replace(anatomy.skeleton, names=names))


def read_target_body(
    target: bpy.types.Object, arrays: Rig, motions: Sequence[Motion] = (), up: str | None = None
) -> Anatomy:
    setup = target.m2m
    return read_body(
        target,
        arrays,
        motions,
        setup.target_facing,
        [row.bone for row in setup.feet if row.bone in target.data.bones],
        up,
    )


def _glimpsed(
    rig: bpy.types.Object, arrays: Rig, actions: Sequence[bpy.types.Action | None], scene: bpy.types.Scene
) -> Iterator[Take]:
    for action in actions:
        try:
            first, last = frame_range(rig, action, scene)
        except UserError:
            continue  # names and shape are enough to go on
        if len(frames := np.linspace(first, last, min(_FRAMES_GLIMPSED, round(last - first) + 1))) > 1:
            yield finish(take_steps(rig, arrays, action, scene, frames, scene_fps(scene)))


def glimpses(rig: bpy.types.Object, actions: Sequence[bpy.types.Action | None], scene: bpy.types.Scene) -> list[Motion]:
    """Enough frames of each action to see how the rig stands and which limbs move."""
    if not actions:
        return []
    arrays = read_rig(rig)
    return [take.joints(arrays) for take in _glimpsed(rig, arrays, actions, scene)]


def read_activity(
    source: bpy.types.Object, action: bpy.types.Action | None, scene: bpy.types.Scene, facing: str
) -> Activity:
    arrays = read_rig(source)
    takes = list(_glimpsed(source, arrays, [action], scene))
    clips = [without_opening_pose(arrays.skeleton, take.joints(arrays)) for take in takes]
    body = read_body(source, arrays, clips, facing)
    return Activity(body, clips, {joint for take in takes for joint in read_stretch(arrays, take, body.hips).joints})


def _stored_stance(rig: bpy.types.Object, arrays: Rig) -> Motion:
    """A bone that was added or renamed since rides on its parent."""
    try:
        stored = {name: np.array(rows, float).reshape(4, 4) for name, rows in json.loads(rig.m2m_body.stance).items()}
    except (ValueError, TypeError, AttributeError):
        raise UserError(f'The stance of "{rig.name}" cannot be read, so set it again.') from None
    rests = gather_matrices(rig.data.bones, "matrix_local")
    poses = rests.copy()
    for bone, (name, parent) in enumerate(zip(arrays.bones.names, arrays.bones.parents, strict=True)):
        if name in stored:
            poses[bone] = stored[name]
        elif parent >= 0:
            poses[bone] = poses[parent] @ np.linalg.inv(rests[parent]) @ rests[bone]
    positions, rotations, _ = split_world(arrays, (arrays.placement @ poses).astype(np.float32)[None])
    return Motion(positions[:, arrays.joint_bones], rotations[:, arrays.joint_bones], 1.0)
