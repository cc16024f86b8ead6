"""Takes the documentation's pictures. With ImageMagick:

tests/window/run /tmp/pictures tests/window/pictures.py
convert /tmp/pictures/screenshot.png -alpha off +dither -colors 255 docs/images/screenshot.png
convert /tmp/pictures/picking.png -alpha off +dither -colors 255 docs/images/picking.png
"""

import sys
from pathlib import Path

import bpy
import numpy as np

sys.path.insert(0, str(Path(__file__).parent))
import driver as ui  # noqa: E402


def frame_both(frames):
    from motion2motion.scene.viewport import figures, framing, picking

    scene, points = ui.window().scene, []
    with ui.in_viewport():
        for frame in frames:
            scene.frame_set(frame)
            points += map(figures.body_points, picking.figures_of(scene.m2m.target).values())
        framing.frame(np.concatenate(points), ui.viewport(), ui.region())
    yield from ui.settle()


def make_a_set(target):
    setup, walk = target.m2m, target.m2m.source.animation_data.action
    setup.source_action = walk
    for name, settings in (("Slow Walk", {"speed": 0.7}), ("Walk Right", {"mirror": True})):
        action = walk.copy()
        action.name = name
        setup.source_action = action
        for setting, value in settings.items():
            setattr(setup, setting, value)
    bpy.ops.m2m.bake_all()
    setup.follow, setup.active_clip = 0.6, 0
    bpy.ops.screen.animation_cancel()


def pictures():
    with ui.in_viewport():
        bpy.ops.screen.screen_full_area()
    yield from ui.open_sidebar()
    yield from ui.press("m2m.load_demo")
    scene, overlays = ui.window().scene, ui.viewport().spaces.active.overlay
    overlays.show_cursor = overlays.show_text = overlays.show_object_origins = overlays.show_bones = False
    with ui.in_viewport():
        make_a_set(scene.m2m.target)
    yield from ui.move((300, 100))
    yield from frame_both([33])
    yield from ui.shot("screenshot")

    ui.viewport().spaces.active.show_gizmo = False

    target = scene.m2m.target
    target.m2m.preview = False
    with ui.in_viewport():
        bpy.ops.m2m.clear_pairs()
    yield from frame_both([scene.frame_start])
    yield from ui.press("m2m.pick_pairs")
    yield from ui.click(ui.along(target.m2m.source, "Thigh.L"))
    yield from ui.move(ui.along(target, "HindUpper.L"))
    yield from ui.shot("picking")


ui.run(pictures)
