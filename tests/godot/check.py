"""Bakes and exports real characters, and judges the files by what Godot plays with root motion extracted.

python tests/godot/check.py FOLDER GODOT_COMMAND...
"""

import json
import os
import shutil
import subprocess
import sys
import traceback
from dataclasses import dataclass, replace
from pathlib import Path

import bpy
import numpy as np

import motion2motion
from motion2motion.core.motion.root_track import flat
from motion2motion.core.rig.hierarchy import find_hips
from motion2motion.scene.animation import actions
from motion2motion.scene.animation.armatures import skeleton_of
from motion2motion.scene.demo import build_demo
from motion2motion.scene.files import export, import_file
from motion2motion.scene.files.exporters.clips import ChosenClip
from motion2motion.scene.setup import pairs
from motion2motion.scene.setup.examples import propose_examples
from motion2motion.scene.transfer.bake import bake

DATA = Path(os.environ.get("M2M_SHARED", Path(__file__).resolve().parents[3] / "shared")) / "data"
FPS = 30  # at which Godot samples what it imports
CHARACTERS = {
    "quaternius/Animated_Human.fbx": {},  # its top bone is the hips, and it rests facing sideways
    "gdquest/mannequiny.glb": {},
    "kaykit/Knight.glb": {"root_carrier": "OBJECT"},  # props, and IK bones beside the body
    "khronos_fox/Fox.glb": {},
    "quaternius/Trex.fbx": {},  # a scaled object, and feet that hang from the root
    "quaternius/Horse.fbx": {},
    "quaternius/Frog.fbx": {},
    "quaternius/Spider.blend": {},  # constraints, and scaled bones
    "mesh2motion/horse-animations.glb": {},
}
SOURCES = {"Walk": "cmu/02_01.bvh", "Dance": "cmu/05_06.bvh"}  # one goes straight, and the other turns
# Creatures whose own idle is played before and after a person's blow.
JOINED = {"quaternius/Trex.fbx": "TRex_Idle", "mesh2motion/fox-animations.glb": "Idle"}
BLOWS, BLOW = "mesh2motion/human-base-animations.glb", "Sword_Attack"
# In body sizes.
OFF_THE_BAKE = 0.002
OPTIMIZED = 0.02  # more, with the importer's optimizer, which drops keys and is on by default
DRIFT = 0.6  # how much further from the character any bone may get than at the start
OFF_THE_FRONT = 2  # degrees
WITHOUT_OPTIMIZER = """[remap]
importer="scene"
[params]
_subresources={"nodes": {"PATH:AnimationPlayer": {"optimizer/enabled": false}}}
"""


@dataclass(frozen=True)
class Case:
    character: str
    clips: str
    clip: str
    joints: dict  # (frames, 3) for each joint of the body, as Blender plays the bake
    size: float
    loops: bool = False
    allowed: float = 0.0  # off the bake, for keys that were dropped

    @property
    def parts(self):
        return [{"clip": self.clip, "frames": (len(next(iter(self.joints.values()))) - 1) * (1 + self.loops) + 1}]

    def judge(self, result):
        return judge(self, result)


@dataclass(frozen=True)
class JoinedCase:
    """Idle, attack, idle, with no blend between them."""

    character: str
    clips: str
    parts: list
    joints: list
    size: float
    clip: str = "Idle, Attack, Idle"

    def judge(self, result):
        yield f"loops {result['loops']}", result["loops"] == [True, False, True]
        played = np.stack([result["joints"][name] for name in self.joints], axis=1) / self.size
        seams = np.cumsum([part["frames"] for part in self.parts])[:-1]
        jump = np.linalg.norm(played[seams] - played[seams - 1], axis=-1).max()
        yield f"jumps {jump:.2%}", jump < OFF_THE_BAKE
        blow = np.linalg.norm(played[slice(*seams)] - played[0], axis=-1).max()
        yield f"strikes {blow:.0%}", blow > 0.1


def body_positions(target, action, scene):
    actions.assign(target, action)
    skeleton = skeleton_of(target)
    joints = {skeleton.names[joint]: [] for joint in skeleton.subtree(find_hips(skeleton))}
    for frame in range(round(action.frame_range[0]), round(action.frame_range[1]) + 1):
        scene.frame_set(frame)
        posed = target.evaluated_get(bpy.context.evaluated_depsgraph_get())
        for name, places in joints.items():
            places.append(posed.matrix_world @ posed.pose.bones[name].head)
    return {name: np.array(places) for name, places in joints.items()}


def exported_cases(stem, target, bakes, scene, loops=False):
    """Every clip from the whole file. The first also at the default import, and from a small file with no mesh."""
    size, whole, small = skeleton_of(target).size, Path(f"{stem}.glb"), Path(f"{stem}-small.glb")
    clips = [ChosenClip(action, name) for name, action in bakes.items()]
    assert (result := export(target, clips, whole, scene, "GODOT")).matches, result.message
    target.m2m.delivery.reduce_keys = True
    assert (result := export(target, clips[:1], small, scene, "GODOT", animation_only=True)).matches, result.message
    cases = [
        Case(whole.name, whole.name, name, body_positions(target, action, scene), size, loops)
        for name, action in bakes.items()
    ]
    default = Path(shutil.copy(whole, f"{stem}-default.glb"))
    for path in (whole, small):
        Path(f"{path}.import").write_text(WITHOUT_OPTIMIZER)
    return [
        *cases,
        replace(cases[0], character=default.name, clips=default.name, allowed=OPTIMIZED),
        replace(cases[0], clips=small.name, allowed=target.m2m.delivery.tolerance),
    ]


def joined_case(path, name, idle_name):
    scene = new_scene()
    file = import_file(DATA / name, scene)
    target, idle = file.rig, file.action(idle_name)
    scene.m2m.target = target
    bpy.ops.m2m.add_clips(directory=str((DATA / BLOWS).parent), files=[{"name": Path(BLOWS).name}], only=BLOW)
    target.m2m.start_pose = target.m2m.end_pose = idle
    bpy.ops.m2m.list_export_clips()
    rows = {"Attack": target.m2m.clips[BLOW], "Idle": next(row for row in target.m2m.clips if row.action == idle)}
    for label, row in rows.items():
        row.use, row.label = True, label
    bpy.ops.m2m.bake_all()
    bpy.ops.m2m.export(filepath=str(path), preset="GODOT", clips="LIST", force=True)
    Path(f"{path}.import").write_text(WITHOUT_OPTIMIZER)
    frames = {label: round(np.ptp(row.action.frame_range)) + 1 for label, row in rows.items()}
    parts, skeleton = (
        [{"clip": clip, "frames": frames[clip]} for clip in ("Idle", "Attack", "Idle")],
        skeleton_of(target),
    )
    joints = [skeleton.names[joint] for joint in skeleton.subtree(find_hips(skeleton))]
    return JoinedCase(path.name, path.name, parts, joints, skeleton.size)


def new_scene():
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bpy.context.scene.render.fps = FPS
    return bpy.context.scene


def make_cases(folder):
    for name, idle in JOINED.items():
        yield joined_case(folder / f"{Path(name).stem}-joined.glb", name, idle)
    for name, settings in CHARACTERS.items():
        scene, bakes = new_scene(), {}
        target = import_file(DATA / name, scene).rig
        propose_examples(target)
        for setting, value in settings.items():
            setattr(target.m2m, setting, value)
        for clip, source in SOURCES.items():
            target.m2m.source = import_file(DATA / source, scene).rig
            pairs.auto_pair(target, scene)
            bakes[clip] = bake(target, scene, assign=False)
        yield from exported_cases(folder / Path(name).stem, target, bakes, scene)
    scene = new_scene()
    target = build_demo(scene)
    yield from exported_cases(folder / "demo", target, {"Lap": bake(target, scene, assign=False)}, scene, loops=True)


def aligned(joints, start, end):
    """The joints, turned and shifted on the floor by what best takes the points `start` to `end`."""
    start, end = flat(start), flat(end)
    turn = np.vdot(start - start.mean(), end - end.mean())
    moved = (flat(joints) - start.mean()) * turn / abs(turn) + end.mean()
    return np.stack([moved.real, moved.imag, joints[..., 2]], axis=-1)


def judge(case, result):
    """Each figure with whether it holds."""
    yield f"top bones {result['tops']}", len(result["tops"]) == 1
    if not result["loops"]:
        yield "the clip is missing", False
        return
    yield "loops" if result["loops"][0] else "plays once", result["loops"] == [case.loops]
    yield f"{result['meshes']} meshes", (result["meshes"] == 0) == (case.clips != case.character)
    # Godot replaces the characters that its paths use.
    played = np.stack([result["joints"][name.replace(":", "_")] for name in case.joints], axis=1)
    baked, path = np.stack(list(case.joints.values()), axis=1), np.array(result["path"])
    if case.loops:
        baked = np.concatenate([baked, aligned(baked, baked[0], baked[-1])[1:]])
    wanted = aligned(baked, baked, played)
    # So a foot that the bake plants stays planted, also across a loop's seam.
    off = np.linalg.norm(played - wanted, axis=-1).max() / case.size
    yield f"off the bake {off:.2%}", off < OFF_THE_BAKE + case.allowed
    reaches = np.abs(flat(np.array(list(result["joints"].values()))) - flat(path)) / case.size
    drift = (reaches.max(axis=1) - reaches[:, 0].max()).max()
    yield f"drift {drift:.2f}", drift < DRIFT
    yield f"root rises {np.ptp(path[:, 2]) / case.size:.3f}", np.ptp(path[:, 2]) < OFF_THE_BAKE * case.size
    if case.clip == "Walk":
        angle = abs(np.degrees(np.angle(flat(path[-1]) / -1j)))
        yield f"off the front {angle:.1f}°", angle < OFF_THE_FRONT and abs(flat(path[-1])) > case.size / 2


def main(folder, godot):
    motion2motion.register()
    cases = list(make_cases(folder))
    jobs = [{"character": case.character, "clips": case.clips, "parts": case.parts, "fps": FPS} for case in cases]
    (folder / "jobs.json").write_text(json.dumps(jobs))
    (folder / "project.godot").write_text("config_version=5\n")
    shutil.copy(Path(__file__).with_name("play.gd"), folder)
    for arguments in (["--import"], ["--script", "play.gd"]):
        command = [*godot, "--headless", "--quiet", "--path", folder, *arguments]
        subprocess.run(command, check=True, timeout=600)
    failed = 0
    for case, result in zip(cases, json.loads((folder / "played.json").read_text()), strict=True):
        figures = dict(case.judge(result))
        failed += not all(figures.values())
        said = ", ".join(figure if holds else f"NOT RIGHT: {figure}" for figure, holds in figures.items())
        print(f"{'ok  ' if all(figures.values()) else 'FAIL'} {case.clips} {case.clip}: {said}")
    print(f"{len(cases) - failed} passed, {failed} failed", flush=True)
    return int(failed > 0)


try:
    status = main(Path(sys.argv[1]), sys.argv[2:])
except Exception:
    traceback.print_exc()
    status = 1
os._exit(status)  # the bpy wheels can hang as the interpreter shuts down
