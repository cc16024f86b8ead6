"""Import Source."""

import bpy
import numpy as np
import pytest
import rigs
from fbx_text import as_text
from sample_files import bvh, keep, new_file, play_clip, save_with_blender, write

from motion2motion.core.errors import UserError
from motion2motion.scene.files import export, import_file
from motion2motion.scene.files.scratch import NewData, set_scene_fps

pytestmark = pytest.mark.every_blender
FORMATS = [".fbx", ".glb", ".blend"]


def walking_file(path, fps=24):
    """Two strides, and each frame's joint positions by name. The open file is empty afterwards."""
    bpy.context.scene.render.fps = fps
    rig = rigs.biped()
    rigs.walk(rig, cycles=2, travel=True)
    names = sorted(rig.data.bones.keys())
    places = rigs.places(rigs.play(rig, range(1, 50), names))
    save_with_blender(path)
    new_file()
    return names, places


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize(("made_at", "scene_rate"), [(120, 24), (24, 60), (30, 30 / 1.001)])
def test_a_clip_plays_at_its_real_speed(suffix, made_at, scene_rate, tmp_path):
    names, places = walking_file(tmp_path / f"walk{suffix}", made_at)
    scene = bpy.context.scene
    scene.render.fps, scene.render.fps_base = round(scene_rate), round(scene_rate) / scene_rate

    file = import_file((tmp_path / f"walk{suffix}").rename(tmp_path / f"WALK{suffix.upper()}"), scene)

    assert (file.fps, list(file.actions)) == (made_at, ["Walk"])
    frames = 1 + np.arange(49) * scene_rate / made_at
    assert np.abs(rigs.places(rigs.play(file.rig, frames, names)) - places).max() < 1e-3


def test_a_gltf_rig_in_centimetres_has_bones_of_their_true_length(tmp_path):
    rig = rigs.biped(size=100)
    rig.scale = (0.01, 0.01, 0.01)
    rigs.walk(rig)
    length = rig.data.bones["shin.L"].length
    file = import_file(save_with_blender(tmp_path / "walk.glb"), new_file())
    assert file.rig.data.bones["shin.L"].length == pytest.approx(length, rel=1e-4)


def test_the_button_makes_it_the_source(tmp_path, scene):
    _, target = rigs.person_and_beast(source_fps=60)
    target.m2m.source_action = bpy.data.actions["Stroll"]
    text, places = bvh(frames=41, frame_time="0.008333")
    scene.frame_end = 5

    assert bpy.ops.m2m.import_source(filepath=str(write(tmp_path / "take.bvh", text))) == {"FINISHED"}

    setup = target.m2m
    assert (setup.source.name, setup.source_action, setup.source_fps, scene.frame_end) == ("take", None, 0, 9)
    setup.source.location, setup.source.scale = (0, 0, 0), (1, 1, 1)  # it was put beside the target
    assert np.abs(rigs.places(rigs.play(setup.source, range(1, 10))) - places[::5]).max() < 2e-3


@pytest.mark.parametrize("suffix", FORMATS)
def test_the_scene_is_left_as_it_was(suffix, tmp_path):
    walking_file(tmp_path / f"walk{suffix}", 60)
    _, target = rigs.person_and_beast()
    rigs.walk(target, "Walk", play=False)
    bpy.context.scene.frame_set(7)
    rigs.set_mode(target, "POSE")
    bpy.context.scene.camera = bpy.data.objects.new("Camera", bpy.data.cameras.new("Camera"))
    bpy.context.scene.collection.objects.link(bpy.context.scene.camera)
    areas = bpy.context.window_manager.windows[0].screen.areas
    view = next(area for area in areas if area.type == "VIEW_3D").spaces.active
    view.camera, view.region_3d.view_perspective = bpy.context.scene.camera, "CAMERA"
    before, new = rigs.user_data(), NewData()

    file = import_file(tmp_path / f"walk{suffix}", bpy.context.scene)
    assert file.action("walk").name == "Walk.001"
    file.remove()

    assert rigs.user_data() == before
    assert (view.camera, view.region_3d.view_perspective) == (bpy.context.scene.camera, "CAMERA")
    assert not new.blocks()


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("kept", [0, 0.01, 0.5, 0.9])
def test_a_cut_off_file_is_refused_and_changes_nothing(suffix, kept, tmp_path):
    path = tmp_path / f"walk{suffix}"
    walking_file(path)
    path.write_bytes(path.read_bytes()[: round(kept * path.stat().st_size)])
    rigs.person_and_beast()
    before, new = rigs.user_data(), NewData()

    with pytest.raises(RuntimeError, match=f'^Error: "{path.name}" is (cut off|empty)') as refusal:
        bpy.ops.m2m.import_source(filepath=str(path))

    assert len(str(refusal.value).splitlines()) == 1
    assert rigs.user_data() == before
    assert not new.blocks()


def test_what_holds_no_motion_is_refused_by_name(tmp_path):
    bpy.ops.mesh.primitive_cube_add()
    save_with_blender(tmp_path / "cube.glb")
    rigs.biped()
    save_with_blender(tmp_path / "still.fbx")
    write(tmp_path / "text.fbx", "; FBX 7.4.0 project file\n")
    write(tmp_path / "take.c3d", "markers")
    (tmp_path / "folder.bvh").mkdir()
    new = NewData()
    for name, message in {
        "cube.glb": "holds no armature",
        "still.fbx": "holds no animation",
        "text.fbx": "holds no armature|damaged" if bpy.app.version >= (4, 5) else "is an ASCII FBX file",
        "take.c3d": "must end in .bvh, .fbx",
        "folder.bvh": "is a folder",
        "missing.bvh": "There is no file",
    }.items():
        with pytest.raises(RuntimeError, match=message):
            bpy.ops.m2m.import_source(filepath=str(tmp_path / name))
        assert not new.blocks()


@pytest.mark.parametrize("suffix", FORMATS)
def test_actions_are_found_by_the_names_that_users_type(suffix, tmp_path):
    rig = rigs.biped()
    keep(rig, rigs.walk(rig, "Walk Fast", play=False))
    keep(rig, rigs.attack(rig))
    overhead = rigs.places(rigs.play(rig, [21], ["hand.R"]))
    save_with_blender(tmp_path / f"pack{suffix}")

    file = import_file(tmp_path / f"pack{suffix}", bpy.context.scene)

    assert sorted(file.actions) == ["Attack", "Walk Fast"]
    assert file.action(" walk fast") == file.action("Armature|Walk Fast") == file.actions["Walk Fast"]
    assert np.abs(rigs.places(rigs.play(play_clip(file, "Attack"), [21], ["hand.R"])) - overhead).max() < 1e-3
    with pytest.raises(UserError, match='has no action "Run": it has ".*" and ".*"'):
        file.action("Run")


@pytest.mark.parametrize(
    ("name", "rig", "fps", "action", "frames"),
    [
        ("cmu/02_01.bvh", "02_01", 120, "02_01", 343),
        ("cmu/07_01_cmu.fbx", "07_01", 120, "07_01", 317),
        ("khronos_fox/Fox.glb", "root", 24, "Walk", 18),
        ("mesh2motion/fox-animations.glb", "Armature", 30, "Walk", 30),
        ("quaternius/Dragon.fbx", "DragonArmature", 24, "Dragon_Flying", 41),
        ("quaternius/Spider.blend", "SpiderArmature", 24, "Spider_Walk", 21),
    ],
)
def test_real_files(name, rig, fps, action, frames, shared, scene):
    file = import_file(shared / "data" / name, scene, retime=False)
    first, last = file.action(action).frame_range
    assert (file.rig.name, file.fps, last - first + 1) == (rig, fps, frames)


@pytest.mark.parametrize("suffix", FORMATS)
def test_the_selection_stays(suffix, tmp_path):
    walking_file(tmp_path / f"walk{suffix}")
    rig = rigs.biped()
    rig.select_set(True)
    import_file(tmp_path / f"walk{suffix}", bpy.context.scene)
    assert [item for item in bpy.context.scene.objects if item.select_get()] == [rig]


def test_a_pack_that_opens_on_a_stray_pose_plays_its_walk(shared, scene):
    _, target = rigs.person_and_beast()
    bpy.ops.m2m.import_source(filepath=str(shared / "data" / "quaternius" / "Animated_Human.fbx"))
    assert target.m2m.source.animation_data.action.name == "Walk"
    assert np.ptp(rigs.places(rigs.play(target.m2m.source, range(5, 25), ["LeftFoot"])), axis=0).max() > 0.3


@pytest.mark.skipif(bpy.app.version < (4, 5), reason="Blender reads ASCII FBX from 4.5 on")
@pytest.mark.parametrize("fps", [24, 30 / 1.001])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_an_ascii_fbx_file_plays_as_its_binary_twin_does(fps, line_end, tmp_path, scene):
    rig = rigs.biped()
    set_scene_fps(scene, fps)
    export(rig, [rigs.attack(rig), rigs.walk(rig, cycles=4, travel=True)], tmp_path / "binary.fbx", scene)
    names = rig.data.bones.keys()
    wanted = rigs.places(rigs.play(rig, [1, 9, 97], names))
    path = write(tmp_path / "text.fbx", as_text(tmp_path / "binary.fbx").replace("\n", line_end))

    import_file(path, new_file())
    file = import_file(path, bpy.context.scene, retime=False)  # so that its names are taken

    assert (sorted(file.actions), file.fps) == (["Attack", "Walk"], pytest.approx(fps))
    assert file.action("Walk").frame_range[:] == pytest.approx((1, 97))
    assert np.abs(rigs.places(rigs.play(play_clip(file, "Walk"), [1, 9, 97], names)) - wanted).max() < 1e-3
