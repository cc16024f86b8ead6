"""The sidebar's buttons that add and remove rows, most of them for the bones selected in Pose Mode."""

import bpy
import numpy as np
import pytest
import rigs

from motion2motion.scene.review.showing import select_bones
from motion2motion.scene.transfer import corrections

pytestmark = pytest.mark.every_blender


@pytest.fixture
def target(scene):
    _, target = rigs.person_and_beast(cycles=1)
    rigs.set_mode(target, "POSE")
    select_bones(target, ["foot.L", "foot.R"])
    scene.use_preview_range, scene.frame_preview_start, scene.frame_preview_end = True, 8, 14
    scene.frame_set(10)
    return target


def test_selected_bones_join_a_list_once_and_leave_it(target):
    for _ in range(2):
        bpy.ops.m2m.add_bones(list="feet")
    assert [row.bone for row in target.m2m.feet] == ["foot.L", "foot.R", ""]
    bpy.ops.m2m.remove_bones(list="feet", row=0)
    assert [row.bone for row in target.m2m.feet] == ["foot.R", ""]
    bpy.ops.m2m.remove_bones(list="feet")
    assert not target.m2m.feet


def test_contacts_and_ranges_take_the_preview_range(target):
    bpy.ops.m2m.add_contact()
    select_bones(target, ["foot.R"])
    bpy.ops.m2m.add_contact(is_down=False)
    bpy.ops.m2m.add_range()
    assert [(row.bone, row.is_down) for row in target.m2m.contacts] == [("foot.L", True), ("foot.R", False)]
    assert [(row.frame_start, row.frame_end) for row in [*target.m2m.contacts, *target.m2m.ranges]] == [(8, 14)] * 3


def test_zero_key_ends_a_correction_on_the_selected_bones_alone(target):
    def sizes(frame):
        return np.linalg.norm(rigs.play(target, [frame], ["foot.L", "head"])[0, :, :3, 0], axis=1)

    for bone in ("foot.L", "head"):
        corrections.set_key(target, f'pose.bones["{bone}"].scale', 0, 20, 1.5)
    bpy.ops.m2m.zero_key()
    rigs.bake(target)
    assert sizes(10) == pytest.approx([1, 1.5], abs=1e-3) and sizes(20) == pytest.approx([1.5, 1.5], abs=1e-3)


def test_a_pair_and_an_example_are_added_and_an_unknown_action_is_named(target):
    bpy.ops.m2m.add_pair()
    assert target.m2m.active_pair == len(rigs.LEGS) and target.m2m.pairs[-1].source_bone == ""
    bpy.ops.m2m.add_example(action=rigs.walk(target, "Amble", play=False).name)
    with pytest.raises(RuntimeError, match='no action named "Gone"'):
        bpy.ops.m2m.add_example(action="Gone")
    assert [row.action.name for row in target.m2m.examples] == ["Trot", "Amble"]


def test_a_preset_sets_the_matching_and_spares_the_rest(target):
    setup, usual = target.m2m, target.m2m.patch_size
    setup.patch_size, setup.stride_scale = usual + 4, 1.5
    bpy.ops.m2m.use_preset(preset="PAPER_COPY")
    assert (setup.method, setup.copy_back, setup.patch_size, setup.stride_scale) == ("PAPER", True, usual, 1.5)
    bpy.ops.m2m.use_preset(preset="DEFAULT")
    assert (setup.method, setup.copy_back) == ("FULL", False)


def test_a_correction_of_the_body_is_taken_away(target):
    body = target.m2m_body
    body.front = (1, 0, 0)
    for bone in ("tail.1", "head"):
        body.parts.add().bone = bone
    bpy.ops.m2m.remove_part(rig="TARGET", row=0)
    bpy.ops.m2m.clear_front(rig="TARGET")
    assert [row.bone for row in body.parts] == ["head"] and not any(body.front)
