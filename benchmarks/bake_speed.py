"""The rows of `speed.py` that time bakes and their parts."""

import ctypes
from functools import partial
from pathlib import Path

import bpy
import numpy as np
from scenes import add_mesh, falls_and_rolls, horse_scene, horse_set, repeating_walk
from timing import LINEAR, LONG_REPEATS, by_turns, timed

from motion2motion.core.solver.matching.search import as_keys, as_query, nearest_patches
from motion2motion.core.steps import finish
from motion2motion.scene.animation import actions
from motion2motion.scene.clips.baking import bake_all_steps
from motion2motion.scene.setup.pairs import target_body
from motion2motion.scene.transfer.bake import bake
from motion2motion.scene.transfer.transfer import Transfer


def cold_bake(target):
    seconds = timed(bake, target, bpy.context.scene)
    bpy.data.actions.remove(target.animation_data.action)
    return seconds


def copy_rotation_bake(target, **options):
    """Every bone of the target is baked, as ours are, but only the paired ones are constrained."""
    for pair in target.m2m.pairs:
        constraint = target.pose.bones[pair.target_bone].constraints.new("COPY_ROTATION")
        constraint.target, constraint.subtarget = target.m2m.source, pair.source_bone
    bpy.ops.object.select_all(action="DESELECT")
    target.select_set(True)
    bpy.context.view_layer.objects.active = target
    scene = bpy.context.scene
    bpy.ops.nla.bake(
        frame_start=scene.frame_start,
        frame_end=scene.frame_end,
        only_selected=False,
        visual_keying=True,
        clear_constraints=True,
        bake_types={"POSE"},
        **options,
    )
    bpy.data.actions.remove(target.animation_data.action)


def reviewed_bake(target):
    target.m2m.delivery.review_after_bake = True
    seconds = timed(bpy.ops.m2m.bake)
    bpy.data.actions.remove(target.animation_data.action)
    return seconds


def baking():
    target = horse_scene()
    ours, reviewed, plain, fewer = by_turns(
        partial(cold_bake, target),
        partial(reviewed_bake, target),
        partial(timed, copy_rotation_bake, target),
        partial(timed, copy_rotation_bake, target, channel_types={"LOCATION", "ROTATION"}),
    )
    yield "Cold bake, against Copy Rotation and nla.bake", ours, plain, 0.3
    yield "The same, with nla.bake on location and rotation only", ours, fewer, 1 / 3
    yield "With Review After Bake, against Copy Rotation and nla.bake", reviewed, plain, 0.4

    def beside_mesh():
        mesh = add_mesh(target, 200_000)
        bpy.context.view_layer.update()
        seconds = cold_bake(target)
        bpy.data.meshes.remove(mesh.data)
        return seconds

    yield "With a 200,000-vertex mesh, against none", *by_turns(beside_mesh, partial(cold_bake, target)), 1.2


def falling():
    target = horse_scene(source=falls_and_rolls)
    times = by_turns(partial(cold_bake, target), partial(timed, copy_rotation_bake, target))
    yield "Falls and rolls, against Copy Rotation and nla.bake", *times, 1 / 1.5


def matching():
    transfer, size = Transfer(), 11
    finish(transfer.update_steps(horse_scene(6000), bpy.context.scene))
    features = transfer.plan.matcher.features.source
    # The second half of the clip stands in for long examples. Its noise keeps repeated frames from tying.
    source, examples = (
        features[:3000],
        features[3000:] + np.random.default_rng(0).normal(0, 0.05, features[3000:].shape).astype("f"),
    )
    found = {}

    def flattened():
        query, keys = (
            np.lib.stride_tricks.sliding_window_view(rows, size, axis=0).reshape(len(rows) - size + 1, -1)
            for rows in (source, examples)
        )
        found["plain"] = (np.square(keys).sum(axis=1) - 2 * (query @ keys.T)).argmin(axis=1)

    def diagonal():
        keys, query, bias = as_keys(examples), as_query((source, np.ones(3000, "f"))), np.zeros(3000, "f")
        blocks = [query[start : start + 128 + size - 1] for start in range(0, 3000 - size + 1, 128)]
        found["ours"] = np.concatenate([finish(nearest_patches(block, keys, bias, size)) for block in blocks])

    ours, plain = by_turns(partial(timed, diagonal), partial(timed, flattened))
    same = np.mean(found["ours"] == found["plain"])
    yield f"Matching, against flattened patches ({same:.1%} the same)", ours, plain, 1 / 2.5


def scaling():
    def measure(**sizes):
        return by_turns(partial(cold_bake, horse_scene(**sizes)), repeats=LONG_REPEATS)[0]

    usual = measure()
    yield "Ten times the source frames", measure(frames=10_000), usual, LINEAR
    yield "Ten times the example frames", measure(example_frames=1440), usual, LINEAR
    yield "Ten times the bones", measure(bones=560), usual, LINEAR


def sets():
    def bake_all(clips):
        horse_set(clips)
        return timed(bpy.ops.m2m.bake_all)

    def one_by_one(clips):
        """The same work, but each clip is a job of its own."""
        target, scene = horse_set(clips), bpy.context.scene
        names = [row.name for row in target.m2m.clips]
        jobs = (bake_all_steps(target, scene, lambda row, name=name: row.name == name) for name in names)
        return sum(timed(finish, job) for job in jobs)

    together, apart = by_turns(partial(bake_all, 5), partial(one_by_one, 5), repeats=LONG_REPEATS)
    yield "Bake All of 5 clips, against baking each alone", together, apart, 0.8
    yield "Ten times the clips", bake_all(50), together, LINEAR


def reading():
    """With its skin and three examples, and then with names that say nothing."""
    target = horse_scene(bones=200, skinned=True)
    for label in ("Reading a body of 200 bones", "The same with no names"):
        (seconds,) = by_turns(partial(timed, target_body, target, bpy.context.scene))
        yield f"{label}, against half a second", seconds, 0.5, 1
        examples = [row.action for row in target.m2m.examples]
        numbers = {bone.name: f"{number:03}" for number, bone in enumerate(target.data.bones)}
        for curve in (curve for action in examples for curve in actions.curves_of(action)):
            bone, channel = actions.split_path(curve.data_path)
            curve.data_path = actions.bone_path(numbers[bone], channel) if bone in numbers else curve.data_path
        for bone in target.data.bones:
            bone.name = numbers[bone.name]


def reducing():
    def walking(frames):
        target = horse_scene(frames, source=repeating_walk)
        target.m2m.delivery.reduce_keys = True
        return by_turns(partial(cold_bake, target), repeats=LONG_REPEATS)[0]

    yield "Ten times the frames of a repeating walk, with Reduce Keys", walking(3000), walking(300), LINEAR


def gigabytes(field):
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024 / 1e9


def memory():
    """Linux only."""
    target = horse_scene(10_000, 10_000, 330)
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    loaded = gigabytes("VmRSS")
    action = bake(target, bpy.context.scene, assign=False)
    peak, keys = gigabytes("VmHWM"), sum(len(curve.keyframe_points) for curve in actions.curves_of(action))
    yield f"GB more at the peak of the largest bake ({keys:,} keys)", peak - loaded, None, 1


SUITES = (baking, falling, sets, scaling, matching, reading, reducing, memory)
