"""A user's hands and eyes in a real Blender window. Each action is a generator that yields while Blender works."""

import importlib.util
import os
import sys
import traceback
from pathlib import Path

import bpy
import numpy as np
from bpy_extras.view3d_utils import location_3d_to_region_2d

ROOT = Path(__file__).resolve().parents[2]
SCREEN_MEMORY, FOLDER = map(Path, sys.argv[-2:])
_ROW = 17  # pixels: less than a button's height
_raised = []
_last_seen = {}  # each button's height, to search from


def run(scenario):
    """Load the checkout, step through the scenario and exit with its verdict."""
    spec = importlib.util.spec_from_file_location("motion2motion", ROOT / "__init__.py")
    addon = sys.modules["motion2motion"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(addon)
    addon.register()
    bpy.context.preferences.view.smooth_view = 0
    bpy.context.preferences.view.show_tooltips = False
    bpy.context.preferences.system.viewport_aa = "FXAA"
    # Blender hands this hook whatever a panel, a draw callback, a handler or an operator raises, and carries on.
    sys.excepthook = lambda kind, error, trace: _raised.append(error)

    def everything():
        yield from key("ESC")  # the splash screen
        yield from _check_that_draw_errors_are_seen()
        yield from scenario()

    steps = everything()

    def step():
        try:
            if _raised:
                raise _raised[0]
            next(steps)
        except StopIteration:
            _exit("Finished", 0)
        except Exception:
            traceback.print_exc()
            _save(screen(), "failure")
            _exit("Failed", 1)
        return 0.02

    bpy.app.timers.register(step, first_interval=0.5, persistent=True)


def _exit(verdict, status):
    print(verdict, flush=True)
    sys.stderr.flush()
    os._exit(status)


def _check_that_draw_errors_are_seen():
    handler = bpy.types.SpaceView3D.draw_handler_add(lambda: 1 / 0, (), "WINDOW", "POST_PIXEL")
    with in_viewport():
        bpy.ops.wm.redraw_timer(type="DRAW_WIN", iterations=1)
    bpy.types.SpaceView3D.draw_handler_remove(handler, "WINDOW")
    assert {type(error) for error in _raised} == {ZeroDivisionError}
    _raised.clear()
    yield


def window():
    return bpy.context.window_manager.windows[0]


def viewport():
    return next(area for area in window().screen.areas if area.type == "VIEW_3D")


def region(kind="WINDOW"):
    return next(region for region in viewport().regions if region.type == kind)


def in_viewport(kind="WINDOW"):
    return bpy.context.temp_override(window=window(), area=viewport(), region=region(kind))


def settle(turns=3):
    """Each turn of Blender's loop handles the waiting events, then draws."""
    for _ in range(turns):
        yield


def until(is_done, turns=2000):
    for _ in range(turns):
        if is_done():
            return
        yield
    raise AssertionError("Blender never got there.")


pointer = [400, 400]


def _event(kind, value, **modifiers):
    window().event_simulate(kind, value, x=pointer[0], y=pointer[1], **modifiers)


def move(to, **modifiers):
    pointer[:] = (round(float(axis)) for axis in to)
    _event("MOUSEMOVE", "NOTHING", **modifiers)
    yield from settle(2)


def key(kind, **modifiers):
    _event(kind, "PRESS", **modifiers)
    yield
    _event(kind, "RELEASE", **modifiers)
    yield from settle()


def click(at, **modifiers):
    yield from move(at, **modifiers)
    yield from key("LEFTMOUSE", **modifiers)


def drag(start, end, button="LEFTMOUSE"):
    yield from move(start)
    _event(button, "PRESS")
    for point in np.linspace(start, end, 4)[1:]:
        yield from move(point)
    _event(button, "RELEASE")
    yield from settle()


def open_sidebar():
    viewport().spaces.active.show_region_ui = True
    yield from until(lambda: region("UI").width > 100)
    yield from settle()
    region("UI").active_panel_category = "Motion2Motion"
    region("UI").tag_redraw()
    yield from settle()


def _under_pointer():
    """The operator or property of the sidebar button under the pointer, as Blender's Copy menu gives it."""
    with in_viewport("UI"):
        if bpy.ops.ui.copy_python_command_button.poll():
            bpy.ops.ui.copy_python_command_button()
            return bpy.context.window_manager.clipboard
        owner = bpy.context.property
        return owner[1] if owner else ""


def press(name, across=0.3):
    """Find a sidebar button by feeling down the panel, scrolling if need be, and click it."""
    sidebar = region("UI")
    x, top = sidebar.x + across * sidebar.width, sidebar.y + sidebar.height - _ROW
    for scroll in (None, "WHEELDOWNMOUSE", "WHEELUPMOUSE"):
        if scroll:
            yield from move((sidebar.x + 12, top - 100))
            for _ in range(30):
                _event(scroll, "PRESS")
            yield from settle()
        rows = range(top, sidebar.y, -_ROW)
        for y in sorted(rows, key=lambda y: abs(y - _last_seen.get(name, top))):
            yield from move((x, y))
            if _under_pointer().split("(")[0].endswith(name):
                _last_seen[name] = y
                yield from key("LEFTMOUSE")
                return
    raise AssertionError(f"The sidebar has no working button for {name}.")


def on_screen(point):
    view = region()
    return np.array(location_3d_to_region_2d(view, view.data, point)) + (view.x, view.y)


def along(rig, name, share=0.5):
    """The window pixel that lies this far along a bone, by Blender's own projection."""
    rig = rig.evaluated_get(window().view_layer.depsgraph)
    bone = rig.pose.bones[name]
    return on_screen(rig.matrix_world @ bone.head.lerp(bone.tail, share))


def screen():
    """(height, width, 3) from 0 to 1, bottom row first. Blender's own screenshots are black on a virtual screen."""
    dump = (SCREEN_MEMORY / "Xvfb_screen0").read_bytes()
    width, height = np.frombuffer(dump, ">u4", 2, offset=16).tolist()
    return np.frombuffer(dump[-4 * width * height :], np.uint8).reshape(height, width, 4)[::-1, :, 2::-1] / 255


def shot(name):
    yield from settle()
    _save(screen(), name)
    print(f"Reached {name}", flush=True)


def _save(pixels, name):
    image = bpy.data.images.new(name, *pixels.shape[1::-1])
    image.pixels.foreach_set(np.dstack([pixels, np.ones(pixels.shape[:2])]).astype(np.float32).ravel())
    image.save(filepath=str(FOLDER / f"{name}.png"))
    bpy.data.images.remove(image)
