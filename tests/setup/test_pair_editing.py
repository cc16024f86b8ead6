"""Warnings, mirrors, limbs, examples, and what lies under the pointer."""

import bpy
import numpy as np
import pytest
from pairing_rigs import from_bvh, names_in, person, rows, set_up, sway

from motion2motion.core.rig.names import shortened
from motion2motion.core.viewport.colours import colour_of
from motion2motion.scene.animation import bake_record
from motion2motion.scene.setup import pair_warnings
from motion2motion.scene.viewport import picking
from motion2motion.scene.viewport.figures import Figure, View, bounds, size_of

pytestmark = pytest.mark.every_blender


@pytest.mark.parametrize("scheme", ["Unreal", "Numbered"])
def test_crossed_sides_are_flagged(scheme):
    names = names_in(scheme)
    listed = [("LeftKnee", names["shin", 1]), ("LeftElbow", names["forearm", -1]), ("LeftToe", names["head", 0])]
    warnings = pair_warnings.warnings(set_up(person("CMU"), person(scheme), listed))
    assert list(warnings) == [1] and "crossed" in warnings[1]


def test_a_target_bone_may_have_one_source_but_a_source_many_targets():
    listed = [("Head", "head"), ("Head", "neck_01"), ("Neck", "head")]
    warnings = pair_warnings.warnings(set_up(person("CMU"), person("Unreal"), listed))
    assert warnings == {0: '"head" is also paired in row 3.', 2: '"head" is also paired in row 1.'}


def test_only_a_bone_whose_whole_limb_is_still_never_moves():
    source = person("CMU")
    sway(source, bones=["LeftHip", "Hips"])
    target = set_up(source, person("Unreal"), [("LeftAnkle", "foot_l"), ("RightAnkle", "foot_r")])
    warnings = pair_warnings.warnings(target)
    assert list(warnings) == [1] and '"RightAnkle" never moves' in warnings[1]
    source.pose.bones["RightAnkle"].constraints.new("IK")
    assert not pair_warnings.warnings(target)


def test_a_renamed_or_deleted_bone_marks_its_row():
    target = set_up(person("CMU"), person("Unreal"), [("Head", "head"), ("Neck", "neck_01"), ("LeftToe", "ball_l")])
    assert not pair_warnings.warnings(target)
    target.m2m.source.data.bones["Head"].name = "Skull"
    bpy.ops.object.mode_set(mode="EDIT")
    target.data.edit_bones.remove(target.data.edit_bones["ball_l"])
    bpy.ops.object.mode_set(mode="OBJECT")
    warnings = pair_warnings.warnings(target)
    assert list(warnings) == [0, 2]
    assert 'source has no bone "Head"' in warnings[0] and 'target has no bone "ball_l"' in warnings[2]


@pytest.mark.parametrize("scheme", ["Biped", "Numbered"])
def test_a_limb_and_its_mirror_from_one_pair(scheme):
    ours, theirs = names_in("CMU"), names_in(scheme)
    target = set_up(person("CMU"), person(scheme), [(ours["shin", 1], theirs["shin", 1]), ("Head", theirs["head", 0])])
    bpy.ops.m2m.pair_limb()
    bpy.ops.m2m.mirror_pairs(every=True)
    jobs = [("head", 0)] + [(job, side) for job in ("thigh", "shin", "foot", "toe") for side in (1, -1)]
    assert sorted(rows(target)) == sorted((ours[job], theirs[job]) for job in jobs)
    with pytest.raises(RuntimeError, match="nothing left"):
        bpy.ops.m2m.mirror_pairs(every=True)


def test_twins_with_serial_numbers_and_among_many_legs(shared):
    spider, true_names = from_bvh(shared / "yardstick/clips/spider/walk.bvh", scrambled=True)
    hidden = {true: name for name, true in true_names.items()}
    bpy.ops.import_scene.gltf(filepath=str(shared / "data/khronos_fox/Fox.glb"))
    fox = next(rig for rig in bpy.data.objects if rig.type == "ARMATURE" and rig != spider)
    found = pair_warnings.mirrored(set_up(fox, spider), [("b_LeftLeg01_015", hidden["leg_b_2_l"])])
    assert found == [("b_RightLeg01_019", hidden["leg_b_2_r"])]


def test_proposed_examples_leave_out_what_would_mislead():
    source, target = person("Unreal", "Source"), person("Unreal", "Target")
    sway(person("CMU"), "Another Rig's Walk")
    sway(source, "The Source's Walk")
    sway(target, "T-Pose", frames=[1])
    sway(target, "Held", frames=[1, 25])
    sway(target, "Death")
    sway(target, "Swim_Idle")
    sway(target, "Earlier Walk")[bake_record.PROPERTY] = {}
    sway(target, "Bow")
    sway(target, "Walk", frames=[3, 9, 15])
    set_up(source, target)
    for _ in range(2):
        bpy.ops.m2m.propose_examples()
    found = [(example.action.name, example.frame_start, example.frame_end) for example in target.m2m.examples]
    assert found == [("Walk", 3, 15), ("Bow", 1, 25)]


FRONT = View(np.array([[0.5, 0, 0, 0], [0, 0, 0.5, 0], [0, 0, 0, 0], [0, 0, 0, 1.0]]), (1000, 1000), 1.0)


def picked(rig, x, z):
    bpy.context.view_layer.update()
    figure = Figure.of(rig)
    found = figure.near(figure.shown(), FRONT, FRONT.pixels(np.array([x, 0, z])))
    return min(found)[1] if found else None


def test_the_pointer_finds_bones_and_custom_shapes_but_not_hidden_bones():
    rig = person("Unreal")
    assert [picked(rig, 0.11, 0.3), picked(rig, -0.6, 1.47), picked(rig, 0.4, 1.9)] == ["calf_l", "lowerarm_r", None]
    bpy.ops.mesh.primitive_circle_add(radius=1)
    head = rig.pose.bones["head"]
    head.custom_shape, head.custom_shape_scale_xyz = bpy.context.object, (2, 2, 2)
    assert picked(rig, 0.4, 1.62) == "head"  # the ring's radius is two bone lengths
    collection = rig.data.collections.new("Hidden")
    collection.assign(head.bone)
    collection.is_visible = False
    assert picked(rig, 0.4, 1.62) is None


def test_bones_that_point_out_of_the_body_are_picked_between_their_joints():
    rig = person("Unreal")
    bpy.ops.object.mode_set(mode="EDIT")
    for bone in rig.data.edit_bones:
        bone.tail = np.add(bone.head, (0.2, 0, 0.2))
    bpy.ops.object.mode_set(mode="OBJECT")
    assert [picked(rig, 0.1, 0.35), picked(rig, -0.33, 1.46)] == ["calf_l", "upperarm_r"]
    assert picked(rig, 0.28, 0.7) == "calf_l"  # where Blender draws it


def test_bones_a_hundred_times_too_long_do_not_swell_the_rig():
    rig = person("Unreal")
    bpy.ops.object.mode_set(mode="EDIT")
    for bone in rig.data.edit_bones:
        bone.length *= 100
    bpy.ops.object.mode_set(mode="OBJECT")
    assert picked(rig, 0.1, 0.35) == "calf_l"
    assert size_of(bounds(Figure.of(rig))) == pytest.approx(1.7, abs=0.1)


@pytest.mark.parametrize(
    "pattern",
    ["b_{side}Leg0{n}_01{n}", "Back_Leg_Upper_{n}_{s}", "mixamorig:{side}HandIndex{n}", "DEF-upper_arm.{s}.00{n}"],
)
def test_a_limbs_bones_stay_distinct_in_a_narrow_list(pattern):
    names = {shortened(pattern.format(side=side, s=side[0], n=n), 10) for side in ("Left", "Right") for n in (1, 2)}
    assert len(names) == 4 and max(map(len, names)) <= 10


def test_a_rigs_prefix_is_left_out_of_the_list():
    names = ("DEF-thigh.L", "mixamorig:LeftLeg", "Bip01 L Calf", "m_avg_L_Knee")
    assert [shortened(name, 12) for name in names] == ["thigh.L", "LeftLeg", "L Calf", "L_Knee"]


def test_every_row_has_a_colour_of_its_own():
    assert len({tuple(np.round(colour_of(row), 2)) for row in range(60)}) == 60


@pytest.mark.parametrize(("scale", "x", "awkward"), [(1, 2, False), (1, 0.1, True), (100, 200, True), (1, 40, True)])
def test_rigs_that_are_hard_to_click_are_noticed(scale, x, awkward):
    target = set_up(person("CMU"), person("Unreal"))
    target.m2m.source.scale, target.m2m.source.location.x = (scale,) * 3, x
    bpy.context.view_layer.update()
    assert size_of(bounds(Figure.of(target.m2m.source))) == pytest.approx(1.8 * scale)
    assert picking.are_awkward(target) == awkward
