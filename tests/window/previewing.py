"""What the preview does only in a window: long work, Esc, idle time, renders and live input.

Start it with `tests/window/run FOLDER tests/window/previewing.py`.
"""

import contextlib
import io
import sys
import time
from pathlib import Path

import bpy
import numpy as np

sys.path[:0] = [str(Path(__file__).parent), str(Path(__file__).parents[1] / "support")]
import driver as ui  # noqa: E402


def target():
    return bpy.data.objects["Beast"]


def is_working():
    return any(operator.bl_idname.startswith("M2M_OT") for operator in ui.window().modal_operators)


def playing():
    action = target().animation_data.action
    return action and action.name


def toggle_playback():
    with ui.in_viewport():
        bpy.ops.screen.animation_play()
    yield


def long_work(rigs, previews):
    """A constraint makes Blender evaluate every frame, and a low rate makes them many."""
    setup, before = target().m2m, rigs.user_data()
    setup.source_fps = 0.02
    yield from ui.press("preview")
    yield from ui.until(is_working)
    yield from ui.shot("preview-progress")
    yield from ui.key("ESC")
    yield from ui.until(lambda: not is_working())
    assert not setup.preview and rigs.user_data() == before

    yield from ui.press("m2m.bake", across=0.7)
    assert is_working() and setup.plant_feet  # a click that is never let go toggles all that the pointer crosses
    yield from ui.key("ESC")
    yield from ui.until(lambda: not is_working())
    assert rigs.user_data() == before

    setup.source_fps = 0.25
    setup.preview = True
    yield from ui.until(lambda: previews.sessions[target().session_uid].is_ready and not is_working())
    assert playing() is None
    setup.source_fps = 0
    yield from ui.until(lambda: previews.sessions[target().session_uid].transfer.count == 49 and not is_working())


def edits_while_playing(rigs):
    scene, source = bpy.context.scene, target().m2m.source
    before = rigs.play(target(), [20])
    yield from toggle_playback()
    source.pose.bones["thigh.L"].constraints.new("LIMIT_ROTATION").use_limit_x = True
    yield from ui.settle(10)
    yield from toggle_playback()
    assert scene.frame_current != 20
    assert rigs.degrees_apart(rigs.play(target(), [20]), before).max() > 5
    bpy.ops.ed.undo_push(message="Constrain")
    target().m2m.stride_scale = 2
    longer = rigs.pose(target())
    bpy.ops.ed.undo_push(message="Stride")
    yield from ui.move((400, 400))
    yield from ui.key("Z", ctrl=True)
    yield from ui.until(lambda: not is_working())
    assert target().m2m.stride_scale == 1 and np.abs(rigs.pose(target()) - longer).max() > 0.1


def render(rigs):
    scene, rendered = bpy.context.scene, {}
    scene.render.engine, scene.render.filepath = "BLENDER_WORKBENCH", str(ui.FOLDER / "render")
    scene.render.resolution_x = scene.render.resolution_y = 16
    scene.frame_end = 4
    bpy.data.objects["Cube"].modifiers.new("Skin", "ARMATURE").object = target()
    bpy.context.preferences.view.render_display_type = "NONE"

    def note(scene, depsgraph):
        if depsgraph.mode == "RENDER":
            rig = target().evaluated_get(depsgraph)
            rendered[scene.frame_current] = [rig.matrix_world @ rig.pose.bones[b.name].matrix for b in rig.data.bones]

    target().pose.bones["thigh.L"].location.y += 0.1
    target().pose.bones["thigh.L"].keyframe_insert("location")
    target().pose.bones["thigh.L"].keyframe_insert("rotation_quaternion")
    yield from ui.until(lambda: target().m2m.corrections and playing() == target().m2m.corrections.name)
    yield from ui.settle()
    bpy.app.handlers.frame_change_post.append(note)
    with ui.in_viewport():
        bpy.ops.render.render("INVOKE_DEFAULT", animation=True)
    yield from ui.until(lambda: len(rendered) == 4 and not bpy.app.is_job_running("RENDER"))
    bpy.app.handlers.frame_change_post.remove(note)
    scene.frame_end = 49
    rigs.assert_same_poses(np.array([rendered[frame] for frame in range(1, 5)]), rigs.play(target(), range(1, 5)))
    target().m2m.corrections = None


def error_pops_up(previews):
    previews.sessions[target().session_uid].transfer.show = None
    with contextlib.redirect_stderr(io.StringIO()):  # the traceback that it prints would fail the run
        bpy.context.scene.frame_set(9)
    assert not target().m2m.preview and playing() == "Trot" and len(previews.alerts) == 1
    yield from ui.until(lambda: not previews.alerts)
    yield from ui.shot("preview-error")
    yield from ui.key("ESC")


def live_input(rigs, previews):
    """The scene stands still, and the source is posed from outside, as a stream does."""
    source, scene = target().m2m.source, bpy.context.scene
    source.pose.bones["thigh.L"].constraints[0].enabled = False
    source.animation_data.action = None
    bpy.ops.m2m.record()
    began, frame, knees = time.monotonic(), scene.frame_current, []

    def has_swung():
        return len(knees) > 1 and np.ptp(np.diff(knees, axis=1)[:, 0, 1]) > 0.2

    # A busy machine redraws seldom, and may see only one side of the swing for a while.
    while (seconds := time.monotonic() - began) < 3 or (len(knees) < 100 and not has_swung()):
        for side, sign in (("L", 1), ("R", -1)):
            source.pose.bones[f"thigh.{side}"].rotation_quaternion = (1, 0.3 * sign * np.sin(4 * seconds), 0, 0)
        knees.append(rigs.places(rigs.pose(target(), ["hips", "foot.L"])))
        yield
    assert scene.frame_current == frame and has_swung()
    recorded = previews.recording(target()).transfer.recorded_frames
    assert 2 < recorded <= (time.monotonic() - began + 0.5) * scene.render.fps
    print(f"Recorded {recorded} frames in {seconds:.1f} s at {scene.render.fps} a second")
    bpy.ops.m2m.record()
    assert not target().m2m.preview and playing() not in (None, "Trot")
    yield from ui.shot("recorded")


def scenario():
    import rigs

    from motion2motion.scene.preview.manager import previews

    with ui.in_viewport():
        source, _ = rigs.person_and_beast()
    source.pose.bones["head"].constraints.new("LIMIT_ROTATION")
    bpy.context.scene.frame_end = 49
    yield from ui.open_sidebar()
    yield from long_work(rigs, previews)
    yield from edits_while_playing(rigs)
    yield from render(rigs)
    yield from error_pops_up(previews)
    yield from live_input(rigs, previews)


ui.run(scenario)
