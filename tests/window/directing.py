"""From two rigs to a finished fix, as an animator clicks through it.

Start it with `tests/window/run FOLDER tests/window/directing.py`.
"""

import sys
from pathlib import Path

import bpy
import numpy as np

sys.path[:0] = [str(Path(__file__).parent), str(Path(__file__).parents[1] / "support")]
import driver as ui  # noqa: E402

OVER_VIEWPORT = (500, 500)


def scene():
    return ui.window().scene


def target():
    return scene().m2m.target


def matrix(bone):
    rig = target().evaluated_get(ui.window().view_layer.depsgraph)
    return np.array(rig.matrix_world @ rig.pose.bones[bone].matrix)


def head(bone):
    return matrix(bone)[:3, 3]


def idle():
    from motion2motion.scene import preview

    yield from ui.settle(8)
    yield from ui.until(lambda: preview.shown_range(target()) or not target().m2m.preview)
    yield from ui.until(lambda: not ui.window().modal_operators)


def go_to(frame):
    scene().frame_set(frame)
    yield from ui.settle(4)


def keys(*names, **modifiers):
    yield from ui.move(OVER_VIEWPORT)
    for name in names:
        yield from ui.key(name, **modifiers)


def select(bone):
    with ui.in_viewport():
        bpy.context.view_layer.objects.active = target()
        target().select_set(True)
        bpy.ops.object.mode_set(mode="POSE")
    for item in target().pose.bones:
        (item if hasattr(item, "select") else item.bone).select = item.name == bone
    target().data.bones.active = target().data.bones[bone]
    bpy.ops.ed.undo_push(message="Select")
    yield from ui.settle()


def timeline():
    area = next(area for area in ui.window().screen.areas if area.type in ("DOPESHEET_EDITOR", "GRAPH_EDITOR"))
    return area, next(region for region in area.regions if region.type == "WINDOW")


def in_timeline():
    area, region = timeline()
    return bpy.context.temp_override(window=ui.window(), area=area, region=region)


def first_minute():
    """The source is in centimetres, and its bones have long names."""
    import rigs

    with ui.in_viewport():
        bpy.ops.m2m.load_demo()
    setup = target().m2m
    setup.preview = False
    bpy.data.objects.remove(bpy.data.objects[setup.source.children[0].name])
    bpy.data.objects.remove(setup.source)
    setup.pairs.clear()
    setup.examples.clear()
    with ui.in_viewport():
        giant = rigs.biped("Take", size=100)
        walk = rigs.walk(giant, "Take", cycles=4, travel=True)
        for bone in giant.data.bones:
            bone.name = f"Performer_{bone.name}"
        bpy.data.libraries.write(str(ui.FOLDER / "take.blend"), {giant, walk})
        bpy.data.batch_remove([giant, walk])
        bpy.ops.m2m.import_source(filepath=str(ui.FOLDER / "take.blend"))
    yield from ui.shot("imported")
    assert setup.source.dimensions.z < 3

    yield from ui.press("m2m.quick_start")
    yield from ui.until(lambda: ui.window().screen.is_animation_playing)
    assert setup.preview and setup.examples and setup.pairs
    yield from keys("SPACE")
    if not scene().m2m.side_by_side:
        yield from ui.press("side_by_side")
    seen = []
    for frame in (1, 90):
        yield from go_to(frame)
        seen.append((head("Pelvis"), ui.along(target(), "Pelvis")))
    assert np.linalg.norm(seen[1][0] - seen[0][0]) > 1 and np.linalg.norm(seen[1][1] - seen[0][1]) < 25
    yield from idle()
    yield from ui.shot("playing")
    scene().m2m.side_by_side = scene().m2m.show_pairs = False
    edge = timeline()[0].y + timeline()[0].height + 1
    yield from ui.drag((400, edge), (400, edge + 110))


def pin():
    yield from go_to(50)
    yield from select("FrontFoot.L")
    before = head("FrontFoot.L")
    yield from ui.press("m2m.add_pin")
    yield from idle()
    (row,) = target().m2m.pins
    assert (row.frame_start, row.frame_end) == (40, 60)
    yield from keys("G", "Z")
    for step in (8, 16, 24):
        yield from ui.move((OVER_VIEWPORT[0], OVER_VIEWPORT[1] + step))
    yield from ui.settle()
    assert head("FrontFoot.L")[2] > before[2] + 0.1, "it follows while the empty is still being dragged"
    yield from ui.key("LEFTMOUSE")
    yield from idle()
    assert np.linalg.norm(head("FrontFoot.L") - row.object.location) < 0.01
    yield from ui.shot("pinned")
    for _ in range(2):
        yield from keys("Z", ctrl=True)
        yield from idle()
        assert np.linalg.norm(head("FrontFoot.L") - before) < 0.01
    assert not target().m2m.pins


def correction():
    import rigs

    yield from select("Head")
    plain = matrix("Head")
    for frame in (40, 60):
        yield from go_to(frame)
        yield from keys("I")
        yield from idle()
    yield from go_to(50)
    assert rigs.degrees_apart(matrix("Head"), plain) < 0.1
    yield from keys("R", "Z")
    for digit in "45":
        ui.window().event_simulate("FOUR" if digit == "4" else "FIVE", "PRESS", unicode=digit)
    yield from ui.key("RET")
    yield from idle()
    posed = matrix("Head")
    assert abs(rigs.degrees_apart(posed, plain) - 45) < 0.1, "a pose stays until it is keyed"
    yield from keys("I")
    yield from idle()
    for shift in (False, False, True, True):  # undo the key and the pose, and redo them
        yield from keys("Z", ctrl=True, shift=shift)
        yield from idle()
    for frame in (45, 50):
        yield from go_to(frame)
    assert target().m2m.preview and rigs.degrees_apart(matrix("Head"), posed) < 0.1
    assert target().animation_data.action == target().m2m.corrections
    yield from ui.shot("corrected")

    scene().tool_settings.use_keyframe_insert_auto = True
    yield from go_to(70)
    yield from keys("R", "X")
    ui.window().event_simulate("NINE", "PRESS", unicode="9")
    yield from ui.key("RET")
    yield from idle()
    nodded, scene().tool_settings.use_keyframe_insert_auto = matrix("Head"), False
    yield from keys("SPACE")
    yield from ui.until(lambda: scene().frame_current != 70)
    yield from keys("SPACE")
    yield from go_to(70)
    assert rigs.degrees_apart(matrix("Head"), nodded) < 0.1, "Auto Keying has made a correction"
    yield from go_to(50)

    timeline()[0].ui_type = "FCURVES"
    yield from ui.settle()
    with in_timeline():
        bpy.ops.graph.select_all(action="DESELECT")
        bpy.ops.graph.select_column(mode="CFRA")
        bpy.ops.graph.view_all()
        bpy.ops.transform.translate(value=(5, 0, 0))
    yield from idle()
    assert 5 < rigs.degrees_apart(matrix("Head"), plain) < 40, "the Graph Editor has moved the key to frame 55"
    yield from ui.shot("graph-editor")
    timeline()[0].ui_type = "TIMELINE"
    yield from ui.settle()


def contact():
    from motion2motion.scene import preview
    from motion2motion.scene.viewport.timeline import Placing, rows_of

    def spans():
        return preview.bands(target()).contacts[foot]

    def at(frame):
        with in_timeline():
            names = [row.name for row in rows_of(scene())]
            middle = np.mean(Placing(bpy.context, len(names)).box(names.index(foot), (frame, frame)), axis=0)
        return middle + (timeline()[1].x, timeline()[1].y)

    def solved():
        yield from idle()
        yield from ui.until(lambda: spans() and spans()[-1][1] > 80)

    with in_timeline():
        bpy.ops.view2d.zoom_border(xmin=0, xmax=timeline()[1].width // 2, ymin=0, ymax=timeline()[1].height)
    foot = next(iter(preview.bands(target()).contacts))
    yield from solved()
    first, last = spans()[2]
    middle = (first + last) // 2
    x, y = at(middle).astype(int)
    red, green, _ = ui.screen()[y, x]
    assert green > red + 0.08, "the contact is drawn"
    yield from ui.drag(at(middle), at(middle + 3))
    yield from solved()
    assert (first + 3, last + 3) in spans()
    yield from ui.shot("contact-moved")
    yield from ui.click(at(middle), ctrl=True)
    yield from solved()
    assert not [span for span in spans() if span[0] <= middle <= span[1]]
    yield from ui.drag(at(first), at(last))
    yield from solved()
    assert (first, last) in spans()
    target().m2m.contacts.clear()


def range_and_ground():
    from motion2motion.scene import preview

    yield from go_to(50)
    with ui.in_viewport():
        bpy.ops.object.mode_set(mode="OBJECT")
        bpy.ops.m2m.add_range()
        level, pitch = head("Pelvis"), (head("Head") - head("Pelvis"))[2]
        bpy.ops.mesh.primitive_plane_add(size=12, rotation=(-0.25, 0, 0))
    example = target().m2m.ranges[0].example = target().m2m.examples[-1].action
    target().m2m.ground = ui.window().view_layer.objects.active
    yield from idle()
    assert any(first <= 50 <= last for first, last in preview.bands(target()).examples[example.name])
    assert head("Pelvis")[2] > level[2] + 0.2 and (head("Head") - head("Pelvis"))[2] > pitch + 0.1
    scene().m2m.follow_view = True
    yield from ui.shot("ground")
    target().m2m.ground.hide_viewport = True
    target().m2m.ground = None
    target().m2m.ranges.clear()
    before = head("HindFoot.L")
    yield from ui.press("mirror", across=0.6)
    yield from idle()
    assert np.linalg.norm(head("HindFoot.L") - before) > 0.1
    target().m2m.mirror = False


def update_bake():
    from motion2motion.scene.animation.actions import curves_of

    target().m2m.delivery.reduce_keys, target().m2m.delivery.tolerance = True, 0.02
    yield from ui.press("m2m.bake", across=0.7)
    yield from idle()
    baked, names = target().animation_data.action, bpy.data.actions.keys()
    with ui.in_viewport():
        bpy.ops.m2m.find_loop("INVOKE_DEFAULT")
    yield from idle()
    yield from select("Head")
    yield from ui.shot("baked")
    curves_of(baked)[0].keyframe_points[0].co.y += 1
    yield from ui.press("m2m.bake")
    yield from ui.shot("update-asks")
    assert tuple(baked.frame_range) == (1, 97)
    yield from ui.key("D")
    yield from idle()
    assert bpy.data.actions.keys() == names and baked.frame_range[1] - baked.frame_range[0] == 24
    yield from ui.shot("updated")


def scenario():
    yield from ui.open_sidebar()
    for part in (first_minute, pin, correction, contact, range_and_ground, update_bake):
        yield from part()


ui.run(scenario)
