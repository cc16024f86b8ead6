"""Meshes with shape keys, each of which lifts one vertex by its value."""

import bpy
import numpy as np


def add_face(rig, shapes, name="Face"):
    mesh = bpy.data.meshes.new(name)
    count = max(len(shapes), 3)
    mesh.from_pydata(
        [(0.01 * n, 0.01 * (n % 2), 1.6) for n in range(count)], [], [(0, n, n + 1) for n in range(1, count - 1)]
    )
    item = bpy.data.objects.new(name, mesh)
    bpy.context.scene.collection.objects.link(item)
    item.parent, item.modifiers.new("Armature", "ARMATURE").object = rig, rig
    item.vertex_groups.new(name="head").add(range(count), 1, "REPLACE")
    item.shape_key_add(name="Basis")
    for vertex, shape in enumerate(shapes):
        block = item.shape_key_add(name=shape, from_mix=False)
        block.value = 0
        block.data[vertex].co.z += 0.01
    return item


def key_face(item, shape, values):
    """`values` by frame."""
    block = item.data.shape_keys.key_blocks[shape]
    for frame, value in values.items():
        block.value = value
        block.keyframe_insert("value", frame=frame)


def shown(item, frames):
    """Each shape key's evaluated value on each frame."""
    rows = []
    for frame in frames:
        bpy.context.scene.frame_set(frame)
        keys = item.data.shape_keys.evaluated_get(bpy.context.evaluated_depsgraph_get())
        rows.append([block.value for block in keys.key_blocks])
    return dict(list(zip(item.data.shape_keys.key_blocks.keys(), np.array(rows).T, strict=True))[1:])
