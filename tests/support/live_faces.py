"""A face for a live avatar."""

import bpy


def with_face(rig, *shapes):
    face = bpy.data.objects.new("Face", bpy.data.meshes.new("Face"))
    bpy.context.scene.collection.objects.link(face)
    face.data.from_pydata([(0, 0, 1.6), (0.1, 0, 1.6), (0, 0, 1.7)], [], [(0, 1, 2)])
    face.parent = face.modifiers.new("Armature", "ARMATURE").object = rig
    face.vertex_groups.new(name="head").add([0, 1, 2], 1, "REPLACE")
    for name in ("Basis", *shapes):
        face.shape_key_add(name=name).value = 0
    return face


def weights(face):
    """As Blender evaluates them."""
    keys = face.data.shape_keys.evaluated_get(bpy.context.evaluated_depsgraph_get())
    return [block.value for block in keys.key_blocks[1:]]
