"""Whatever is done in the middle of a preview, nothing crashes and nothing of the user's is lost."""

import bpy
import numpy as np
import pytest
import rigs

import motion2motion
from motion2motion.scene import preview
from motion2motion.scene.animation import actions, stand_in
from motion2motion.scene.preview.manager import previews
from motion2motion.scene.transfer import transfer

pytestmark = pytest.mark.every_blender
FRAMES = [5, 18, 30]


def beast():
    return bpy.data.objects["Beast"]


@pytest.fixture
def own(scene):
    """The user's data and the target's own motion, before the preview is turned on."""
    _, target = rigs.person_and_beast(cycles=1.5)
    target.animation_data.nla_tracks.new().strips.new("Old", 1, rigs.walk(target, "Old", play=False))
    return rigs.play(target, FRAMES), rigs.user_data()


@pytest.fixture
def shown(own):
    """The previewed motion. The preview is on."""
    beast().m2m.preview = True
    poses = rigs.play(beast(), FRAMES)
    assert np.abs(poses - own[0]).max() > 0.5
    return poses


def assert_plays(target, poses):
    rigs.assert_same_poses(rigs.play(target, FRAMES), poses)


def assert_given_back(own):
    assert not beast().m2m.preview and not previews.sessions
    assert_plays(beast(), own[0])
    assert rigs.user_data() == own[1]


def enter_tweak_mode(rig):
    tracks = rig.animation_data.nla_tracks
    tracks.active, tracks[0].strips[0].select = tracks[0], True
    rig.animation_data.use_tweak_mode = True
    assert rig.animation_data.use_tweak_mode


def test_undo_and_redo(own):
    bpy.ops.ed.undo_push(message="Set up")
    beast().m2m.preview = True
    shown = rigs.play(beast(), FRAMES)
    bpy.ops.ed.undo_push(message="Preview")
    beast().m2m.stride_scale = 2
    longer = rigs.play(beast(), FRAMES)
    bpy.ops.ed.undo_push(message="Stride")
    bpy.ops.ed.undo()
    rigs.assert_same_poses(rigs.pose(beast()), shown[-1])
    bpy.ops.ed.undo()
    assert_given_back(own)
    bpy.ops.ed.redo()
    assert_plays(beast(), shown)
    bpy.ops.ed.redo()
    assert_plays(beast(), longer)
    beast().m2m.preview = False
    assert_given_back(own)


def test_an_undo_step_from_the_middle_of_long_work_brings_back_no_helper(own, scene):
    with stand_in.stand_in(beast(), scene):
        bpy.ops.ed.undo_push(message="Let go of a slider")
    bpy.ops.ed.undo_push(message="Later")
    bpy.ops.ed.undo()
    assert_given_back(own)


def test_saving_keeps_the_preview_and_leaves_it_out_of_the_file(own, shown, tmp_path):
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    assert beast().m2m.preview
    rigs.assert_same_poses(rigs.pose(beast()), shown[-1])
    motion2motion.unregister()
    try:
        bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot.blend"))
        assert_plays(beast(), own[0])
        assert rigs.user_data() == own[1]
    finally:
        motion2motion.register()
    assert_given_back(own)


def test_a_save_that_fails_keeps_the_preview(shown, tmp_path):
    with pytest.raises(RuntimeError):
        bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "no such folder" / "shot.blend"))
    assert beast().m2m.preview
    assert_plays(beast(), shown)


def test_a_file_written_without_warning_is_mended_on_opening(own, shown, tmp_path):
    """As an autosave is, or a crash's recovery file."""
    handlers = list(bpy.app.handlers.save_pre)
    bpy.app.handlers.save_pre.clear()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "autosave.blend"))
    bpy.app.handlers.save_pre.extend(handlers)
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "autosave.blend"))
    assert_given_back(own)


def test_opening_another_file(shown):
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    assert not previews.sessions
    namesake = rigs.quadruped()
    rigs.assert_same_poses(rigs.play(namesake, FRAMES), rigs.pose(namesake)[None])


@pytest.mark.parametrize("name", ["Beast", "Person"])
def test_edit_mode(own, shown, name):
    rigs.set_mode(bpy.data.objects[name], "EDIT")
    bpy.context.scene.frame_set(3)
    beast().m2m.follow = beast().m2m.follow
    bpy.context.view_layer.update()
    rigs.set_mode(bpy.data.objects[name], "OBJECT")
    assert_plays(beast(), shown)
    bpy.context.view_layer.objects.active = beast()
    beast().m2m.preview = False
    assert_given_back(own)


def test_entering_tweak_mode_ends_the_preview(own, shown):
    enter_tweak_mode(beast())
    bpy.context.scene.frame_set(3)
    assert beast().animation_data.use_tweak_mode and beast().animation_data.action.name == "Old"
    beast().animation_data.use_tweak_mode = False
    assert_given_back(own)


def test_a_preview_started_in_tweak_mode_returns_to_it(own, shown):
    beast().m2m.preview = False
    enter_tweak_mode(beast())
    beast().m2m.preview = True
    assert_plays(beast(), shown)
    beast().m2m.preview = False
    assert beast().animation_data.use_tweak_mode
    beast().animation_data.use_tweak_mode = False
    assert_given_back(own)


def test_keying_the_targets_object_loses_no_action(own, shown):
    beast().m2m.examples[0].action = bpy.data.actions["Old"]
    beast().keyframe_insert("location")
    bpy.context.scene.frame_set(3)
    beast().m2m.preview = False
    assert {curve.data_path for curve in actions.curves_of(beast().animation_data.action)} == {"location"}
    assert bpy.data.actions["Trot"].users > 0


def test_an_exporter_that_borrows_the_target_leaves_the_preview_running(own, shown):
    actions.assign(beast(), bpy.data.actions["Old"])
    assert_plays(beast(), own[0])
    beast().animation_data.action = None
    assert_plays(beast(), shown)
    beast().m2m.preview = False
    assert_given_back(own)


def test_rendering_an_animation(own, shown, scene, tmp_path):
    scene.camera = bpy.data.objects.new("Camera", bpy.data.cameras.new("Camera"))
    marker = bpy.data.objects.new("Marker", bpy.data.meshes.new("Marker"))
    marker.modifiers.new("Skin", "ARMATURE").object = beast()
    for item in (scene.camera, marker):
        scene.collection.objects.link(item)
    scene.render.engine, scene.cycles.samples, scene.cycles.use_denoising = "CYCLES", 1, False
    scene.render.resolution_x = scene.render.resolution_y = 4
    scene.render.filepath = str(tmp_path / "frame")
    scene.frame_start, scene.frame_end, scene.frame_step = 5, 18, 13
    rendered = {}

    def note(scene, depsgraph):
        if depsgraph.mode == "RENDER":
            rig = beast().evaluated_get(depsgraph)
            rendered[scene.frame_current] = [rig.matrix_world @ rig.pose.bones[b.name].matrix for b in rig.data.bones]

    assert scene.render.use_lock_interface
    bpy.app.handlers.frame_change_post.append(note)
    bpy.ops.render.render(animation=True)
    bpy.app.handlers.frame_change_post.remove(note)
    rigs.assert_same_poses(np.array([rendered[5], rendered[18]]), shown[:2])
    assert_plays(beast(), shown)


def test_a_duplicate_gets_the_targets_own_action(own, shown):
    beast().select_set(True)
    bpy.ops.object.duplicate()
    twin = bpy.data.objects["Beast.001"]
    assert_plays(beast(), shown)
    assert_plays(twin, own[0])
    assert not twin.m2m.preview and twin.animation_data.use_nla


def test_renaming(own, shown):
    target = beast()
    target.name, target.m2m.source.name, bpy.data.actions["Trot"].name = "Wolf", "Actor", "Lope"
    rigs.quadruped("Beast")
    assert_plays(target, shown)
    for before, after in (("tail.2", 'tail "two"'), ("thigh.L", "haunch.L")):
        target.data.bones[before].name = after
        bpy.context.view_layer.update()
    assert '"thigh.L"' in preview.note(target)
    target.m2m.pairs[0].target_bone = "haunch.L"
    assert_plays(target, shown)
    target.m2m.preview = False
    assert target.animation_data.action.name == "Lope"
    assert_plays(target, own[0])


@pytest.mark.parametrize("by_hand", [True, False])
@pytest.mark.parametrize("name", ["Beast", "Person"])
def test_deleting_a_rig(own, shown, name, by_hand):
    if by_hand:
        bpy.data.objects[name].select_set(True)
        bpy.ops.object.delete()
    else:
        bpy.data.objects.remove(bpy.data.objects[name])
    bpy.context.view_layer.update()
    bpy.context.scene.frame_set(3)
    if name == "Beast":
        assert not previews.sessions
    else:
        beast().m2m.preview = False
        assert_plays(beast(), own[0])
    assert rigs.user_data()["actions"] == own[1]["actions"]
    assert not bpy.context.scene.render.use_lock_interface


def test_deleting_and_adding_bones(own, shown):
    kept = beast().data.bones.keys()[:-1]
    rigs.set_mode(beast(), "EDIT")
    beast().data.edit_bones.remove(beast().data.edit_bones["tail.3"])
    rigs.add_bones(beast(), [("sting", "tail.2", (0, 0.72, 0.64), (0, 0.8, 0.7))])
    assert rigs.degrees_apart(rigs.play(beast(), FRAMES, kept), shown[:, :-1]).max() < 10
    assert beast().animation_data.action is None
    beast().m2m.preview = False
    rigs.assert_same_poses(rigs.play(beast(), FRAMES, kept), own[0][:, :-1])
    assert rigs.user_data()["actions"] == own[1]["actions"]


@pytest.mark.parametrize("name", ["Trot", "Stroll"])
def test_deleting_an_action(own, shown, name):
    bpy.data.actions.remove(bpy.data.actions[name])
    rigs.play(beast(), FRAMES)
    beast().m2m.preview = False
    assert_plays(beast(), own[0])  # where Trot is gone, the NLA strip under it has the same keys
    assert set(bpy.data.actions.keys()) == set(own[1]["actions"]) - {name}


def test_two_targets_at_once(own, shown):
    other = rigs.biped("Giant", size=2)
    rigs.set_up(other, beast().m2m.source, preview=True)
    both = rigs.play(other, FRAMES)
    assert_plays(beast(), shown)
    rigs.bake(other)
    assert_plays(other, both)
    assert_plays(beast(), shown)
    assert beast().m2m.preview and not other.m2m.preview


def our_handlers():
    lists = [found for name in dir(bpy.app.handlers) if isinstance(found := getattr(bpy.app.handlers, name), list)]
    return [handler for handlers in lists for handler in handlers if handler.__module__.startswith("motion2motion")]


def test_disabling_the_add_on(own, shown):
    assert our_handlers()
    motion2motion.unregister()
    try:
        assert not our_handlers()
        assert_plays(beast(), own[0])
    finally:
        motion2motion.register()
    assert_given_back(own)


def test_an_error_in_the_handler_stops_the_preview_and_is_shown_once(own, shown, monkeypatch, capfd):
    monkeypatch.setattr(transfer.Transfer, "show", lambda *_: 1 / 0)
    assert_plays(beast(), own[0])
    assert_given_back(own)
    assert capfd.readouterr().err.count("ZeroDivisionError") == 1
    assert previews.alerts == [preview.note(beast())] == ["The preview stopped: division by zero"]
