"""A real rig as plain arrays, which a test can change at will and build again in Blender."""

from dataclasses import dataclass, replace
from functools import cache

import bpy
import numpy as np
import rigs

from motion2motion.core.maths import rotation as rot
from motion2motion.core.rig.skeleton import Motion, Skeleton
from motion2motion.core.steps import finish
from motion2motion.scene.animation import actions, sampling
from motion2motion.scene.animation.armatures import gather_matrices, read_rig
from motion2motion.scene.animation.skin import read_skin
from motion2motion.scene.files import import_file
from motion2motion.scene.setup.pairs import auto_pair

FPS = 30
_MOST_VERTICES = 1500


@dataclass(frozen=True, eq=False)
class Character:
    """In world space. A change keeps the bones in their order, and adds new ones at the end."""

    bones: Skeleton  # parented as the file has them
    points: np.ndarray  # the skin
    owners: np.ndarray
    clips: dict[str, Motion]
    roll: float = 0.0
    placement: np.ndarray = None  # (3, 3): how it has been turned and scaled since it was read

    def index(self, name):
        return self.bones.names.index(name)

    def with_bones(self, **changes):
        return replace(self, bones=replace(self.bones, **changes))


@cache
def read(path, *clips, frames=40):
    """The file's rig with the start of these clips, or of its only one. It empties the open file."""
    bpy.ops.wm.read_homefile(use_empty=True)
    scene = bpy.context.scene
    file = import_file(path, scene, retime=False)
    arrays, motions = read_rig(file.rig), {}
    for name in clips or list(file.actions)[: len(file.actions) == 1]:
        first, last = sampling.frame_range(file.rig, file.action(name), scene)
        first += path.suffix == ".bvh" and file.fps > 60  # a capture opens with a T-pose
        times = np.linspace(first, last, round((last - first) * FPS / file.fps) + 1)[:frames]
        steps = sampling.take_steps(file.rig, arrays, file.action(name), scene, times, FPS, from_placement=True)
        motions[name] = finish(steps).bones
    skin = read_skin(file.rig, arrays.bones.names, arrays.placement)
    points, owners = (skin.points, skin.owners) if skin else (np.zeros((0, 3)), np.zeros(0, int))
    kept = np.flatnonzero(owners >= 0)[:: 1 + len(owners) // _MOST_VERTICES]
    bpy.ops.wm.read_homefile(use_empty=True)
    return Character(arrays.bones, points[kept], owners[kept], motions, placement=np.eye(3))


def build(character, name):
    """The armature, and its actions."""
    bones, names = character.bones, character.bones.names
    tails = np.where(rot.length(bones.tails - bones.heads)[:, None] > 1e-3 * bones.size, 0, 0.01 * bones.size)
    rows = [
        (names[bone], names[bones.parents[bone]] if bones.parents[bone] >= 0 else None, bones.heads[bone], tail)
        for bone, tail in enumerate(bones.tails + tails)
    ]
    rig = rigs.armature(name, sorted(rows, key=lambda row: len(bones.lineage(names.index(row[0])))), character.roll)
    if len(character.points):
        mesh = bpy.data.objects.new(name + " Skin", bpy.data.meshes.new(name))
        bpy.context.scene.collection.objects.link(mesh)
        mesh.data.from_pydata(character.points.tolist(), [], [])
        mesh.modifiers.new("Armature", "ARMATURE").object = rig
        for bone in np.unique(character.owners):
            mesh.vertex_groups.new(name=names[bone]).add(np.flatnonzero(character.owners == bone).tolist(), 1, "ADD")
    return rig, [_action(rig, bones, title, motion) for title, motion in character.clips.items()]


def _action(rig, bones, title, motion):
    rests = gather_matrices(rig.data.bones, "matrix_local")[[rig.data.bones.find(name) for name in bones.names]]
    poses = np.tile(np.eye(4), (len(motion), len(bones), 1, 1))
    poses[..., :3, :3], poses[..., :3, 3] = motion.rotations @ rests[:, :3, :3], motion.positions
    carried = np.where((bones.parents >= 0)[:, None, None], (poses @ np.linalg.inv(rests))[:, bones.parents], np.eye(4))
    local, frames, curves = np.linalg.inv(carried @ rests) @ poses, 1.0 + np.arange(len(motion)), []
    turns = rot.unroll_quaternions(rot.to_quaternion(local[..., :3, :3].astype(np.float32)))
    for bone, name in enumerate(bones.names):
        channels = {"rotation_quaternion": turns[:, bone]}
        if np.abs(local[:, bone, :3, 3]).max() > 1e-4 * bones.size:
            channels["location"] = local[:, bone, :3, 3]
        for channel, values in channels.items():
            path = actions.bone_path(name, channel)
            curves += [actions.Curve(path, index, name, frames, column) for index, column in enumerate(values.T)]
    return actions.new_action(title, rig, curves)


def set_up(source, target, pairs=()):
    """A new scene in which the source plays its clip, and the target has its own as examples. Returns both rigs."""
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.context.scene.render.fps = FPS
    (source_rig, (clip, *_)), (target_rig, examples) = build(source, "Source"), build(target, "Target")
    actions.assign(source_rig, clip)
    rigs.set_up(target_rig, source_rig, examples, pairs)
    return source_rig, target_rig


def auto_pairs(source, target):
    """{source bone: target bone}"""
    rows = auto_pair(set_up(source, target)[1], bpy.context.scene)
    return {row.source_bone: row.target_bone for row in rows}


def transferred(source, target, pairs=()):
    """(frames, bones, 3): the target's joints as Blender evaluates the bake. With no `pairs`, Auto Pair finds them."""
    rig = set_up(source, target, pairs)[1]
    if not pairs:
        bpy.ops.m2m.auto_pair()
    first, last = map(round, rigs.bake(rig).frame_range)
    return rigs.places(rigs.play(rig, range(first, last + 1), list(target.bones.names)))
