"""Run a batch from the sidebar, go to a finding, confirm the clip, and undo."""

import sys
from importlib import import_module
from pathlib import Path

import bpy

sys.path.insert(0, str(Path(__file__).parent))
import driver  # noqa: E402


def show_only_these_panels():
    """A script cannot open or close a panel, so the others are taken away and these registered open."""
    for name in import_module("motion2motion.panels").REGISTERED[::-1]:
        for panel in import_module(f"motion2motion.panels.{name}").classes[::-1]:
            if issubclass(panel, bpy.types.Panel):
                bpy.utils.unregister_class(panel)
    for name in ("review", "batch"):
        for panel in import_module(f"motion2motion.panels.{name}").classes:
            if issubclass(panel, bpy.types.Panel):
                if getattr(panel, "bl_parent_id", "") == "M2M_PT_bake":
                    panel.bl_parent_id, panel.bl_order = "", 80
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


def scenario():
    show_only_these_panels()
    with driver.in_viewport():
        bpy.ops.m2m.load_demo()
        add_a_spoilt_clip_and_a_pose(target().m2m.source)
        bpy.ops.ed.undo_push(message="Set up")
    yield from driver.open_sidebar()
    yield from driver.press("m2m.batch")
    yield from driver.until(lambda: len(target().m2m.delivery.clips) == 3)
    target().m2m.delivery.active_clip = 0
    review = target().animation_data.action.m2m_review
    assert review.verdict != "PASS"
    yield from driver.press("m2m.show_finding")
    assert driver.window().scene.frame_current == review.findings[0].frame_worst
    yield from driver.shot("batch-finding")
    yield from driver.press("confirmed" if review.verdict == "REVIEW" else "forced", across=0.12)
    assert review.confirmed or review.forced

    target().m2m.delivery.active_clip = 1
    yield from driver.press("m2m.play_clip", across=0.82)
    assert driver.window().screen.is_animation_playing
    yield from driver.shot("batch-playing")
    yield from driver.press("m2m.play_clip", across=0.82)
    yield from driver.move((400, 400))
    for _ in range(8):
        if target().m2m.delivery.clips:
            yield from driver.key("Z", ctrl=True)
    assert not target().m2m.delivery.clips and "Quadruped_Curved Walk" not in bpy.data.actions


driver.run(scenario)
