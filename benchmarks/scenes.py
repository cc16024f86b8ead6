"""The scenes that are timed: CMU motion capture onto the Mesh2Motion horse, at any size."""

import os
import sys
import tempfile
from pathlib import Path

import bpy
import numpy as np

from motion2motion.core.steps import finish
from motion2motion.scene.animation import actions
from motion2motion.scene.animation.actions import Curve
from motion2motion.scene.animation.fcurves import evaluate
from motion2motion.scene.animation.key_data import key_points
from motion2motion.scene.clips.editing import add_steps
from motion2motion.scene.files import import_file
from motion2motion.scene.setup.examples import propose_examples

SHARED = Path(os.environ.get("M2M_SHARED", Path(__file__).resolve().parents[2] / "shared"))
GAITS = ("Walk", "Trot", "Run", "Idle")
SET = ("Walk_Loop", "Idle_Loop", "Punch_Cross", "Death01", "Jump_Start")
PAIRS = [
    (f"{side}{source}", f"back_leg_{target}_{side[0].lower()}")
    for side in ("Left", "Right")
    for source, target in (("UpLeg", "upper"), ("Leg", "lower"), ("Foot", "ankle"))
]
PERSON_PAIRS = [
    (f"DEF-{source}.{side}", f"back_leg_{target}_{side.lower()}")
    for side in "LR"
    for source, target in (("thigh", "upper"), ("shin", "lower"), ("foot", "ankle"))
]
HORSE, PERSON = "mesh2motion/horse-animations.glb", "mesh2motion/human-base-animations.glb"
RIGIFY_LEGS = [f"DEF-{part}.{side}" for side in "LR" for part in ("thigh", "shin", "foot")]

_folder, _copies = tempfile.TemporaryDirectory(), {}


def stretched(rig, action, frames, skip=0):
    """A new action of this many frames, which plays the old one forward and backward with a key on each."""
    first, last = (round(end) for end in action.frame_range)
    times = np.arange(first + skip, last + 1, dtype=np.float64)
    lap = 2 * (len(times) - 1)
    rows = len(times) - 1 - np.abs(np.arange(frames) % lap - (len(times) - 1))
    keyed = np.arange(1, frames + 1)
    curves = (
        Curve(c.data_path, c.array_index, c.group.name if c.group else "", keyed, evaluate(c, times)[rows])
        for c in actions.curves_of(action, rig)
    )
    return actions.new_action(f"{action.name} x{frames}", rig, curves)


def chained(rig, clips, frames):
    """A new action of this many frames, which plays each clip forward and backward in turn."""
    laps = [np.arange(round(clip.frame_range[0]), round(clip.frame_range[1]) + 1.0) for clip in clips]
    laps = [np.concatenate([times, times[::-1]]) for times in laps]
    tables = [{(c.data_path, c.array_index): c for c in actions.curves_of(clip, rig)} for clip in clips]
    curves = []
    for address in (address for address in tables[0] if all(address in table for table in tables)):
        values = [table[address].evaluate(time) for table, lap in zip(tables, laps, strict=True) for time in lap]
        curves.append(Curve(*address, "", np.arange(1, frames + 1), np.resize(values, frames)))
    return actions.new_action("Chained", rig, curves)


def add_chains(rig, examples, count):
    """Adds `count` bones in chains of ten, each swaying in every example, as a mane or a cape does."""
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    bones, names = rig.data.edit_bones, [f"strand.{number:03}" for number in range(count)]
    hosts = [bone for bone in bones if bone.name.startswith("spine")]
    for number, name in enumerate(names):
        parent = bones[names[number - 1]] if number % 10 else hosts[number // 10 % len(hosts)]
        bone = bones.new(name)
        bone.head, bone.parent = parent.tail, parent
        bone.tail = bone.head + hosts[0].length * 0.1 * hosts[0].z_axis
    bpy.ops.object.mode_set(mode="OBJECT")
    extended = []
    for action in examples:
        curves = [Curve(c.data_path, c.array_index, "", *key_points(c).T) for c in actions.curves_of(action, rig)]
        frames = np.arange(round(action.frame_range[0]), round(action.frame_range[1]) + 1)
        laps = max(1, round(len(frames) / 30)) * np.linspace(0, 2 * np.pi, len(frames))
        for number, name in enumerate(names):
            half = 0.05 * np.sin(laps + 0.4 * number)
            for index, values in enumerate((np.cos(half), np.sin(half))):
                curves.append(Curve(actions.bone_path(name, "rotation_quaternion"), index, "", frames, values))
        extended.append(actions.new_action(action.name, rig, curves))
    return extended


def add_mesh(rig, vertices):
    side = round(vertices**0.5)
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=side, y_subdivisions=side)
    mesh = bpy.context.object
    for bone, part in zip(
        rig.data.bones, np.array_split(np.arange(len(mesh.data.vertices)), len(rig.data.bones)), strict=True
    ):
        mesh.vertex_groups.new(name=bone.name).add(part.tolist(), 1.0, "REPLACE")
    mesh.modifiers.new("Armature", "ARMATURE").object = rig
    return mesh


def empty_scene():
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bpy.context.scene.render.fps = 30
    return bpy.context.scene


def load(file, scene):
    """A sample file's rig, and its actions by name. After the first import it is appended from a quicker copy."""
    if file not in _copies:
        imported, copy = import_file(SHARED / "data" / file, scene), f"{_folder.name}/{len(_copies)}.blend"
        bpy.data.libraries.write(copy, {*imported.rig.users_collection, *imported.actions.values()})
        _copies[file] = copy, {name: action.name for name, action in imported.actions.items()}
        return imported.rig, imported.actions
    copy, names = _copies[file]
    with bpy.data.libraries.load(copy) as (saved, loaded):
        loaded.collections, loaded.actions = saved.collections, list(names.values())
    scene.collection.children.link(loaded.collections[0])
    bpy.context.view_layer.update()
    rig = next(item for item in loaded.collections[0].objects if item.type == "ARMATURE")
    return rig, dict(zip(names, loaded.actions, strict=True))


def capture(scene, frames):
    source, _ = load("cmu/01_01.bvh", scene)
    actions.assign(source, stretched(source, source.animation_data.action, frames, skip=2))
    return source


def playing(rig, clip):
    """The rig, with no mesh and only this clip."""
    for track in list(rig.animation_data.nla_tracks):
        rig.animation_data.nla_tracks.remove(track)
    for mesh in rig.children:
        bpy.data.objects.remove(mesh)
    actions.assign(rig, clip)
    return rig


def falls_and_rolls(scene, frames):
    person, clips = load(PERSON, scene)
    return playing(person, chained(person, [clips[name] for name in ("Death01", "Roll")], frames))


def repeating_walk(scene, frames):
    person, clips = load(PERSON, scene)
    walk = clips["Walk_Loop"]
    times, keyed = np.arange(*walk.frame_range), np.arange(1, frames + 1)
    curves = [
        Curve(c.data_path, c.array_index, "", keyed, np.resize(evaluate(c, times), frames))
        for c in actions.curves_of(walk, person)
    ]
    return playing(person, actions.new_action("Walks", person, curves))


def wolf_scene(frames=1000):
    """Returns a Rigify wolf, set up, with a walk on its IK controls as the example."""
    sys.path.append(str(Path(__file__).resolve().parents[1] / "tests" / "support"))
    from control_rigs import wolf_walk
    from rigify_safely import rigify

    scene, target = empty_scene(), rigify("wolf")
    pairs = [(source, bone) for (source, _), bone in zip(PAIRS, RIGIFY_LEGS, strict=True)]
    examples = [wolf_walk(target)]
    return set_up(target, capture(scene, frames), examples, pairs, frames)


def horse_scene(frames=1000, example_frames=0, bones=0, skinned=False, source=capture):
    """Returns the target, set up. `example_frames` and `bones` are totals, and 0 leaves them as the file has them."""
    scene = empty_scene()
    target, clips = load(HORSE, scene)
    examples = [clips[name] for name in GAITS]
    for item in [] if skinned else [item for item in bpy.data.objects if item.type == "MESH"]:
        bpy.data.objects.remove(item)
    if example_frames:
        examples = [stretched(target, action, example_frames // len(examples)) for action in examples]
    if bones:
        examples = add_chains(target, examples, bones - len(target.data.bones))
    return set_up(target, source(scene, frames), examples, PAIRS if source is capture else PERSON_PAIRS, frames)


def set_up(target, source, examples, pairs, frames):
    scene = bpy.context.scene
    scene.frame_start, scene.frame_end = 1, frames
    scene.m2m.target, setup = target, target.m2m
    setup.source, setup.delivery.review_after_bake = source, False
    for action in examples:
        setup.examples.add().action = action
    for source_bone, target_bone in pairs:
        row = setup.pairs.add()
        row.source_bone, row.target_bone = source_bone, target_bone
    actions.assign(target, None)
    scene.frame_set(1)
    return target


def horse_set(clips):
    """Returns the skinned horse, with a row for each of this many clips of the person. The add-on chose all else."""
    scene = empty_scene()
    target, _ = load(HORSE, scene)
    person, moves_of = load(PERSON, scene)
    moves = [moves_of[name] for name in SET]
    bpy.data.batch_remove(set(moves_of.values()) - set(moves))
    for number in range(len(moves), clips):
        moves[number % len(SET)].copy()
    actions.assign(person, moves[0])
    scene.m2m.target, target.m2m.source = target, person
    propose_examples(target, any_clip=True)
    bpy.ops.m2m.auto_pair()
    finish(add_steps(target, scene, None))
    assert len(target.m2m.clips) == clips
    return target
