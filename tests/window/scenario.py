"""A first transfer, as a new user clicks through it. Start it with tests/window/run."""

import sys
from pathlib import Path

import bpy
import numpy as np

sys.path.insert(0, str(Path(__file__).parent))
import driver as ui  # noqa: E402


def target():
    """Looked up each time, because undo invalidates references."""
    return ui.window().scene.m2m.target


def source():
    return target().m2m.source


def rows():
    return [(row.source_bone, row.target_bone) for row in target().m2m.pairs]


def picking():
    return sys.modules["motion2motion.scene.viewport.picking"].current


def user_state():
    layer = ui.window().view_layer
    bones = [(b.select, b.color.palette, rig.pose.bones[b.name].color.palette) for rig in (source(), target())
             for b in rig.data.bones]  # fmt: skip
    return layer.objects.active.name, layer.objects.active.mode, [item.name for item in layer.objects.selected], bones


def pose():
    rig = target().evaluated_get(ui.window().view_layer.depsgraph)
    return np.array([rig.matrix_world @ bone.head for bone in rig.pose.bones])


def drawn_at(rig, name):
    """Where the overlay has a bone: Side by Side moves the source's."""
    from motion2motion.scene.viewport.picking import figures_of

    return ui.on_screen(figures_of(target(), picking().beside)[rig].lines([name])[0].mean(axis=0))


def pick(rig, name, **modifiers):
    """Point at a bone, Tab past any in front of it, and click."""
    yield from ui.move(drawn_at(rig, name), **modifiers)
    for _ in range(len(picking().under_pointer)):
        if picking().hovered != (rig, name):
            yield from ui.key("TAB")
    assert picking().hovered == (rig, name), (name, picking().under_pointer)
    yield from ui.key("LEFTMOUSE", **modifiers)


def shows(colour, at=None):
    """Whether the colour is on the screen within a badge of this pixel or, with none given, in the sidebar."""
    if at is None:
        sidebar = ui.region("UI")
        part = ui.screen()[:, sidebar.x : sidebar.x + sidebar.width]
    else:
        x, y = np.round(at).astype(int)
        part = ui.screen()[y - 12 : y + 12, x - 12 : x + 12]
    return (np.abs(part - colour).max(axis=-1) < 0.04).sum() > 8


def clicking_pairs(wanted):
    thigh, shin, foot, other_thigh, other_shin, other_foot = wanted
    with ui.in_viewport():
        ui.window().view_layer.objects.active = target()
        target().select_set(True)
        bpy.ops.object.mode_set(mode="POSE")
    before = user_state()
    yield from ui.press("m2m.pick_pairs")
    assert picking().beside is None

    yield from ui.click(ui.along(source(), thigh[0]))
    yield from ui.move(ui.along(target(), thigh[1]))
    yield from ui.shot("3-second-click")
    yield from ui.key("LEFTMOUSE")
    assert rows() == [thigh]
    yield from ui.shot("4-mirror-offered")
    yield from ui.key("M")
    assert rows() == [thigh, other_thigh]

    yield from pick("Target", shin[1])
    yield from pick("Source", other_shin[0])
    assert rows()[2] == (other_shin[0], shin[1]) and "crossed" in picking().warning
    yield from ui.shot("5-sides-crossed")
    yield from ui.key("Z", ctrl=True)
    assert rows() == [thigh, other_thigh] and picking()

    turned = ui.region().data.view_rotation.copy()
    yield from ui.drag((300, 600), (315, 600), "MIDDLEMOUSE")
    assert ui.region().data.view_rotation.rotation_difference(turned).angle > 0.01

    yield from pick("Source", shin[0])
    yield from pick("Target", shin[1], shift=True)
    assert {thigh, shin, foot} <= set(rows())
    yield from ui.key("Z", ctrl=True)
    for ours, theirs in (shin, foot):
        yield from pick("Source", ours)
        yield from pick("Target", theirs)
        yield from ui.key("M")
    assert sorted(rows()) == sorted(wanted)

    yield from ui.move(ui.along(source(), foot[0]))
    yield from ui.key("X")
    assert set(wanted) - set(rows()) == {foot}
    yield from ui.key("Z", ctrl=True)
    assert sorted(rows()) == sorted(wanted)

    yield from ui.key("ESC")
    assert picking() is None and user_state() == before
    with ui.in_viewport():
        bpy.ops.object.mode_set(mode="OBJECT")


def highlights():
    from motion2motion.core.viewport.colours import colour_of

    def on_both_bones():
        return [
            shows(colour_of(0), ui.along(rig, bone)) for rig, bone in zip((source(), target()), rows()[0], strict=True)
        ]

    target().m2m.active_pair = 0
    yield from ui.shot("6-paired")
    assert on_both_bones() == [True, True] and shows(colour_of(0))
    ui.window().scene.frame_set(25)
    yield from ui.settle()
    assert on_both_bones() == [True, True]
    ui.window().scene.m2m.show_pairs = False
    ui.viewport().tag_redraw()
    yield from ui.settle()
    assert on_both_bones() == [False, False]
    ui.window().scene.m2m.show_pairs = True


def awkward_rigs(wanted):
    """The source a hundred times as large, and standing on the target."""
    place, distance = source().matrix_basis.copy(), ui.region().data.view_distance
    source().location, source().scale = target().location, (100,) * 3
    yield from ui.press("m2m.pick_pairs")
    assert picking().beside is not None
    yield from pick("Source", "Head")
    yield from pick("Target", "Head")
    yield from ui.shot("7-side-by-side")
    assert rows()[-1] == ("Head", "Head")
    yield from ui.key("X")
    yield from ui.key("ESC")
    assert sorted(rows()) == sorted(wanted)
    source().matrix_basis = place
    assert ui.region().data.view_distance == distance


def playing_and_baking():
    scene = ui.window().scene
    scene.frame_set(scene.frame_start)
    scene.sync_mode = "NONE"  # every frame, however slowly the screen is drawn
    yield from ui.press("m2m.pick_pairs")
    yield from ui.press("preview")
    assert target().m2m.preview and picking()
    standing = pose()
    yield from ui.move((300, 600))
    yield from ui.key("SPACE")
    yield from ui.until(lambda: scene.frame_current > 30)
    yield from ui.move(drawn_at("Target", "Back"))
    highlighted = picking().hovered
    yield from ui.key("LEFTMOUSE")
    assert highlighted and picking().first == highlighted
    yield from ui.key("ESC")
    assert picking() is None and ui.window().screen.is_animation_playing
    yield from ui.key("SPACE")
    previewed, frame = pose(), scene.frame_current
    assert np.linalg.norm(previewed - standing, axis=1).mean() > 0.2
    yield from ui.shot("8-preview")

    actions = set(bpy.data.actions.keys())
    yield from ui.press("m2m.bake", across=0.7)
    yield from ui.until(lambda: set(bpy.data.actions.keys()) > actions and not ui.window().modal_operators)
    yield from ui.shot("9-baked")
    assert {target().animation_data.action.name} == set(bpy.data.actions.keys()) - actions
    assert not target().m2m.preview and scene.frame_current == frame
    np.testing.assert_allclose(pose(), previewed, atol=0.01)

    yield from ui.move((300, 600))
    yield from ui.key("Z", ctrl=True)
    assert set(bpy.data.actions.keys()) == actions and len(rows()) == 6
    assert target().m2m.preview and not target().m2m.held_action


def picking_with_the_preview_on(wanted):
    """As the tutorial does it. The target moves as soon as it has a pair, and an undo must not stop that."""
    with ui.in_viewport():
        bpy.ops.m2m.clear_pairs()
    ui.window().scene.frame_set(35)
    yield from ui.press("m2m.pick_pairs")
    standing = pose()
    yield from pick("Source", wanted[0][0])
    yield from pick("Target", wanted[0][1], shift=True)
    yield from ui.until(lambda: np.abs(pose() - standing).max() > 0.2, turns=100)
    one_leg = pose()
    yield from ui.key("M")
    yield from ui.until(lambda: np.abs(pose() - one_leg).max() > 0.01, turns=100)
    assert set(wanted) <= set(rows())
    yield from ui.key("Z", ctrl=True)
    yield from ui.until(lambda: np.abs(pose() - one_leg).max() < 1e-3, turns=100)
    yield from ui.key("ESC")


def every_panel():
    """Draw what is closed by default, too."""
    for name in dir(bpy.types):
        if name.startswith(("M2M_PT_", "M2M_MT_")):
            with ui.in_viewport():
                (bpy.ops.wm.call_panel if "_PT_" in name else bpy.ops.wm.call_menu)(name=name)
            yield from ui.settle()
            yield from ui.key("ESC")


def first_transfer():
    yield from ui.open_sidebar()
    yield from ui.shot("1-empty")
    yield from ui.press("m2m.load_demo")
    ui.viewport().spaces.active.overlay.show_floor = False  # slow to draw without a graphics card
    wanted = rows()
    target().m2m.preview = False
    with ui.in_viewport():
        bpy.ops.m2m.clear_pairs()
    yield from ui.shot("2-no-pairs")
    yield from clicking_pairs(wanted)
    yield from highlights()
    yield from awkward_rigs(wanted)
    yield from playing_and_baking()
    yield from picking_with_the_preview_on(wanted)
    yield from every_panel()


ui.run(first_transfer)
