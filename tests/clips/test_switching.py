"""Each clip has a set-up of its own, and inherits the rest from the character."""

import bpy
import numpy as np
import pytest
import rigs
from clip_lists import choose, click, distance_to, names, pin, played, reopened, stale

from motion2motion.scene.animation.actions import assign
from motion2motion.scene.clips import editing
from motion2motion.scene.setup import directing
from motion2motion.scene.transfer import corrections

BOWL = (2, -0.6, 0.5)
FRAMES = range(1, 25, 4)


def direct(target):
    pin(target, "head", BOWL, 10, 12)
    directing.add_row(target, "range", (2, 8), follow=0.2)
    directing.move_contact(target, "foot.L", None, (20, 23))
    corrections.set_key(target, 'pose.bones["tail.1"].scale', 0, 1, 1.5)


def test_another_action_is_another_clip_and_the_first_comes_back_whole(target, tmp_path):
    direct(target)
    walk = rigs.bake()
    before, keys = rigs.play(target, FRAMES), rigs.keys_of(walk)
    setup = choose(target, "March")
    assert not (setup.pins or setup.ranges or setup.contacts or setup.corrections) and len(setup.pairs) == 6
    setup.mirror, setup.pairs[0].weight = True, 0.5
    bpy.ops.m2m.bake(update=True)
    assert rigs.keys_of(walk) == keys and target.animation_data.action != walk

    target = reopened(tmp_path / "set.blend")
    setup = choose(target, "Stroll")
    assert names(target) == ["Stroll", "March"] and setup.active_clip == 0 and not stale(target)
    assert (setup.mirror, setup.pairs[0].weight, setup.ranges[0].use_follow) == (False, 1, True)
    bpy.ops.m2m.bake(update=True)
    rigs.assert_same_poses(rigs.play(target, FRAMES), before)
    assert click(target, "March").mirror and setup.pairs[0].weight == 0.5


def test_a_click_plays_both_rigs_over_the_clips_frames(target, scene):
    choose(target, "Attack")
    bpy.ops.m2m.bake_all()
    wanted = played(target, "Stroll", FRAMES)
    for name, last in (("Attack", 41), ("Stroll", 37)):
        click(target, name)
        assert (scene.use_preview_range, scene.frame_preview_start, scene.frame_preview_end) == (True, 1, last)
        assert target.m2m.source.animation_data.action.name == name
    rigs.assert_same_poses(rigs.play(target, FRAMES), wanted)
    target.m2m.preview, target.m2m.speed = True, 2
    assert scene.frame_preview_end == 19


def test_a_clip_with_no_result_is_previewed_and_keys_go_to_the_open_clip(target, scene):
    choose(target, "March")
    assert click(target, "Stroll").preview
    scene.frame_set(5)
    target.pose.bones["head"].location.z += 0.2
    target.pose.bones["head"].keyframe_insert("location")
    assert click(target, "March").corrections is None
    shown = {name: (click(target, name), rigs.play(target, FRAMES))[1] for name in names(target)}
    assert target.m2m.preview and click(target, "Stroll").corrections
    bpy.ops.m2m.bake_all()
    for name, poses in shown.items():
        rigs.assert_same_poses(played(target, name, FRAMES), poses)


@pytest.mark.every_blender
def test_a_new_clip_starts_from_the_defaults_and_follows_them_where_it_has_no_value_of_its_own(target):
    target.m2m.follow = 0.5
    setup = choose(target, "March")
    setup.stride_scale, setup.mirror = 1.25, True
    assert editing.overridden(target) == ["mirror", "stride_scale"]
    choose(target, "Attack")
    assert (setup.follow, setup.stride_scale, setup.mirror) == (0.5, 1, False) and not editing.overridden(target)
    bpy.ops.m2m.bake_all()

    setup.stride_scale = 0.75
    bpy.ops.m2m.make_default(field="stride_scale")
    assert stale(target) == ["Stroll", "Attack"]
    assert [click(target, name).stride_scale for name in names(target)] == [0.75, 1.25, 0.75]
    click(target, "March")
    bpy.ops.m2m.use_default(field="stride_scale")
    assert (setup.stride_scale, setup.mirror, editing.overridden(target)) == (0.75, True, ["mirror"])


def test_another_source_leaves_the_clip_as_it_is(target):
    direct(target)
    rigs.bake()
    other = rigs.biped("Other")
    rigs.attack(other, "Wave")
    first, target.m2m.source = target.m2m.source, other
    target.m2m.source_action = None
    assert not target.m2m.pins
    bpy.ops.m2m.bake(update=True)
    assert names(target) == ["Stroll", "Wave"] and not stale(target)
    assert click(target, "Stroll").source == first and len(target.m2m.pins) == 1


@pytest.mark.every_blender
def test_a_clip_whose_action_was_deleted_says_so_and_keeps_its_result(target):
    choose(target, "March")
    bpy.ops.m2m.bake_all()
    keys = rigs.keys_of(result := target.m2m.clips["March"].action)
    bpy.data.actions.remove(bpy.data.actions["March"])
    with pytest.raises(RuntimeError, match='"March" was deleted'):
        bpy.ops.m2m.bake(update=True)
    bpy.ops.m2m.bake_all()
    assert "was deleted" in target.m2m.clips["March"].error and rigs.keys_of(result) == keys


def test_a_script_may_add_pins_before_it_chooses_an_action():
    source, target = rigs.person_and_beast(cycles=1)
    pin(target, "head", BOWL, 10, 12)
    target.m2m.source_action = rigs.walk(source, "March", play=False)
    rigs.bake()
    assert distance_to(target, "March", 11, "head", BOWL) < 0.01


def test_a_scripts_settings_last_from_one_action_to_the_next(target):
    for action, follow in (("Stroll", 0.25), ("March", 0.5), ("Attack", None)):
        target.m2m.follow = follow or target.m2m.follow
        assert choose(target, action).follow == (follow or 0.5)
        rigs.bake()


@pytest.mark.every_blender
def test_a_script_that_changes_what_the_source_plays_gets_a_clip_for_each():
    source, target = rigs.person_and_beast(cycles=1)
    first = rigs.bake()
    assign(source, rigs.attack(source, play=False))
    assert [row.action for row in target.m2m.clips] == [first] and rigs.bake() != first
    assert names(target) == ["Stroll", "Attack"] and not stale(target)
    assert click(target, "Stroll").source_action.name == "Stroll"


def test_names_stay_apart_and_stay_text(target):
    choose(target, "March")
    target.m2m.clips[1].name = "Stroll"
    target.m2m.clips[0].name = '{clip} "%s" é'
    bpy.ops.m2m.bake_all()
    assert [row.action.name for row in target.m2m.clips] == ['Beast_{clip} "%s" é', "Beast_Stroll.001"]


def test_removing_the_open_clip_opens_the_next_and_keeps_what_is_the_animators(target):
    direct(target)
    fixes, by_hand = target.m2m.corrections, rigs.bake()
    choose(target, "March")
    bpy.ops.m2m.bake_all()
    click(target, "Stroll")
    bpy.ops.m2m.remove_clips()
    assert names(target) == ["March"] and target.m2m.source_action.name == "March" and not target.m2m.pins
    bpy.ops.m2m.remove_clips()
    assert "Beast_March" not in bpy.data.actions and by_hand.use_fake_user and fixes.use_fake_user
    assert len(target.m2m.pairs) == 6 and "Marker" in bpy.data.objects


def test_a_source_that_stands_in_the_target_is_moved_clear_and_the_result_stays(target):
    source, target.location.x = target.m2m.source, 0
    rigs.bake()
    before = rigs.play(target, FRAMES)
    bpy.ops.m2m.quick_start()
    target_x, source_x = (rigs.places(rigs.play(rig, [1]))[0, :, 0] for rig in (target, source))
    assert source_x.max() < target_x.min()
    assert np.allclose(rigs.play(target, FRAMES), before, atol=2e-3)


@pytest.mark.every_blender
def test_a_script_may_choose_the_action_before_its_source(target):
    rigs.bake()
    other = rigs.biped("Other")
    for bone in other.data.bones:
        bone.name = f"Other:{bone.name}"
    wave = rigs.clip(other, "Wave", range(1, 10), lambda frame: {"Other:upper_arm.L": (frame / 10, 0, 0)}, play=False)
    target.m2m.source_action, target.m2m.source = wave, other
    bpy.ops.m2m.bake_all()
    assert names(target) == ["Stroll", "Wave"] and not stale(target)


@pytest.mark.every_blender
def test_speed_does_not_change_whether_a_clip_loops(target):
    bpy.data.actions["Attack"].name = "Take 3"
    for choose(target, "Take 3").speed in (1, 0.1):
        bpy.ops.m2m.bake_all()
        assert not target.m2m.clips["Take 3"].loops
