"""The source's shape keys on the target's: in the preview, the bake, the review and files."""

import bpy
import numpy as np
import pytest
import rigs
from faces import add_face, key_face, shown
from sample_files import new_file, play_clip, save_with_blender

from motion2motion.core.people.expressions import Shapes, drive
from motion2motion.scene.animation import actions
from motion2motion.scene.files import export, import_file
from motion2motion.scene.files.glb import read_glb, write_glb
from motion2motion.scene.review.review import review_action

pytestmark = pytest.mark.every_blender
FRAMES = [1, 7, 13, 25]
OPENS, BLINKS = {1: 0, 13: 1, 25: 0.25}, {1: 0, 6: 0, 7: 1, 8: 0}


def talker():
    source = rigs.biped("Source")
    rigs.walk(source, travel=True)
    face = add_face(source, ["jawOpen", "eyeBlink_L", "Sneeze"], "Head")
    for shape, values in (("jawOpen", OPENS), ("eyeBlink_L", BLINKS), ("Sneeze", OPENS)):
        key_face(face, shape, values)
    return source, shown(face, FRAMES)


@pytest.fixture
def people():
    (source, wanted), target = talker(), rigs.biped("Target", size=1.2)
    face = add_face(target, ["Belly", 'blendShape1.JawOpen"', "Blink_L", "Blink_R"])
    face.data.shape_keys.key_blocks["Belly"].value = 0.5
    rigs.set_up(target, source)
    return (
        target,
        face,
        {"Belly": [0.5] * 4, 'blendShape1.JawOpen"': wanted["jawOpen"], "Blink_L": [0, 1, 0, 0], "Blink_R": [0] * 4},
    )


def only_mesh():
    (item,) = [item for item in bpy.context.scene.objects if item.type == "MESH"]
    return item


def assert_shows(face, wanted, within=1e-4):
    got = shown(face, FRAMES)
    assert {name: got[name].tolist() for name in wanted} == {
        name: pytest.approx(list(values), abs=within) for name, values in wanted.items()
    }


@pytest.mark.parametrize(
    ("expression", "shapes", "gains"),
    [
        ("Joy", ["happy", "mouthSmileLeft"], [1, 0]),
        ("happy", ["mouthSmile_L", "mouthSmile_R", "jawOpen"], [1, 1, 0]),
        ("blink", ["Blink_L", "Blink_R"], [1, 1]),
        ("eyeBlinkLeft", ["Blink", "Blink_L", "Blink_R"], [0, 1, 0]),
        ("eyeBlinkLeft", ["M_F00_000_00_Fcl_EYE_Close"], [0.5]),
        ("jawOpen", ["あ", "O"], [1, 0]),
        ("jawOpen", ["A", "JawOpen"], [0, 1]),
        ("Smile.001", ["Frown.001", "smile 001"], [0, 1]),
    ],
)
def test_names_of_one_meaning_meet(expression, shapes, gains):
    assert drive([expression], [Shapes(shapes)])[0].tolist() == gains


def test_the_preview_shows_the_face_and_gives_the_targets_own_back(people):
    target, face, wanted = people
    key_face(face, "Blink_L", {1: 0.3})
    before = face.data.shape_keys.animation_data.action
    target.m2m.preview = True
    assert_shows(face, wanted)
    key_face(bpy.data.objects["Head"], "eyeBlink_L", {25: 0.75})
    bpy.context.view_layer.update()
    assert shown(face, [25])["Blink_L"] == pytest.approx([0.75])
    target.m2m.preview = False
    assert face.data.shape_keys.animation_data.action == before
    assert_shows(face, {"Blink_L": [0.3] * 4, 'blendShape1.JawOpen"': [0] * 4})


@pytest.mark.parametrize("reduce_keys", [False, True])
def test_the_bake_holds_the_face_without_its_source(people, reduce_keys, tmp_path):
    target, face, wanted = people
    key_face(face, "Blink_L", {1: 0.3})
    before, target.m2m.delivery.reduce_keys = face.data.shape_keys.animation_data.action.name, reduce_keys
    rigs.bake()
    bpy.data.batch_remove([target.m2m.source, bpy.data.objects["Head"]])
    bpy.ops.wm.open_mainfile(filepath=str(save_with_blender(tmp_path / "saved.blend")))
    assert_shows(only_mesh(), wanted, 0.011)
    assert before in bpy.data.actions


def test_a_mirrored_wink_is_the_other_eyes(people):
    target, face, _ = people
    target.m2m.mirror = True
    rigs.bake()
    assert_shows(face, {"Blink_L": [0] * 4, "Blink_R": [0, 1, 0, 0]})


def test_a_face_that_a_bone_drives_or_a_property_holds_arrives():
    source, target = rigs.biped("Source"), rigs.biped("Target")
    source["Joy"] = 0.0
    talk = rigs.walk(source, play=False, extra=lambda frame: {('["Joy"]', 0): frame / 25})
    variable = add_face(source, ["Wink"]).data.shape_keys.key_blocks["Wink"].driver_add("value").driver.variables.new()
    variable.targets[0].id, variable.targets[0].data_path = source, '["Joy"]'
    variable.id_data.animation_data.drivers[0].driver.type = "SUM"
    face, meshes = add_face(target, ["happy", "Wink"]), len(bpy.data.meshes)
    rigs.set_up(target, source, source_action=talk)
    rigs.bake()
    assert_shows(face, dict.fromkeys(["happy", "Wink"], np.array(FRAMES) / 25))
    assert len(bpy.data.meshes) == meshes


def test_the_review_names_what_has_no_place_and_finds_a_face_that_was_lost(people, scene):
    target, action = people[0], rigs.bake()

    def found():
        return [
            (f.severity, f.message)
            for f in review_action(target, action, scene).findings
            if "face" in f.message or "shape" in f.message
        ]

    ((severity, message),) = found()
    assert severity == "NOTE" and '"Sneeze"' in message and "jawOpen" not in message
    actions.remove_curves(action, target, [c for c in actions.curves_of(action) if "Blink_L" in c.data_path])
    assert found()[0][0] == "REVIEW" and '"Blink_L"' in found()[0][1]


@pytest.mark.parametrize(("suffix", "preset"), [(".glb", "GENERIC"), (".fbx", "UNITY")])
def test_each_clip_of_an_export_has_its_own_face(people, suffix, preset, tmp_path, scene):
    target, _, wanted = people
    clips = [rigs.attack(target, play=False), rigs.bake()]
    scene.frame_set(13)
    assert not export(target, clips, tmp_path / f"out{suffix}", scene, preset).lost_shapes
    bare = export(target, clips, tmp_path / f"bare{suffix}", scene, preset, animation_only=True)
    assert "leaves out the face" in bare.message and "Blink_L" in bare.message
    name = clips[1].name

    file = import_file(tmp_path / f"out{suffix}", new_file())

    play_clip(file, name)
    assert_shows(only_mesh(), {shape: wanted[shape] for shape in wanted if shape != "Belly"})
    play_clip(file, "Attack")
    assert_shows(only_mesh(), {'blendShape1.JawOpen"': [0] * 4})


@pytest.mark.parametrize("suffix", [".glb", ".fbx", ".blend"])
def test_a_face_in_a_file_of_blenders_arrives_from_the_command_line(suffix, tmp_path, cli):
    wanted = talker()[1]
    if suffix == ".glb":
        bpy.ops.export_scene.gltf(filepath=str(tmp_path / "talk.glb"), export_animation_mode="ACTIVE_ACTIONS")
    elif suffix == ".fbx":
        options = {
            "bake_anim_use_all_actions": False,
            "bake_anim_use_nla_strips": False,
            "bake_anim_simplify_factor": 0,
        }
        bpy.ops.export_scene.fbx(filepath=str(tmp_path / "talk.fbx"), add_leaf_bones=False, **options)
    else:
        save_with_blender(tmp_path / "talk.blend")
    new_file()
    add_face(rigs.biped("Target"), ["A", "Blink_L"])
    given = ["--source", tmp_path / f"talk{suffix}", "--target", save_with_blender(tmp_path / "target.blend")]
    assert cli("transfer", *given, "--output", tmp_path / "out.glb")[0] == 0
    new_file()
    bpy.ops.import_scene.gltf(filepath=str(tmp_path / "out.glb"), disable_bone_shape=True)
    got = shown(only_mesh(), [frame - 1 for frame in FRAMES])
    assert np.abs([got["A"] - wanted["jawOpen"], got["Blink_L"] - wanted["eyeBlink_L"]]).max() < 1e-3


@pytest.mark.parametrize("old", [False, True])
def test_a_vrm_animations_expression_goes_through_the_avatars_table(old, tmp_path, scene):
    rig = rigs.biped()
    add_face(rig, ["one", "two", "three"])
    export(rig, [rigs.walk(rig, travel=True)], tmp_path / "plain.glb", scene)
    document, binary = read_glb(tmp_path / "plain.glb")
    nodes, animations = document["nodes"], document.pop("animations")
    node = next(index for index, entry in enumerate(nodes) if "mesh" in entry)
    binds = [
        {"node": node, "mesh": 0, "index": at, "weight": weight * (100 if old else 1)}
        for at, weight in ((0, 1), (2, 0.5))
    ]
    document["extensions"] = (
        {"VRM": {"blendShapeMaster": {"blendShapeGroups": [{"name": "Smile", "presetName": "joy", "binds": binds}]}}}
        if old
        else {"VRMC_vrm": {"expressions": {"preset": {"happy": {"morphTargetBinds": binds}}}}}
    )
    write_glb(tmp_path / "avatar.vrm", document, binary)
    del nodes[node]["mesh"], nodes[node]["skin"]
    keys = np.array([0, 1, 0, 0, 0, 1, 0, 0], "<f4").tobytes()
    document["bufferViews"].append({"buffer": 0, "byteOffset": len(binary), "byteLength": len(keys)})
    document["buffers"][0]["byteLength"] = len(binary) + len(keys)
    place, first = (
        {"bufferView": len(document["bufferViews"]) - 1, "componentType": 5126, "count": 2},
        len(document["accessors"]),
    )
    document["accessors"] += [place | {"type": "SCALAR"}, place | {"type": "VEC3", "byteOffset": 8}]
    animations[0]["channels"].append(
        {"sampler": len(animations[0]["samplers"]), "target": {"node": node, "path": "translation"}}
    )
    animations[0]["samplers"].append({"input": first, "output": first + 1})
    extension = {"VRMC_vrm_animation": {"expressions": {"preset": {"happy": {"node": node}}}}}
    write_glb(tmp_path / "smile.vrma", document | {"animations": animations, "extensions": extension}, binary + keys)

    target, source = (import_file(tmp_path / name, scene).rig for name in ("avatar.vrm", "smile.vrma"))
    rigs.set_up(target, source)
    rigs.bake()

    smile = (np.array(FRAMES) - 1) / 24
    assert_shows(target.children[0], {"one": smile, "two": 0 * smile, "three": smile / 2})
