"""A take's raw performance, kept as a clip that can be solved again."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

import bpy
import numpy as np

from ...core.maths import rotation as rot
from ...core.rig.armature import similarity
from ..animation import actions
from ..animation.armatures import world_matrix
from ..clips import rows
from ..files import plain_rig, timing
from .take import Take


def keep_take(take: Take, target: bpy.types.Object, scene: bpy.types.Scene) -> tuple[bpy.types.Action, str | None]:
    """The target's action, and the name of its row. There is no row if the source is gone."""
    shown = take.write(target, scene)
    source = next((item for item in bpy.data.objects if item.session_uid == take.source_uid), None)
    if source is None or tuple(source.data.bones.keys()) != take.rig.bones.names:
        return shown, None
    performed = _key_performance(take, source)
    timing.retime(performed, actions.scene_fps(scene) / take.fps)
    return shown, rows.add_take(target, "Take", source, performed, shown).name


@contextmanager
def kept_meanwhile(take: Take, target: bpy.types.Object, scene: bpy.types.Scene) -> Iterator[None]:
    """Inside, the file holds the take so far."""
    before = set(bpy.data.actions)
    _, row = keep_take(take, target, scene)
    made = set(bpy.data.actions) - before
    try:
        yield
    finally:
        if row is not None:
            rows.discard(target, row)
        bpy.data.batch_remove(made)


def _key_performance(take: Take, source: bpy.types.Object) -> bpy.types.Action:
    rig, to_armature, poses = take.rig, np.linalg.inv(similarity(world_matrix(source))), {}
    for name, axes, values in zip(rig.bones.names, rig.axes, take.bones(), strict=True):
        in_world = plain_rig.affine(rot.from_quaternion(values[:, 3:]) @ axes * rig.scale, values[:, :3])
        poses[name] = (to_armature @ in_world).astype(np.float32)
    action = plain_rig.key_poses("Take", source, poses, scaled=False)
    curves, frames = [], timing.FIRST_FRAME + np.arange(len(take))
    for name, weights in take.expressions().items():
        if name in source.bl_rna.properties or name.startswith("_"):
            continue  # Blender and add-ons keep their data under such names
        if name not in source:
            source[name] = 0.0
        curves.append(actions.Curve(f'["{bpy.utils.escape_identifier(name)}"]', 0, "Face", frames, weights))
    list(actions.fill_steps(action, source, curves))
    actions.mark_as_clip(action, source, action.name)
    action.use_fake_user = True
    return action
