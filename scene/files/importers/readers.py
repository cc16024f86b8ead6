"""One reader for each format. Each fills the current scratch scene, and says what the actions are called."""

from __future__ import annotations

import math
import re
import statistics
from dataclasses import dataclass
from pathlib import Path

import bpy

from ....core.errors import UserError
from ...animation.actions import bones_keyed, curves_of, key_points, scene_fps
from ..paths import legible, temporary_folder
from ..scratch import NewData, editing, run_file_operator
from ..timing import rate_of_keys, round_rate, unflip_quaternions
from . import bvh_text, fbx_takes

BVH_ROTATION_ORDER = "bvh_rotation_order"  # kept on the armature, so that BVH goes out as it came in
_GLTF_OPTIONS = {"import_scene_extras": False} if bpy.app.version >= (4, 5) else {}
_NAMELESS_TAKE = re.compile(r"(mixamo\.com|Take ?\d+|Scene|Unreal Take|Anim(ation)?(_\d+)?|)", re.IGNORECASE)


@dataclass(frozen=True)
class Take:
    rig: bpy.types.Object
    name: str  # as the file has it, without what Blender's importers add
    action: bpy.types.Action


@dataclass(frozen=True)
class Contents:
    takes: list[Take]
    fps: float  # the file's own rate
    keyed_at: float  # the rate the keys are timed for now


def armatures_in(scene: bpy.types.Scene) -> list[bpy.types.Object]:
    return [rig for rig in scene.objects if rig.type == "ARMATURE"]


def fits(action: bpy.types.Action, rig: bpy.types.Object) -> bool:
    """Whether most of the bones that the action keys are the rig's."""
    keyed = bones_keyed(action)
    return 2 * sum(name in rig.data.bones for name in keyed) > len(keyed)


def _named_after_file(takes: list[Take], path: Path) -> list[Take]:
    """A lone take called "mixamo.com" or "Take 001" is known to its user by the file's name."""
    if len({take.name for take in takes}) == 1 and _NAMELESS_TAKE.fullmatch(takes[0].name):
        return [Take(take.rig, legible(path.stem), take.action) for take in takes]
    return takes


def read_bvh(path: Path, scratch: bpy.types.Scene) -> Contents:
    bvh = bvh_text.read(path)
    with temporary_folder() as folder:
        plain = folder / "motion.bvh"
        bvh_text.write_plain(bvh, plain)
        # Euler keys would swing about between frames near gimbal lock.
        run_file_operator(
            "import_anim.bvh", f'"{path.name}" could not be read as BVH', filepath=str(plain), rotate_mode="QUATERNION"
        )
    (rig,) = armatures_in(scratch)
    rig.name = rig.data.name = legible(path.stem)
    rig.data[BVH_ROTATION_ORDER] = bvh.joints[0].rotation_order
    action = rig.animation_data.action
    unflip_quaternions(action)
    _restore_names(rig, action, [joint.name for joint in bvh.joints])
    fps = round_rate(1 / bvh.frame_time)
    return Contents([Take(rig, legible(path.stem), action)], fps, fps)


def _restore_names(rig: bpy.types.Object, action: bpy.types.Action, names: list[str]) -> None:
    # Renaming a bone searches every curve of its action, so the action is taken off and renamed in one pass.
    rig.animation_data.action = None
    given = {}
    for index, name in enumerate(names):
        bone = rig.data.bones[bvh_text.placeholder(index)]
        bone.name = name
        given[bvh_text.placeholder(index)] = bone.name
    for curve in curves_of(action):
        before, joint, after = curve.data_path.split('"')
        curve.data_path = f'{before}"{bpy.utils.escape_identifier(given[joint])}"{after}'
        curve.group.name = given[joint]


def read_gltf(path: Path, scratch: bpy.types.Scene) -> Contents:
    new = NewData()
    run_file_operator(
        "import_scene.gltf",
        f'"{path.name}" is cut off, damaged or not glTF',
        filepath=str(path),
        disable_bone_shape=True,
        **_GLTF_OPTIONS,
    )
    takes = []
    for rig in armatures_in(scratch):
        _restore_lengths(rig)
        # The importer stashes each animation on a track that has its true name.
        tracks = list(rig.animation_data.nla_tracks) if rig.animation_data else []
        takes += [Take(rig, track.name, track.strips[0].action) for track in reversed(tracks) if track.strips]
    for block in new.blocks():
        if animation := getattr(block, "animation_data", None):
            for track in list(animation.nla_tracks):
                animation.nla_tracks.remove(track)
    keyed_at = scene_fps(scratch)
    return Contents(_named_after_file(takes, path), rate_of_keys([take.action for take in takes], keyed_at), keyed_at)


def _restore_lengths(rig: bpy.types.Object) -> None:
    """The importer makes a bone reach its nearest child, then divides by the object's scale.

    At Mixamo's 0.01 that gives bones 100 times too long, and props that float far from their hands.
    """
    reaches = [
        min(_gap(bone, child) for child in bone.children) / bone.length for bone in rig.data.bones if bone.children
    ]
    factor = statistics.median([reach for reach in reaches if reach > 1e-6] or [1.0])
    if math.isclose(factor, max(rig.scale), rel_tol=1e-3) and not math.isclose(factor, 1, rel_tol=1e-3):
        with editing(rig) as bones:
            for bone in bones:
                bone.length *= factor


def _gap(bone: bpy.types.Bone, other: bpy.types.Bone) -> float:
    return float((other.head_local - bone.head_local).length)


def read_fbx(path: Path, scratch: bpy.types.Scene) -> Contents:
    with path.open("rb") as file:
        if file.read(5) == b"; FBX":
            raise UserError(f'"{path.name}" is an ASCII FBX file, and Blender reads only binary ones.')
    new, taken = NewData(), set(bpy.data.actions.keys())
    run_file_operator("import_scene.fbx", f'"{path.name}" is cut off, damaged or not FBX', filepath=str(path))
    for material in new.blocks(bpy.types.Material):
        _make_visible(material)
    takes = []
    for rig in armatures_in(scratch):
        own = fbx_takes.names_of(path, rig, new.blocks(bpy.types.Action), taken)
        takes += [Take(rig, name, action) for action, name in own.items()]
        _free_sliding_bones(rig, list(own))
    # The importer gives the scene the file's rate, but times the keys for the nearest whole one.
    return Contents(_named_after_file(takes, path), round_rate(scene_fps(scratch)), scratch.render.fps)


def _make_visible(material: bpy.types.Material) -> None:
    """Older exporters wrote opacity in a way that the importer reads as none, and an engine would draw nothing."""
    for node in material.node_tree.nodes if material.node_tree else ():
        if node.type == "BSDF_PRINCIPLED" and node.inputs["Alpha"].default_value == 0:
            node.inputs["Alpha"].default_value = 1


def _free_sliding_bones(rig: bpy.types.Object, actions: list[bpy.types.Action]) -> None:
    """The importer connects a bone that rests on its parent's tail, and Blender then ignores its location keys."""
    connected = {f"{bone.path_from_id()}.location": bone for bone in rig.pose.bones if bone.bone.use_connect}
    sliding = {
        bone.name
        for action in actions
        for curve in curves_of(action)
        if (bone := connected.get(curve.data_path)) and abs(key_points(curve)[:, 1]).max() > 1e-3 * bone.bone.length
    }
    if sliding:
        with editing(rig) as bones:
            for name in sliding:
                bones[name].use_connect = False
