"""VRM avatars and animations, whose bones are known only by their humanoid tables, and compressed glTF."""

import bpy
import numpy as np
import pytest
import rigs
from sample_files import new_file

from motion2motion.core.errors import UserError
from motion2motion.scene.animation.anatomy import read_body
from motion2motion.scene.animation.armatures import read_rig
from motion2motion.scene.animation.humanoid import humanoid_names
from motion2motion.scene.demo import build_demo
from motion2motion.scene.files import export, import_file
from motion2motion.scene.files.glb import read_glb, write_glb
from motion2motion.scene.setup import pairs

pytestmark = pytest.mark.every_blender
LIMBS = {"thigh": "UpperLeg", "shin": "LowerLeg", "foot": "Foot", "upper_arm": "UpperArm", "forearm": "LowerArm"}
TABLE = {"hips": "hips", "spine": "spine", "chest": "chest", "head": "head"} | {
    f"{bone}.{side[0].upper()}": side + name
    for side in ("left", "right")
    for bone, name in (LIMBS | {"hand": "Hand"}).items()
}


def vrm(path, extension, node_name="Bone {}".format, table=TABLE):
    """A walking person whose bones' names say nothing. Returns the places of the table's bones on three frames."""
    rig = rigs.biped()
    export(rig, [rigs.walk(rig, travel=True)], path.with_suffix(".glb"), bpy.context.scene)
    places = rigs.places(rigs.play(rig, [1, 9, 25], list(TABLE)))
    document, binary = read_glb(path.with_suffix(".glb"))
    nodes = {table[node["name"]]: index for index, node in enumerate(document["nodes"]) if node["name"] in table}
    for index in document["skins"][0]["joints"]:
        document["nodes"][index]["name"] = node_name(index)
    bones = {bone: {"node": index} for bone, index in nodes.items()}
    if extension == "VRM":
        document["nodes"][document["scenes"][0]["nodes"][0]]["rotation"] = [0, 1, 0, 0]  # it faces -Z
        bones = [{"bone": bone, **entry} for bone, entry in bones.items()] + [{"bone": "jaw", "node": -1}]
    if extension == "VRMC_vrm_animation":
        del document["skins"], document["animations"][0]["name"]
    else:
        del document["animations"]
    document["extensions"] = {extension: {"humanoid": {"humanBones": bones}}}
    document["extensionsUsed"] = document["extensionsRequired"] = [extension]
    write_glb(path, document, binary)
    new_file()
    return places


@pytest.mark.parametrize("node_name", ["Bone {}".format, lambda _: "Bone", lambda _: "", ("骨" * 30 + "{}").format])
@pytest.mark.parametrize("extension", ["VRM", "VRMC_vrm"])
def test_an_avatar_keeps_its_table(extension, node_name, tmp_path):
    vrm(tmp_path / "Avatar.vrm", extension, node_name)
    rig = import_file(tmp_path / "Avatar.vrm", bpy.context.scene).rig
    bones = {humanoid: rig.data.bones[name] for name, humanoid in humanoid_names(rig).items()}
    assert sorted(bones) == sorted(TABLE.values())
    assert bones["leftLowerLeg"].parent == bones["leftUpperLeg"]
    assert bones["leftHand"].head_local.x > 0.3


def test_an_animation_has_no_skin_and_still_plays_on_an_armature(tmp_path):
    wanted = vrm(tmp_path / "Stroll.vrma", "VRMC_vrm_animation")
    file = import_file(tmp_path / "Stroll.vrma", bpy.context.scene)
    bones = {humanoid: name for name, humanoid in humanoid_names(file.rig).items()}
    assert list(file.actions) == ["Stroll"]
    got = rigs.places(rigs.play(file.rig, [1, 9, 25], [bones[name] for name in TABLE.values()]))
    assert np.abs(got - wanted).max() < 1e-3


def test_a_damaged_avatar_is_refused(tmp_path):
    path = tmp_path / "Avatar.vrm"
    vrm(path, "VRMC_vrm")
    document, binary = read_glb(path)
    document["extensions"]["VRMC_vrm"]["humanoid"]["humanBones"]["hips"]["node"] = 999
    write_glb(path, document, binary)
    with pytest.raises(UserError, match="damaged humanoid table"):
        import_file(path, bpy.context.scene)
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(UserError, match="is cut off"):
        import_file(path, bpy.context.scene)


@pytest.mark.skipif(bpy.app.version >= (5, 0), reason="later Blenders may decode these")
@pytest.mark.parametrize("extension", ["EXT_meshopt_compression", "KHR_texture_basisu"])
def test_a_compression_that_blender_lacks_is_named(extension, tmp_path, scene):
    export(build_demo(scene), [bpy.data.actions["Trot"]], tmp_path / "packed.glb", scene)
    document, binary = read_glb(tmp_path / "packed.glb")
    document["extensionsUsed"] = document["extensionsRequired"] = [extension]
    write_glb(tmp_path / "packed.glb", document, binary)
    with pytest.raises(UserError, match=rf"needs .*compression \({extension}\)"):
        import_file(tmp_path / "packed.glb", new_file())
    assert not bpy.data.objects


def test_a_vrm_animation_pairs_with_an_avatar_by_their_tables(tmp_path):
    vrm(tmp_path / "Stroll.vrma", "VRMC_vrm_animation")
    vrm(tmp_path / "Avatar.vrm", "VRM", lambda index: f"Bone {15 - index}")  # the same names, on other bones
    scene = bpy.context.scene
    target = scene.m2m.target = import_file(tmp_path / "Avatar.vrm", scene).rig
    bpy.ops.m2m.import_source(filepath=str(tmp_path / "Stroll.vrma"))

    rows = pairs.auto_pair(target, scene, any_clip=True)

    on_source, on_target = humanoid_names(target.m2m.source), humanoid_names(target)
    found = {(on_source[row.source_bone], on_target[row.target_bone]) for row in rows}
    assert found == {(bone, bone) for bone in TABLE.values()}


def test_a_table_gives_roles_to_fingers_and_renames_the_old_thumb(tmp_path):
    old = {"hips": "hips", "upper_arm.L": "leftThumbProximal", "forearm.L": "leftThumbIntermediate"}
    vrm(tmp_path / "Avatar.vrm", "VRM", table=old | {"hand.L": "leftThumbDistal"})
    rig = import_file(tmp_path / "Avatar.vrm", bpy.context.scene).rig
    anatomy, table = read_body(rig, read_rig(rig)), humanoid_names(rig)
    thumb = [
        table[name] for name, role in zip(anatomy.rest.names, anatomy.roles, strict=True) if role and role.side > 0
    ]
    assert thumb == ["leftThumbMetacarpal", "leftThumbProximal", "leftThumbDistal"]


@pytest.mark.parametrize("extension", ["VRM", "VRMC_vrm"])
def test_either_version_faces_the_front_and_its_end_nodes_are_bones(extension, tmp_path):
    vrm(path := tmp_path / "Avatar.vrm", extension)
    document, binary = read_glb(path)
    nodes = document["nodes"]
    nodes[document["skins"][0]["joints"][-1]]["children"] = [len(nodes)]
    document["scenes"][0]["nodes"].append(len(nodes) + 1)
    nodes += [{"name": "toe_end", "translation": [0, 0.1, 0]}, {"name": "secondary"}]
    write_glb(path, document, binary)

    rig = import_file(path, bpy.context.scene).rig

    hand = next(name for name, humanoid in humanoid_names(rig).items() if humanoid == "leftHand")
    assert rigs.places(rigs.pose(rig, [hand]))[0, 0] > 0.3
    assert "toe_end" in rig.data.bones and list(bpy.data.objects) == [rig]


def test_a_compression_that_is_only_offered_is_done_without(tmp_path, scene):
    export(build_demo(scene), [bpy.data.actions["Trot"]], tmp_path / "packed.glb", scene)
    document, binary = read_glb(tmp_path / "packed.glb")
    (tmp_path / "plain data.bin").write_bytes(binary)
    document["buffers"][0]["uri"], document["extensionsUsed"] = "plain%20data.bin", ["KHR_draco_mesh_compression"]
    undecodable = {"bufferView": len(document["bufferViews"]), "attributes": {}}
    document["meshes"][0]["primitives"][0]["extensions"] = {"KHR_draco_mesh_compression": undecodable}
    write_glb(tmp_path / "packed.glb", document, b"")
    assert list(import_file(tmp_path / "packed.glb", new_file()).actions) == ["Trot"]
    assert len(bpy.data.meshes[0].polygons)
