"""Import a robot, preview a walk on it, bake, and export its joint angles through the file browser."""

import sys
import tempfile
from importlib import import_module
from pathlib import Path

import bpy
import numpy as np

sys.path[:0] = [str(Path(__file__).parent), str(Path(__file__).parents[1] / "support")]
import driver  # noqa: E402
import robot_files  # noqa: E402


def show_only_these_panels():
    """A script cannot open or close a panel, so the others are taken away and these registered open."""
    for name in import_module("motion2motion.panels").REGISTERED[::-1]:
        for panel in import_module(f"motion2motion.panels.{name}").classes[::-1]:
            if issubclass(panel, bpy.types.Panel):
                bpy.utils.unregister_class(panel)
    for name in ("rigs", "review", "export"):
        for panel in import_module(f"motion2motion.panels.{name}").classes:
            if issubclass(panel, bpy.types.Panel) and not hasattr(panel, "bl_parent_id"):
                panel.bl_options = set()
                bpy.utils.register_class(panel)


def browser():
    windows = [window for window in bpy.context.window_manager.windows if window != driver.window()]
    return next(((window, window.screen.areas[0]) for window in windows), None)


def scenario():
    show_only_these_panels()
    folder = Path(tempfile.mkdtemp())
    with driver.in_viewport():
        bpy.ops.m2m.load_demo()
    beast = driver.window().scene.m2m.target
    beast.m2m.preview = False
    with driver.in_viewport():
        robot = robot_files.imported(folder, robot_files.humanoid())
        robot.m2m.source = beast.m2m.source
        bpy.ops.m2m.auto_pair()
    robot.m2m.preview = True
    yield from driver.open_sidebar()
    driver.window().scene.frame_set(40)
    yield from driver.settle(8)
    assert robot.pose.bones["pelvis"].location.length > 0.3
    with driver.in_viewport():
        bpy.ops.m2m.bake()
    robot.animation_data.action.m2m_review.forced = True
    yield from driver.shot("robot")

    yield from driver.press("m2m.export")
    yield from driver.until(lambda: browser() and browser()[1].spaces.active.params)
    window, area = browser()
    assert area.spaces.active.params.filename == "Bot.csv"
    area.spaces.active.params.directory = bytes(folder)
    yield from driver.shot("robot-export")
    with bpy.context.temp_override(window=window, area=area):
        bpy.ops.file.execute()
    yield from driver.until((folder / "Bot.csv").exists)
    assert np.loadtxt(folder / "Bot.csv", delimiter=",").shape[1] == 30


driver.run(scenario)
