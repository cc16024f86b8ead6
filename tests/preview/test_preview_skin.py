"""The floor is measured on the skin, so an edit of the target's mesh changes the preview as it does a bake."""

import bpy
import numpy as np
import pytest
import rigs

pytestmark = pytest.mark.every_blender
FRAMES = [12, 20]


def lower_the_head(item):
    for vertex in item.data.vertices:
        if item.vertex_groups[vertex.groups[0].group].name == "head":
            vertex.co.z = -0.1


def tilt_in_edit_mode(item):
    bpy.context.view_layer.objects.active = item
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.select_all(action="SELECT")
    bpy.ops.transform.rotate(value=0.4, orient_axis="X")
    bpy.ops.object.mode_set(mode="OBJECT")


def weight_the_feet_to_the_tail(item):
    low = [vertex.index for vertex in item.data.vertices if vertex.co.z < 0.1]
    for group in item.vertex_groups:
        group.remove(low)
    item.vertex_groups["tail.3"].add(low, 1, "REPLACE")


def tilt_the_object(item):
    item.rotation_euler.x = 0.3


@pytest.mark.parametrize("is_reported", [True, False])
@pytest.mark.parametrize("edit", [lower_the_head, tilt_in_edit_mode, weight_the_feet_to_the_tail, tilt_the_object])
def test_the_preview_follows_an_edit_of_the_skin(edit, is_reported):
    _, target = rigs.person_and_beast()
    item = rigs.add_skin(target)
    target.m2m.preview = True
    before = rigs.play(target, FRAMES)
    edit(item)
    if is_reported:  # or the frame changes first, and Blender never says what was edited
        bpy.context.view_layer.update()
    previewed = rigs.play(target, FRAMES)
    rigs.bake(target)
    baked = rigs.play(target, FRAMES)
    assert np.abs(rigs.places(baked - before)).max() > 0.01
    rigs.assert_same_poses(previewed, baked)
