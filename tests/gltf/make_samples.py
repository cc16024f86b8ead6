"""Bakes and exports real characters for check.mjs, each with the joint positions that Blender shows for the bake.

python tests/gltf/make_samples.py FOLDER
"""

import json
import os
import sys
import traceback
from pathlib import Path

import bpy

import motion2motion
from motion2motion.core.rig.hierarchy import find_hips
from motion2motion.scene.animation import actions
from motion2motion.scene.animation.armatures import skeleton_of
from motion2motion.scene.demo import build_demo
from motion2motion.scene.files import export, import_file
from motion2motion.scene.setup import pairs
from motion2motion.scene.setup.examples import add_example
from motion2motion.scene.transfer.bake import bake

DATA = Path(os.environ.get("M2M_SHARED", Path(__file__).resolve().parents[3] / "shared")) / "data"
CHARACTERS = {
    "khronos_fox/Fox.glb": "Walk",
    "kaykit/Knight.glb": "Walking_A",  # with props
    "quaternius/Trex.fbx": "TRex_Walk",  # a scaled object, and feet that hang from the root
    "quaternius/Spider.blend": "Spider_Walk",  # constraints, and scaled bones
}
# Each file's suffix, its preset, and how its axes and units stand to Blender's.
OUTPUTS = [
    (".glb", "GENERIC", lambda x, y, z: (x, z, -y)),
    (".glb", "GODOT", lambda x, y, z: (x, z, -y)),
    (".fbx", "UNITY", lambda x, y, z: (x, z, -y)),
    (".fbx", "UNREAL", lambda x, y, z: (100 * x, 100 * y, 100 * z)),
]


def character(name, example, scene):
    file = import_file(DATA / name, scene)
    add_example(file.rig, file.action(example))
    file.rig.m2m.source = import_file(DATA / "cmu/02_01.bvh", scene).rig
    pairs.auto_pair(file.rig, scene)
    return file.rig, [file.action(example)]


def demo(scene):
    target = build_demo(scene)
    target.location.x = 0
    return target, [bpy.data.actions["Trot"]]


def joints_by_second(target, action, scene):
    actions.assign(target, action)
    first, last = map(round, action.frame_range)
    skeleton, samples = skeleton_of(target), []
    names = [skeleton.names[joint] for joint in skeleton.subtree(find_hips(skeleton))]
    for frame in [*range(first, last, 7), last]:
        scene.frame_set(frame)
        posed = target.evaluated_get(bpy.context.evaluated_depsgraph_get())
        joints = {name: posed.matrix_world @ posed.pose.bones[name].head for name in names}
        samples.append(((frame - first) / actions.scene_fps(scene), joints))
    return samples


def write_samples(stem, target, own_actions, scene):
    # The bake plays last: Blender would leave its travel on bones that the others do not key.
    clips = [*own_actions, bake(target, scene, assign=False)]
    shown = {action.name: joints_by_second(target, action, scene) for action in clips}
    for suffix, preset, to_file in OUTPUTS:
        path = stem.with_name(f"{stem.name}-{preset.lower()}{suffix}")
        exported = export(target, clips, path, scene, preset)
        assert exported.matches, exported.message
        expected = {
            "size": skeleton_of(target).size * to_file(1, 0, 0)[0],
            "up": None if preset == "GENERIC" else to_file(0, 0, 1),
            "clips": {
                name: [
                    {"time": time, "joints": {n: to_file(*at) for n, at in joints.items()}} for time, joints in shots
                ]
                for name, shots in shown.items()
            },
        }
        path.with_name(f"{path.name}.expected.json").write_text(json.dumps(expected))


def main(folder):
    motion2motion.register()
    for name, example in {"demo": None, **CHARACTERS}.items():
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
        scene = bpy.context.scene
        target, own_actions = character(name, example, scene) if example else demo(scene)
        write_samples(folder / Path(name).stem, target, own_actions, scene)


try:
    main(Path(sys.argv[1]))
except Exception:
    traceback.print_exc()
    os._exit(1)  # the bpy wheels can hang as the interpreter shuts down
os._exit(0)
