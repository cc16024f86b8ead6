"""The rows of `speed.py` that time the preview."""

import tempfile
from functools import partial

import bpy
import numpy as np
from bake_speed import cold_bake
from scenes import horse_scene, horse_set, wolf_scene
from timing import FRAME, LONG_REPEATS, REPEATS, by_turns, timed

from motion2motion.scene.animation import actions
from motion2motion.scene.preview.manager import previews
from motion2motion.scene.transfer.bake import bake

SLIDERS = {"follow": "Follow Source", "stride_scale": "Stride Scale", "alpha": "Alpha"}
OTHER_SLIDERS = ("exaggeration", "follow_through", "variation", "smooth_jitter", "floor_offset", "speed")


def play(frames):
    return [timed(bpy.context.scene.frame_set, frame) for frame in frames]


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
    yield "Median previewed frame, against the baked action", np.median(passes, axis=1).min(), baked, 1
    yield "Slowest previewed frame, against a 60 fps frame", np.max(passes, axis=1).min(), 1 / 60, 0.5


def rigify():
    def two_bakes(path):
        """A rig that was just opened has never been probed."""
        bpy.ops.wm.open_mainfile(filepath=path)
        return [cold_bake(bpy.context.scene.m2m.target) for _ in range(2)]

    wolf_scene()
    with tempfile.TemporaryDirectory() as folder:
        bpy.ops.wm.save_as_mainfile(filepath=(path := f"{folder}/wolf.blend"), copy=True)
        first, second = by_turns(partial(two_bakes, path), repeats=LONG_REPEATS)[0]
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

    def repose(frame):
        wolf.update_tag(refresh={"OBJECT"})
        bpy.context.scene.frame_set(frame)

    def reposed():
        actions.assign(wolf, None)
        return np.median([timed(repose, frame) for frame in frames])

    preview, least, playback = by_turns(previewed, reposed, baked)
    yield "Median previewed frame of that wolf, against its baked action", preview, playback, 2
    yield "Blender's own part of that frame, against the same", least, playback, None


def jumping():
    def median_jump(frames):
        jumps, target = [], horse_scene(frames)
        for share in np.linspace(0.4, 0.8, 5):
            bpy.context.scene.frame_set(1)
            start_preview(target)
            jumps += play([round(share * frames)])
            target.m2m.preview = False
        return np.median(jumps)

    medians = by_turns(partial(median_jump, 10_000), partial(median_jump, 1000), repeats=LONG_REPEATS)
    yield "Jump in 10,000 frames, against 1,000", *medians, 1.3


def switching():
    target = horse_set(5)
    bpy.ops.m2m.bake_all()
    target.m2m.active_clip = 4
    start_preview(target)

    def switch(row):
        before = target.pose.bones["back_leg_ankle_l"].matrix.copy()
        target.m2m.active_clip = row
        bpy.context.view_layer.update()
        assert target.m2m.preview and target.pose.bones["back_leg_ankle_l"].matrix != before, "No new pose shows."

    slowest = by_turns(*(partial(timed, switch, row) for row in range(5))).max()
    yield "The slowest switch among 5 previewed clips, against a quarter of a second", slowest, 0.25, 1


def sliding():
    target = horse_scene()
    bpy.context.scene.frame_set(500)

    def slide(owner, name, value):
        setattr(owner, name, value)
        bpy.context.view_layer.update()

    def median_move(name, owner=target.m2m):
        values = np.linspace(0.6, 0.95, 7) * (0.01 if name == "floor_offset" else 1)
        moves = [timed(slide, owner, name, value) for value in values]
        slide(owner, name, owner.bl_rna.properties[name].default)
        return np.median(moves)

    (whole,) = by_turns(partial(cold_bake, target))
    start_preview(target)
    previews.sessions[target.session_uid].may_put_off = True  # as in a window, which is where sliders are dragged
    moves = by_turns(*(partial(median_move, name) for name in SLIDERS))
    for label, move in zip(SLIDERS.values(), moves, strict=True):
        yield f"Moving {label}, against the cold bake", move, whole, 0.1
    yield "The slowest of those sliders, against a 30 fps frame", max(moves), FRAME, 1
    others = {target.m2m.bl_rna.properties[name].name: partial(median_move, name) for name in OTHER_SLIDERS}
    others["a pair's Weight"] = partial(median_move, "weight", target.m2m.pairs[0])
    for label, move in zip(others, by_turns(*others.values(), repeats=LONG_REPEATS), strict=True):
        yield f"Moving {label}, against a 30 fps frame", move, FRAME, 1

    goal, pin = bpy.data.objects.new("Goal", None), target.m2m.pins.add()
    bpy.context.scene.collection.objects.link(goal)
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
    yield "Dragging a pin, against a 30 fps frame", move, FRAME, 1


SUITES = (previewing, jumping, switching, sliding, rigify)
