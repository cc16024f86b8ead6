"""Times the add-on, each figure beside its baseline in the same run: `python benchmarks/speed.py [NAME]...`"""

import ctypes
import os
import platform
import sys
import tempfile
import time
import traceback
from functools import partial
from pathlib import Path

# Some machines pin these to an old processor's code, which halves numpy's speed.
for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(variable, None)

import bpy  # noqa: E402
import numpy as np  # noqa: E402
from scenes import add_mesh, falls_and_rolls, horse_scene, repeating_walk, wolf_scene  # noqa: E402

import motion2motion  # noqa: E402
from motion2motion.core.solver.matching.search import as_keys, as_query, nearest_patches  # noqa: E402
from motion2motion.core.steps import finish  # noqa: E402
from motion2motion.scene.animation import actions  # noqa: E402
from motion2motion.scene.setup.pairs import target_body  # noqa: E402
from motion2motion.scene.transfer.bake import bake  # noqa: E402
from motion2motion.scene.transfer.transfer import Transfer  # noqa: E402

REPEATS = int(os.environ.get("M2M_REPEATS", 7))


def timed(work):
    """In processor time, which other programs on the machine disturb least."""
    start = time.process_time()
    work()
    return time.process_time() - start


def by_turns(*measures):
    """The median of each, taken by turns so that a spell in which the machine is slow falls on all of them alike."""
    return np.median([[measure() for measure in measures] for _ in range(REPEATS)], axis=0)


def cold_bake(target, repeats=1):
    times = []
    for _ in range(repeats):
        times.append(timed(lambda: bake(target, bpy.context.scene)))
        bpy.data.actions.remove(target.animation_data.action)
    return min(times)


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
        partial(timed, partial(copy_rotation_bake, target)),
        partial(timed, partial(copy_rotation_bake, target, channel_types={"LOCATION", "ROTATION"})),
    )
    yield "Cold bake, against Copy Rotation and nla.bake", ours, plain, 1 / 3
    yield "The same, with nla.bake on location and rotation only", ours, fewer, 1 / 3
    yield "With Review After Bake, against Copy Rotation and nla.bake", reviewed, plain, 1 / 1.5

    def beside_mesh():
        mesh = add_mesh(target, 200_000)
        bpy.context.view_layer.update()
        seconds = cold_bake(target)
        bpy.data.meshes.remove(mesh.data)
        return seconds

    yield "With a 200,000-vertex mesh, against none", *by_turns(beside_mesh, partial(cold_bake, target)), 1.2


def falling():
    target = horse_scene(source=falls_and_rolls)
    times = by_turns(partial(cold_bake, target), partial(timed, partial(copy_rotation_bake, target)))
    yield "Falls and rolls, against Copy Rotation and nla.bake", *times, 1 / 1.5


def play(frames):
    return [timed(lambda frame=frame: bpy.context.scene.frame_set(frame)) for frame in frames]


def start_preview(target):
    target.m2m.preview = True
    bpy.context.view_layer.update()


def previewing():
    passes, frames = [], range(2, 1001)
    for _ in range(3):
        target = horse_scene(skinned=True)
        start_preview(target)
        passes.append(play(frames))
    target.m2m.preview = False
    bake(target, bpy.context.scene)
    baked = min(np.median(play(frames)) for _ in range(3))
    yield "Median previewed frame, against the baked action", np.median(passes, axis=1).min(), baked, 1.5
    yield "Slowest previewed frame, against a 60 fps frame", np.max(passes, axis=1).min(), 1 / 60, 0.5


def rigify():
    def two_bakes(path):
        """A rig that was just opened has never been probed."""
        bpy.ops.wm.open_mainfile(filepath=path)
        return [cold_bake(bpy.context.scene.m2m.target) for _ in range(2)]

    wolf_scene()
    with tempfile.TemporaryDirectory() as folder:
        bpy.ops.wm.save_as_mainfile(filepath=(path := f"{folder}/wolf.blend"), copy=True)
        first, second = by_turns(partial(two_bakes, path))[0]
    wolf, frames = bpy.context.scene.m2m.target, range(2, 302)
    yield "Second bake onto a Rigify wolf, against its first", second, first, 1 / 3
    action = bake(wolf, bpy.context.scene)

    def previewed():
        actions.assign(wolf, None)
        start_preview(wolf)
        seconds = np.median(play(frames))
        wolf.m2m.preview = False
        return seconds

    def baked():
        actions.assign(wolf, action)
        return np.median(play(frames))

    yield "Median previewed frame of that wolf, against its baked action", *by_turns(previewed, baked), 2


def jumping():
    def median_jump(frames):
        jumps, target = [], horse_scene(frames)
        for share in np.linspace(0.4, 0.8, 11):
            bpy.context.scene.frame_set(1)
            start_preview(target)
            jumps += play([round(share * frames)])
            target.m2m.preview = False
        return np.median(jumps)

    medians = by_turns(partial(median_jump, 10_000), partial(median_jump, 1000))
    yield "Jump in 10,000 frames, against 1,000", *medians, 1.3


def sliding():
    target = horse_scene()
    bpy.context.scene.frame_set(500)

    def slide(name, value):
        setattr(target.m2m, name, value)
        bpy.context.view_layer.update()

    def median_move(name):
        start_preview(target)
        moves = [timed(partial(slide, name, value)) for value in np.linspace(0.6, 0.95, 9)]
        target.m2m.preview = False
        target.m2m.property_unset(name)
        return np.median(moves)

    sliders = {"follow": "Follow Source", "stride_scale": "Stride Scale", "alpha": "Alpha"}
    whole, *moves = by_turns(partial(cold_bake, target), *(partial(median_move, name) for name in sliders))
    for label, move in zip(sliders.values(), moves, strict=True):
        yield f"Moving {label}, against the cold bake", move, whole, 0.1
    yield "The slowest of those sliders, against a 30 fps frame", max(moves), 1 / 30, 1

    goal, pin = bpy.data.objects.new("Goal", None), target.m2m.pins.add()
    bpy.context.scene.collection.objects.link(goal)
    start_preview(target)
    pin.frame_start, pin.frame_end = 480, 520
    bone = target.pose.bones["front_leg_ankle_l"]
    goal.location = target.matrix_world @ bone.head
    pin.bone, pin.object = bone.name, goal
    bpy.context.view_layer.update()

    def drag():
        goal.location.z += 0.002
        bpy.context.view_layer.update()

    before = bone.head.copy()
    move = np.median([timed(drag) for _ in range(9 * REPEATS)])
    assert bone.head != before, "The pin did not move its bone."
    yield "Dragging a pin, against a 30 fps frame", move, 1 / 30, 1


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
    usual = cold_bake(horse_scene(), 3)
    yield "Ten times the source frames", cold_bake(horse_scene(frames=10_000), 2), usual, 12
    yield "Ten times the example frames", cold_bake(horse_scene(example_frames=1440), 2), usual, 12
    yield "Ten times the bones", cold_bake(horse_scene(bones=560), 2), usual, 12


def reading():
    """With its skin and three examples, and then with names that say nothing."""
    target = horse_scene(bones=200, skinned=True)
    for label in ("Reading a body of 200 bones", "The same with no names"):
        (seconds,) = by_turns(partial(timed, partial(target_body, target, bpy.context.scene)))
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
        return cold_bake(target, 2)

    yield "Ten times the frames of a repeating walk, with Reduce Keys", walking(3000), walking(300), 12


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


def main():
    motion2motion.register()
    every = (baking, falling, previewing, jumping, sliding, matching, scaling, reading, reducing, memory, rigify)
    suites = {suite.__name__: suite for suite in every}
    print(f"Blender {bpy.app.version_string}, numpy {np.__version__}, {os.cpu_count()} cores, {platform.machine()}")
    for name in sys.argv[1:] or suites:
        for label, ours, baseline, limit in suites[name]():
            ratio = ours / (baseline or 1)
            times = f"{1e3 * ours:9.2f} ms {1e3 * baseline:9.2f} ms" if baseline else " " * 25
            verdict = "ok  " if ratio <= limit else "MISS"
            print(f"{verdict} {label:62}{times} {ratio:7.3f}  (limit {limit:.3g})", flush=True)


if __name__ == "__main__":
    status = 0
    try:
        main()
    except Exception:
        traceback.print_exc()
        status = 1
    sys.stdout.flush()
    os._exit(status)  # the bpy wheels can hang as the interpreter shuts down
