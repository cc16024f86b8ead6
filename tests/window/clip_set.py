"""Make a set of clips from the sidebar: add rows, Bake All, stop it, open a row, go to a finding, direct, and undo."""

import sys
from importlib import import_module
from pathlib import Path

import bpy
import numpy as np

sys.path.insert(0, str(Path(__file__).parent))
import driver  # noqa: E402


def show_only_these_panels():
    """A script cannot open or close a panel, so the others are taken away and these registered open."""
    for name in import_module("motion2motion.panels").REGISTERED[::-1]:
        for panel in import_module(f"motion2motion.panels.{name}").classes[::-1]:
            if issubclass(panel, bpy.types.Panel):
                bpy.utils.unregister_class(panel)
    for name in ("clips", "review"):
        for panel in import_module(f"motion2motion.panels.{name}").classes:
            if issubclass(panel, bpy.types.Panel):
                if getattr(panel, "bl_parent_id", "") == "M2M_PT_bake":
                    continue
                panel.bl_options = set()
                bpy.utils.register_class(panel)


def add_a_spoilt_clip_and_a_pose(source):
    actions = import_module("motion2motion.scene.animation.actions")
    walk = source.animation_data.action
    spoilt = walk.copy()
    spoilt.name = "Bad Capture"
    for curve in actions.curves_of(spoilt):
        if curve.data_path.endswith('"Thigh.L"].rotation_quaternion') and curve.array_index == 3:
            for key in curve.keyframe_points[40:70]:
                key.co.y += 1.5
    pose = walk.copy()
    pose.name, pose.use_frame_range, pose.frame_start, pose.frame_end = "Pose", True, 1, 1


def target():
    return driver.window().scene.m2m.target


def idle():
    yield from driver.settle(8)
    yield from driver.until(lambda: not driver.window().modal_operators)


def open_row(name):
    """The list is at the top of the sidebar. A click starts playback, which is stopped again."""
    sidebar = driver.region("UI")
    yield from driver.click((sidebar.x + 100, sidebar.y + sidebar.height - 51 - 21 * target().m2m.clips.find(name)))
    assert driver.window().screen.is_animation_playing and target().m2m.source_action.name == name
    yield from driver.move((400, 500))
    yield from driver.key("SPACE")
    yield from idle()


def drag_the_pins_band():
    timeline = import_module("motion2motion.scene.viewport.timeline")
    area = next(area for area in driver.window().screen.areas if area.type == "DOPESHEET_EDITOR")
    yield from driver.drag((400, area.y + area.height + 1), (400, area.y + area.height + 111))
    region = next(region for region in area.regions if region.type == "WINDOW")

    def at(frame):
        with bpy.context.temp_override(window=driver.window(), area=area, region=region):
            names = [row.name for row in timeline.rows_of(bpy.context.scene)]
            box = timeline.Placing(bpy.context, len(names)).box(names.index("Directed"), (frame, frame))
        return np.mean(box, axis=0) + (region.x, region.y)

    yield from driver.drag(at(50), at(70))
    yield from idle()
    (pin,) = target().m2m.pins
    assert (pin.frame_start, pin.frame_end) == (60, 80)
    yield from driver.shot("pin-dragged")


def scenario():
    show_only_these_panels()
    with driver.in_viewport():
        bpy.ops.m2m.load_demo()
        add_a_spoilt_clip_and_a_pose(target().m2m.source)
        bpy.ops.m2m.add_source_actions()
        bpy.ops.ed.undo_push(message="Set up")
    clips = target().m2m.clips
    assert sorted(clips.keys()) == ["Bad Capture", "Curved Walk", "Pose"]
    yield from driver.open_sidebar()
    if driver.window().screen.is_animation_playing:
        yield from driver.move((400, 500))
        yield from driver.key("SPACE")
    yield from driver.press("m2m.bake_all")
    yield from driver.until(lambda: any(row.action for row in clips))
    yield from driver.key("ESC")
    yield from idle()
    assert any(row.action for row in clips), "Esc keeps the clips that are done"
    yield from driver.press("m2m.bake_all")
    yield from idle()
    assert [bool(clips[name].action) for name in sorted(clips.keys())] == [True, True, False]

    yield from open_row("Curved Walk")
    target().m2m.preview = False
    yield from open_row("Bad Capture")
    review = target().animation_data.action.m2m_review
    assert review.verdict != "PASS"
    yield from driver.press("m2m.show_finding")
    assert driver.window().scene.frame_current == review.findings[0].frame_worst
    yield from driver.shot("finding")
    yield from driver.press("confirmed" if review.verdict == "REVIEW" else "forced", across=0.12)
    assert review.confirmed or review.forced

    yield from open_row("Curved Walk")
    target().m2m.preview = True
    with driver.in_viewport():
        directing = import_module("motion2motion.scene.setup.directing")
        directing.add_pin(target(), "Head", (40, 60), True, bpy.context.evaluated_depsgraph_get())
    yield from idle()
    yield from drag_the_pins_band()
    yield from open_row("Bad Capture")
    assert not target().m2m.pins
    for _ in range(12):
        if any(row.action for row in target().m2m.clips):
            yield from driver.key("Z", ctrl=True)
    assert not any(row.action for row in target().m2m.clips) and "Quadruped_Curved Walk" not in bpy.data.actions


driver.run(scenario)
