"""Show how both rigs are read, correct a part and the stance from the sidebar, and undo."""

import sys
from importlib import import_module
from pathlib import Path

import bpy
import numpy as np

sys.path.insert(0, str(Path(__file__).parent))
import driver  # noqa: E402


def target():
    return driver.window().scene.m2m.target


def open_the_panel():
    """A script cannot open a panel, so it is registered again as one that starts open."""
    panel = import_module("motion2motion.panels.body").M2M_PT_body
    bpy.utils.unregister_class(panel)
    panel.bl_options = set()
    bpy.utils.register_class(panel)


def pixels_of(kind):
    colour, view = import_module("motion2motion.scene.viewport.reading").PART_COLOURS[kind], driver.region()
    shown = driver.screen()[view.y : view.y + view.height, view.x : driver.region("UI").x]
    return int((np.abs(shown - colour).max(axis=-1) < 0.02).sum())


def scenario():
    open_the_panel()
    with driver.in_viewport():
        bpy.ops.m2m.load_demo()
        driver.window().scene.m2m.show_pairs = False
        driver.region().data.view_distance *= 1.3
        bpy.ops.ed.undo_push(message="Set up")
    yield from driver.open_sidebar()
    assert not pixels_of("leg")
    yield from driver.press("m2m_show_body")
    yield from driver.until(lambda: pixels_of("leg") > 200, turns=300)
    yield from driver.shot("body-reading")

    with driver.in_viewport():
        for side in "LR":
            bpy.ops.m2m.set_part("EXEC_DEFAULT", True, bone=f"HindUpper.{side}", part="WING")
    yield from driver.until(lambda: pixels_of("wing") > 100, turns=300)
    yield from driver.shot("body-corrected")
    with driver.in_viewport():
        bpy.ops.ed.undo()
        bpy.ops.ed.undo()
    yield from driver.until(lambda: pixels_of("wing") < 10, turns=300)
    assert not target().m2m_body.parts

    bpy.context.window_manager.m2m_body_rig = "SOURCE"
    yield from driver.move(driver.on_screen((0, 0, 0)))
    with driver.in_viewport():
        bpy.ops.m2m.set_stance("INVOKE_DEFAULT", True, rig="SOURCE", method="FRAME")
    yield from driver.shot("body-stance-dialog")
    yield from driver.move(np.add(driver.pointer, (0, 40)))  # off the field, where Enter would start a search
    yield from driver.key("RET")
    yield from driver.until(lambda: target().m2m.source.m2m_body.stance, turns=50)
    yield from driver.settle(30)
    yield from driver.shot("body-stance")


driver.run(scenario)
