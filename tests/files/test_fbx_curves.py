"""FBX curves as animators key them: few keys, and a shape between them."""

import struct

import bpy
import numpy as np
import pytest
import rigs
from fbx_text import as_text
from sample_files import new_file, write

from motion2motion.scene.files import import_file
from motion2motion.scene.files.fbx_records import TICKS
from motion2motion.scene.files.importers.fbx_curves import FbxCurve, on_every_frame

pytestmark = pytest.mark.every_blender
LINEAR, CUBIC, AUTOMATIC, CLAMPED, CONSTANT, WEIGHTED = 0x6104, 0x408, 0x108, 0x6108, 0x2, 0x3000408
FORMS = ["binary", pytest.param("text", marks=pytest.mark.skipif(bpy.app.version < (4, 5), reason="no ASCII FBX"))]
SHARES = np.linspace(0, 1, 41)


def keyed_file(folder, flags, form="binary", **options):
    """An arm that rises by 90 degrees between two keys."""
    rig, path = rigs.biped(), folder / "keyed.fbx"
    arm = rig.pose.bones["upper_arm.L"]
    arm.rotation_mode, bpy.context.scene.frame_end = "XYZ", 41
    for frame, degrees in ((1, -45), (41, 45)):
        arm.rotation_euler.x = np.radians(degrees)
        arm.keyframe_insert("rotation_euler", frame=frame)
    options |= {"bake_anim_step": 40, "bake_anim_simplify_factor": 0, "bake_anim_use_all_actions": False}
    bpy.ops.export_scene.fbx(filepath=str(path), add_leaf_bones=False, bake_anim_use_nla_strips=False, **options)
    old, new = (b"KeyAttrFlagsi" + struct.pack("<4I", 1, 0, 4, kind) for kind in (LINEAR, flags))
    path.write_bytes(path.read_bytes().replace(old, new))
    return write(path, as_text(path)) if form == "text" else path


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("flags", "risen"), [(CUBIC, SHARES**2 * (3 - 2 * SHARES)), (CONSTANT, SHARES // 1)])
def test_an_arm_rises_as_its_keys_say(form, flags, risen, tmp_path):
    rig = import_file(keyed_file(tmp_path, flags, form), new_file()).rig
    ways = rigs.directions(rigs.play(rig, range(1, 42), ["upper_arm.L"]))
    assert np.abs(rigs.degrees_apart(ways, ways[:1])[:, 0] - 90 * risen).max() < 0.1


@pytest.mark.parametrize("form", FORMS)
def test_pictures_beside_the_file_are_still_found(form, tmp_path):
    image = bpy.data.images.new("Skin", 4, 4)
    (tmp_path / "maps").mkdir()
    image.filepath_raw, image.file_format = str(tmp_path / "maps/skin.png"), "PNG"
    image.save()
    material = bpy.data.materials.new("Skin")
    material.use_nodes = True
    nodes = material.node_tree.nodes
    nodes.new("ShaderNodeTexImage").image = image
    material.node_tree.links.new(nodes[-1].outputs[0], nodes["Principled BSDF"].inputs[0])
    bpy.ops.mesh.primitive_cube_add()
    bpy.context.object.data.materials.append(material)
    keyed_file(tmp_path, CUBIC, form, path_mode="RELATIVE")
    moved = tmp_path.rename(tmp_path.with_name(f"{tmp_path.name} moved"))

    import_file(moved / "keyed.fbx", new_file())

    assert [(image.filepath, image.size[0]) for image in bpy.data.images] == [(str(moved / "maps/skin.png"), 4)]


def sampled(frames, values, flags, slopes=(0, 0), weights=(3333, 3333)):
    data = np.frombuffer(struct.pack("<2f2hf", *slopes, *weights, 0), np.float32)
    ticks = np.array(frames) * TICKS // 30
    keys = on_every_frame(
        FbxCurve(ticks, np.array(values), np.array([flags]), data, np.array([len(frames)])), TICKS, 30
    )
    return keys and keys[1]


def test_slopes_and_weights_shape_a_span_as_blenders_own_handles_do():
    rig = rigs.biped()
    for frame, value in ((0, 0.0), (30, 6.0)):
        rig.location.x = value
        rig.keyframe_insert("location", index=0, frame=frame)
    (curve,) = rigs.actions.curves_of(rig.animation_data.action)
    start, end = curve.keyframe_points
    start.handle_right_type = end.handle_left_type = "FREE"
    start.handle_right, end.handle_left = (18, 12 * 0.6), (27, 6 + 3 * 0.1)
    got = sampled([0, 30], [0, 6], WEIGHTED, (12, -3), (5999, 1000))
    assert got == pytest.approx([curve.evaluate(frame) for frame in range(31)], abs=0.01)


def test_automatic_tangents_run_through_a_key_and_clamped_ones_never_overshoot():
    assert sampled([0, 10, 20], [0, 10, 20], AUTOMATIC) == pytest.approx(np.arange(21), abs=1e-4)
    assert sampled([0, 10, 20, 30], [0, 10, 10.5, 0], AUTOMATIC).max() > 11
    assert sampled([0, 10, 20, 30], [0, 10, 10.5, 0], CLAMPED).max() == 10.5


def test_a_spin_gets_keys_on_the_way_and_other_lines_are_left_alone():
    assert sampled([0, 4], [0, 360], LINEAR) == pytest.approx([0, 90, 180, 270, 360])
    assert sampled([0, 4], [0, 40], LINEAR) is None
    assert sampled([0, 1, 2], [0, 40, 0], CUBIC) is None
