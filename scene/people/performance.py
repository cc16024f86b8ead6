"""What a character's face does over a clip, however it was animated."""

from __future__ import annotations

from contextlib import ExitStack

import bpy
import numpy as np

from ...core.maths.arrays import Array
from ...core.people.expressions import expression_of
from ..animation.channels import Keys, read_property
from ..animation.sampling import played_layers, playing_action
from ..animation.stand_in import stand_in
from .shape_keys import by_shape, curves_for, faces_of, key_action, pointers_of, shapes_of

ShapeValues = dict[tuple[str, str], Array]  # (frames,), by the names of a mesh and of its shape key
MOVES = 1e-3  # a value that changes by less is still


def shape_values(
    rig: bpy.types.Object, action: bpy.types.Action | None, scene: bpy.types.Scene, frames: Array
) -> ShapeValues:
    """The shape keys that are animated while the rig plays `action`, or whatever it plays."""
    if not (items := faces_of(rig)):
        return {}
    played, layers = action or playing_action(rig), [] if action else played_layers(rig)
    keys, pointers = Keys.of(rig, played), {mesh: name for name, mesh in pointers_of(rig).items()}
    found: ShapeValues = {}
    mixed = []
    for item in items:
        mesh, data = item.data, item.data.shape_keys.animation_data
        curves = curves_for(mesh.shape_keys, played)
        if not curves and played == playing_action(rig):
            curves = curves_for(mesh.shape_keys, key_action(mesh.shape_keys))
        if mesh in pointers:
            curves |= by_shape(keys.others.values(), pointers[mesh])
        blocks = mesh.shape_keys.key_blocks
        found |= {
            (mesh.name, name): keys.values(curve, frames).clip(blocks[name].slider_min, blocks[name].slider_max)
            for name, curve in curves.items()
            if name in blocks and not (curve.is_empty or blocks[name].mute)
        }
        has_strips = data and data.use_nla and any(track.strips and not track.mute for track in data.nla_tracks)
        if has_strips or (data and data.drivers) or (layers and mesh in pointers):
            mixed.append(item)
    if mixed:
        evaluated = _evaluated(rig, action, mixed, scene, frames)
        found |= {
            at: values for at, values in evaluated.items() if np.ptp(values) > MOVES and not (action and at in found)
        }
    return found


def _evaluated(
    rig: bpy.types.Object,
    action: bpy.types.Action | None,
    items: list[bpy.types.Object],
    scene: bpy.types.Scene,
    frames: Array,
) -> ShapeValues:
    """As Blender mixes and drives them, on copies of the meshes that follow a stand-in."""
    with stand_in(rig, scene) as copy, ExitStack() as cleanup:
        copy.play(action or rig.m2m.held_action)
        meshes = {item.data: item.data.copy() for item in items}
        for mesh in meshes.values():
            cleanup.callback(bpy.data.meshes.remove, mesh)  # and its object
            copy.scene.collection.objects.link(bpy.data.objects.new(copy.rig.name, mesh))
            data = mesh.shape_keys.animation_data
            for variable in [
                variable for curve in (data.drivers if data else ()) for variable in curve.driver.variables
            ]:
                for followed in [followed for followed in variable.targets if followed.id == rig]:
                    followed.id = copy.rig
        for name, mesh in pointers_of(rig).items():
            copy.rig[name] = meshes.get(mesh, mesh)
        rows = []
        for frame in frames.tolist():
            copy.pose_at(frame)
            depsgraph = copy.scene.view_layers[0].depsgraph
            keys = [mesh.shape_keys.evaluated_get(depsgraph) for mesh in meshes.values()]
            rows.append([block.value for each in keys for block in each.key_blocks])
    names = [(mesh.name, block.name) for mesh in meshes for block in mesh.shape_keys.key_blocks]
    return dict(zip(names, np.array(rows, np.float32).T, strict=True))


def _property_name(data_path: str) -> str | None:
    """Of a custom property of the armature or of a bone."""
    return bpy.utils.unescape_identifier(data_path[:-2].rpartition('["')[2]) if data_path.endswith('"]') else None


def expression_values(
    rig: bpy.types.Object, action: bpy.types.Action | None, scene: bpy.types.Scene, frames: Array
) -> dict[str, Array]:
    """Each expression's weights: the shape keys, and keyed custom properties, in which trackers leave a face."""
    keys = Keys.of(rig, action or playing_action(rig))
    found = {
        name: keys.values(curve, frames)
        for (path, index), curve in keys.others.items()
        if (name := _property_name(path)) and index == 0 and isinstance(read_property(rig, path, 0), float)
    }
    meshes = {item.data.name: shapes_of(item.data) for item in faces_of(rig)}
    for (mesh, shape), values in shape_values(rig, action, scene, frames).items():
        name = expression_of(shape, meshes[mesh])
        found[name] = np.maximum(found.get(name, values), values)
    return found


def face_now(rig: bpy.types.Object) -> dict[str, float]:
    """The same for the present moment, whether they are keyed or not."""
    found = {name: value for name, value in rig.items() if isinstance(value, float)}
    for item in faces_of(rig.original):
        shapes, blocks = shapes_of(item.data), item.data.shape_keys.key_blocks
        found |= {expression_of(shape, shapes): blocks[shape].value for shape in shapes.names}
    return found
