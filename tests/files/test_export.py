"""Exports, read back here with Blender's plain importers and parsers, not by the add-on's own check."""

import json
import struct
from dataclasses import replace

import bpy
import numpy as np
import pytest
import rigs
from io_scene_fbx import parse_fbx
from mathutils import Matrix
from mathutils.kdtree import KDTree
from sample_files import new_file, play_clip

from motion2motion.core.errors import UserError
from motion2motion.scene.animation import actions, bake_record
from motion2motion.scene.demo import build_demo
from motion2motion.scene.files import atomic, export, import_file
from motion2motion.scene.files.exporters import exporting, gltf
from motion2motion.scene.files.exporters.clips import ChosenClip
from motion2motion.scene.files.scratch import NewData, set_scene_fps

pytestmark = pytest.mark.every_blender


def beast(root=True):
    """A quadruped that walks 2 strides."""
    rig = bpy.context.scene.m2m.target = rigs.quadruped(root=root)
    return rig, rigs.walk(rig, cycles=2, travel=True)


def skin(frames):
    """On each frame, where every vertex of the scene's skins and props is."""
    found = []
    for frame in frames:
        bpy.context.scene.frame_set(frame)
        depsgraph = bpy.context.evaluated_depsgraph_get()
        meshes = [item.evaluated_get(depsgraph) for item in bpy.context.scene.objects if item.type == "MESH"]
        found.append([item.matrix_world @ vertex.co for item in meshes if item.parent for vertex in item.data.vertices])
    return found


def assert_same_skin(ours, theirs, tolerance):
    """Exporters split and reorder vertices, so each is compared with the nearest."""
    for these, those in [*zip(ours, theirs, strict=True), *zip(theirs, ours, strict=True)]:
        tree = KDTree(len(those))
        for number, point in enumerate(those):
            tree.insert(point, number)
        tree.balance()
        assert max(tree.find(point)[2] for point in these[::7]) < tolerance


def glb_document(path):
    data = path.read_bytes()
    return json.loads(data[20 : 20 + struct.unpack_from("<I", data, 12)[0]])


def fbx_document(path):
    """The header's settings, each node's properties by its name, and the names of the takes."""

    def child(element, name):
        return next(one for one in element.elems if one.id == name)

    def properties(element):
        return {one.props[0].decode(): one.props[4:] for one in child(element, b"Properties70").elems}

    def named(kind):
        return {one.props[1].split(b"\0")[0].decode(): one for one in child(root, b"Objects").elems if one.id == kind}

    root = parse_fbx.parse(str(path))[0]
    nodes = {name: properties(model) for name, model in named(b"Model").items()}
    return properties(child(root, b"GlobalSettings")), nodes, list(named(b"AnimationStack"))


@pytest.mark.parametrize("name", ["out.glb", "OUT.GLTF", "out.fbx"])
def test_the_skin_and_props_move_as_in_the_scene(name, tmp_path, scene):
    target = build_demo(scene)
    bpy.data.batch_remove([target.m2m.source, *target.m2m.source.children])
    target.rotation_euler, target.scale = (0.3, 0, 1), (0.5, 0.5, 0.5)
    bpy.ops.mesh.primitive_cone_add(radius1=0.1, depth=0.3, location=(0.1, 0.2, 0), rotation=(1, 0, 0))
    hat = bpy.context.object
    hat.parent, hat.parent_type, hat.parent_bone = target, "BONE", "Head"
    actions.assign(target, bpy.data.actions["Idle"])
    wanted = skin([1, 30])

    assert export(target, [bpy.data.actions[clip] for clip in ("Trot", "Idle")], tmp_path / name, scene).matches

    file = import_file(tmp_path / name, new_file(), retime=False)
    assert (sorted(file.actions), file.fps) == (["Idle", "Trot"], 30)
    play_clip(file, "Idle")
    assert_same_skin(skin([1, 30]), wanted, 2e-4)


@pytest.mark.parametrize(("preset", "suffix"), [("UNITY", ".fbx"), ("UNREAL", ".fbx"), ("GODOT", ".glb")])
def test_an_engine_gets_the_character_at_the_origin_facing_front_at_its_real_size(preset, suffix, tmp_path, scene):
    rig, walk = beast()
    names = rig.data.bones.keys()[1:]  # the root is given the travel
    wanted = rigs.places(rigs.play(rig, [1, 20, 49], names)) * 2
    rig.location, rig.rotation_euler.z, rig.scale = (300, 500, 0), 2.0, (200, 200, 200)
    scene.unit_settings.scale_length = 0.01

    assert export(rig, [walk], tmp_path / f"out{suffix}", scene, preset).matches

    file = import_file(tmp_path / f"out{suffix}", new_file())
    assert sorted(file.rig.data.bones.keys()) == sorted(["root", *names])  # and so no leaf bones
    assert np.abs(rigs.places(rigs.play(file.rig, [1, 20, 49], names)) - wanted).max() < 1e-3


@pytest.mark.parametrize(
    ("preset", "up", "centimetres", "top", "root_to_hips"),
    [("UNITY", 1, 100, "Quadruped", 0.8), ("UNREAL", 2, 1, "Armature", 80)],
)
def test_fbx_axes_and_units_leave_no_turn_or_scale_to_undo(preset, up, centimetres, top, root_to_hips, tmp_path, scene):
    target = build_demo(scene)
    export(target, [bpy.data.actions[clip] for clip in ("Walk", "Trot")], tmp_path / "out.fbx", scene, preset)

    header, nodes, takes = fbx_document(tmp_path / "out.fbx")

    assert (header["UpAxis"], header["UnitScaleFactor"]) == ([up], pytest.approx([centimetres]))
    assert sorted(takes) == ["Trot", "Walk"]
    assert set(nodes) == {top, "Quadruped Body", *target.data.bones.keys()}
    for name in (top, "Quadruped Body"):
        assert nodes[name].get("Lcl Rotation", [0, 0, 0]) == pytest.approx([0, 0, 0], abs=1e-3)
    for node in nodes.values():
        assert node.get("Lcl Scaling", [1, 1, 1]) == pytest.approx([1, 1, 1], abs=1e-4)
    assert np.linalg.norm(nodes["Pelvis"]["Lcl Translation"]) == pytest.approx(root_to_hips, rel=0.01)


def test_a_control_rig_goes_out_as_its_deforming_bones(tmp_path, scene):
    rig, _ = beast()
    rigs.add_bones(
        rig, [("paw_ik", "root", (0.1, 0.35, 0.05), (0.1, 0.45, 0.05)), ("MCH", "hips", (0, 0, 1), (0, 0, 2))]
    )
    rig.data.bones["paw_ik"].use_deform = rig.data.bones["MCH"].use_deform = False
    reach = rig.pose.bones["shin.L"].constraints.new("IK")
    reach.target, reach.subtarget, reach.chain_count = rig, "paw_ik", 2
    lift = rigs.clip(rig, "Lift", range(1, 11), lambda frame: {"paw_ik": ((0, 0, 0), (0, 0, 0.02 * frame))})
    wanted = rigs.places(rigs.play(rig, [1, 10], ["foot.L"]))
    assert np.ptp(wanted[..., 2]) > 0.15

    export(rig, [lift], tmp_path / "out.glb", scene)

    file = import_file(tmp_path / "out.glb", new_file())
    assert not {"paw_ik", "MCH"} & set(file.rig.data.bones.keys())
    assert np.abs(rigs.places(rigs.play(file.rig, [1, 10], ["foot.L"])) - wanted).max() < 1e-4


def test_a_root_that_does_not_deform_stays_for_root_motion(tmp_path, scene):
    rig, walk = beast()
    rigs.add_bones(rig, [("MCH", None, (0, -0.6, 0.8), (0, -0.6, 0.9)), ("ear", "MCH", (0, -0.6, 0.8), (0, -0.6, 1))])
    rig.data.bones["root"].use_deform = rig.data.bones["MCH"].use_deform = False

    assert export(rig, [walk], tmp_path / "out.fbx", scene, "UNREAL").matches

    bones = import_file(tmp_path / "out.fbx", new_file()).rig.data.bones
    assert [bone.name for bone in bones if bone.parent is None] == ["root"]
    assert (bones["hips"].parent.name, bones["ear"].parent.name) == ("root", "head")


def test_a_rigify_rig_exports_under_its_root_also_in_the_next_file(tmp_path):
    bpy.ops.preferences.addon_enable(module="rigify")
    bpy.ops.object.armature_basic_human_metarig_add()
    bpy.ops.pose.rigify_generate()
    rig = bpy.context.object
    pose = {"root": ((0, 0, 0), (0, -1, 0)), "torso": ((0.2, 0, 0), (0, 0, -0.2))}
    crouch = rigs.clip(
        rig, "Crouch", [1, 2], lambda frame: pose if frame == 2 else dict.fromkeys(pose, ((0, 0, 0),) * 2)
    )
    wanted = rigs.places(rigs.play(rig, [1, 2], ["root", "DEF-shin.L", "DEF-hand.R"]))

    export(rig, [crouch], tmp_path / "out.fbx", bpy.context.scene, "UNITY")

    assert bpy.context.layer_collection  # as Rigify reads it, which before 4.5 ties the context to this file's scene
    rig = import_file(tmp_path / "out.fbx", new_file()).rig
    assert bpy.context.id_data is None
    assert [bone.name for bone in rig.data.bones if not (bone.parent and bone.name.startswith("DEF-"))] == ["root"]
    assert np.abs(rigs.places(rigs.play(rig, [1, 2], ["root", "DEF-shin.L", "DEF-hand.R"])) - wanted).max() < 1e-3


@pytest.mark.parametrize("carrier", ["root", "hips", "object"])
@pytest.mark.parametrize("in_place", [False, True])
def test_travel_is_kept_or_left_out_whatever_carries_it(carrier, in_place, tmp_path, scene):
    rig = rigs.quadruped(root=True)
    path = {"root": 'pose.bones["root"].location', "object": "location"}.get(carrier)
    travel = path and (lambda frame: {(path, 1): -rigs.stride(rig) * (frame - 1) / rigs.CYCLE})
    rigs.walk(rig, "On The Spot", cycles=2)
    on_the_spot = rigs.places(rigs.play(rig, range(1, 50), ["hips", "foot.L"]))
    walk = rigs.walk(rig, cycles=2, travel=carrier == "hips", extra=travel)
    travelling = rigs.places(rigs.play(rig, range(1, 50), ["hips", "foot.L"]))
    assert travelling[-1, 0, 1] < travelling[0, 0, 1] - 1

    assert export(rig, [walk], tmp_path / "out.glb", scene, in_place=in_place).matches

    got = rigs.places(rigs.play(import_file(tmp_path / "out.glb", new_file()).rig, range(1, 50), ["hips", "foot.L"]))
    assert np.abs(got - (on_the_spot if in_place else travelling)).max() < 1e-3


@pytest.mark.parametrize("suffix", [".glb", ".fbx", ".bvh"])
@pytest.mark.parametrize("fps", [120, 30 / 1.001])
def test_the_rate_and_every_frame_arrive(suffix, fps, tmp_path, scene):
    rig, walk = beast()
    set_scene_fps(scene, fps)
    assert export(rig, [walk], tmp_path / f"out{suffix}", scene).matches
    file = import_file(tmp_path / f"out{suffix}", new_file(), retime=False)
    assert file.fps == pytest.approx(fps, rel=1e-5)
    assert tuple(file.rig.animation_data.action.frame_range) == (1, 49)


def test_clips_keep_their_names_and_start_at_zero(tmp_path, scene):
    rig, walk = beast()
    late = rigs.clip(rig, 'Saut "é" 跳', range(101, 126), lambda frame: rigs.walk_pose(rig, frame))
    export(rig, [walk, late], tmp_path / "out.glb", scene)
    document = glb_document(tmp_path / "out.glb")
    times = {clip["name"]: document["accessors"][clip["samplers"][1]["input"]] for clip in document["animations"]}
    spans = {name: time["min"] + time["max"] for name, time in times.items()}
    assert spans == {"Walk": pytest.approx([0, 2]), 'Saut "é" 跳': pytest.approx([0, 1])}
    assert "Beast" in [node["name"] for node in document["nodes"]]


def test_the_result_plays_on_the_fbx_rig_that_it_came_from(shared, tmp_path, scene):
    original = import_file(shared / "data/quaternius/Animated_Human.fbx", scene)
    wanted = rigs.play(play_clip(original, "Walk"), [1, 9, 17])

    export(original.rig, [original.action("Walk")], tmp_path / "out.fbx", scene)

    actions.assign(original.rig, import_file(tmp_path / "out.fbx", scene).action("Walk"))
    rigs.assert_same_poses(rigs.play(original.rig, [1, 9, 17]), wanted)


@pytest.mark.parametrize("suffix", [".glb", ".fbx"])
def test_a_mirror_is_applied_and_shape_keys_are_kept(suffix, tmp_path, scene):
    rig, walk = beast()
    for name in ("Face", "Half"):
        bpy.ops.mesh.primitive_cube_add(size=0.2)
        mesh = bpy.context.object
        mesh.name, mesh.parent = name, rig
        mesh.data.transform(Matrix.Translation((0.3, 0, 0.5)))
        mesh.vertex_groups.new(name="head").add(range(8), 1, "REPLACE")
        mesh.modifiers.new("Armature", "ARMATURE").object = rig
    mesh.modifiers.new("Mirror", "MIRROR")
    for key in ("Basis", "Smile"):
        bpy.data.objects["Face"].shape_key_add(name=key).data[0].co.z += 0.1 * (key == "Smile")

    export(rig, [walk], tmp_path / f"out{suffix}", scene, "UNITY")

    import_file(tmp_path / f"out{suffix}", new_file())
    assert bpy.data.objects["Face"].data.shape_keys.key_blocks.keys() == ["Basis", "Smile"]
    assert bpy.data.objects["Half"].dimensions.x == pytest.approx(0.8, abs=1e-3)


def test_a_texture_from_a_glb_arrives_in_an_fbx_with_a_file_name(shared, tmp_path, scene):
    fox = import_file(shared / "data/khronos_fox/Fox.glb", scene)
    (texture,) = bpy.data.images
    picture = texture.packed_file.data

    export(fox.rig, [fox.action("Walk")], tmp_path / "out.fbx", scene, "UNITY")

    assert texture.filepath == ""
    import_file(tmp_path / "out.fbx", new_file())
    assert [(image.filepath[-4:], image.packed_file.data) for image in bpy.data.images] == [(".png", picture)]


@pytest.mark.parametrize("mode", ["POSE", "EDIT"])
@pytest.mark.parametrize("suffix", [".glb", ".fbx", ".bvh"])
def test_the_scene_is_left_as_it_was(suffix, mode, tmp_path, scene):
    target = build_demo(scene)
    actions.assign(target, bpy.data.actions["Trot"])
    scene.frame_set(9)
    rigs.set_mode(target, mode)
    before, new = rigs.user_data(), NewData()

    assert bpy.ops.m2m.export(filepath=str(tmp_path / f"out{suffix}"), clips="ACTIVE") == {"FINISHED"}

    assert rigs.user_data() == before
    assert not new.blocks()
    assert [path.name for path in tmp_path.iterdir()] == [f"out{suffix}"]


def test_a_running_preview_is_not_exported_and_runs_on(tmp_path, scene):
    _, target = rigs.person_and_beast(root_carrier="OBJECT")
    nod = rigs.clip(target, "Nod", range(1, 10), lambda frame: {"head": (frame / 20, 0, 0)}, play=False)
    export(target, [nod], tmp_path / "before.bvh", scene)
    target.m2m.preview = True
    previewed = rigs.play(target, [40])

    export(target, [nod], tmp_path / "during.bvh", scene)

    assert (tmp_path / "during.bvh").read_text() == (tmp_path / "before.bvh").read_text()
    assert rigs.places(previewed)[0, :, 1].max() < 0
    rigs.assert_same_poses(rigs.pose(target), previewed[0])


def test_reviews_decide_which_bakes_go_out(tmp_path):
    rig, _ = beast()
    for verdict in ("PASS", "REVIEW", "FAIL"):
        action = rigs.walk(rig, verdict)
        action[bake_record.PROPERTY], action.m2m_review.verdict = {}, verdict

    def exported(**options):
        bpy.ops.m2m.export(filepath=str(tmp_path / "out.glb"), **options)
        return sorted(clip["name"] for clip in glb_document(tmp_path / "out.glb")["animations"])

    assert exported() == ["PASS"]
    assert exported(force=True) == ["FAIL", "PASS", "REVIEW"]
    with pytest.raises(RuntimeError, match='Nothing was exported: "FAIL" failed its review'):
        exported(clips="ACTIVE")


def test_the_user_is_told_when_the_file_plays_differently(tmp_path, scene):
    rig = rigs.quadruped()
    swell = rigs.walk(rig, "Swell", extra=lambda frame: {('pose.bones["head"].scale', 1): 1 + frame / 50})

    assert export(rig, [swell], tmp_path / "out.fbx", scene).matches
    result = export(rig, [swell], tmp_path / "out.bvh", scene)

    assert not result.matches
    assert '"head" on frame 25 of "Swell" is off by' in result.message
    assert "BVH cannot hold scaled bones" in result.message


def test_the_check_sees_an_exporter_that_gets_the_rate_wrong(tmp_path, scene, monkeypatch):
    write = gltf.write
    monkeypatch.setattr(gltf, "write", lambda path, character: write(path, replace(character, fps=2 * character.fps)))
    rig, walk = beast()
    (tmp_path / "out.glb").write_text("yesterday's")
    new = NewData()
    with pytest.raises(UserError, match="came back with 25 of its 49 frames"):
        export(rig, [walk], tmp_path / "out.glb", scene)
    assert (tmp_path / "out.glb").read_text() == "yesterday's"
    assert not new.blocks()


def test_stopping_at_any_step_leaves_nothing(tmp_path, scene):
    rig, walk = beast()
    before, new = rigs.user_data(), NewData()
    clips, options = [ChosenClip(walk)], exporting.ExportOptions()
    count = len(list(exporting.export_steps(rig, clips, tmp_path / "whole.glb", scene, options)))
    for stop in range(1, count + 1):
        steps = exporting.export_steps(rig, clips, tmp_path / "stopped.glb", scene, options)
        assert all(0 <= next(steps) <= 1 for _ in range(stop))
        steps.close()
    assert count > 1 and not new.blocks() and rigs.user_data() == before
    assert [path.name for path in tmp_path.iterdir()] == ["whole.glb"]


def test_a_write_that_fails_half_way_leaves_the_old_file(tmp_path):
    (tmp_path / "out.glb").write_text("yesterday's")
    with pytest.raises(UserError, match="cannot be written: No space"), atomic(tmp_path / "out.glb") as draft:
        draft.write_text("half of")
        raise OSError(28, "No space left on device")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["yesterday's"]


def test_what_cannot_be_exported_is_refused_by_name(tmp_path, scene):
    rig, walk = beast()
    stranger = rigs.attack(rigs.biped())
    (tmp_path / "file").touch()
    for clips, name, message in [
        ([walk], "out.obj", "must end in .glb, .gltf, .fbx or .bvh"),
        ([walk], "file/out.glb", "cannot be written"),
        ([], "out.glb", "no clip to export"),
        ([walk, walk.copy()], "out.bvh", "holds one clip, not 2"),
        ([bpy.data.actions.new("Blank")], "out.glb", '"Blank" is empty'),
        ([stranger], "out.glb", '"Attack" does not move the bones of "Beast"'),
    ]:
        with pytest.raises(UserError, match=message):
            export(rig, clips, tmp_path / name, scene)
    assert [path.name for path in tmp_path.iterdir()] == ["file"]


def test_attachments_that_are_left_out_are_named(scene, tmp_path):
    rig, action = beast()
    assert "leaves out" not in export(rig, [action], tmp_path / "beast.glb", scene).message
    bpy.ops.mesh.primitive_cube_add()
    hat, socket = bpy.context.object, bpy.data.objects.new("Socket", None)
    hat.name, held = "Hat", hat.constraints.new("CHILD_OF")
    held.target, held.subtarget = rig, "head"
    scene.collection.objects.link(socket)
    socket.parent, socket.parent_type, socket.parent_bone = rig, "BONE", "head"
    assert 'leaves out "Hat" and "Socket"' in export(rig, [action], tmp_path / "beast.glb", scene).message


def test_a_clip_stands_in_one_place_wherever_another_has_carried_the_object(tmp_path, scene):
    rig = rigs.quadruped()
    spot = rigs.walk(rig, "On The Spot")
    expected = rigs.places(rigs.play(rig, range(1, 25), ["hips", "foot.L"]))
    rigs.walk(rig, "Carried", extra=lambda frame: {("location", 1): (1 - frame) / 10})
    scene.frame_set(20)

    assert export(rig, [spot], tmp_path / "out.glb", scene).matches

    got = rigs.places(rigs.play(import_file(tmp_path / "out.glb", new_file()).rig, range(1, 25), ["hips", "foot.L"]))
    assert np.abs(got - expected).max() < 1e-3
