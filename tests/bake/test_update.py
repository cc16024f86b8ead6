"""Update Bake."""

import bpy
import pytest
import rigs

from motion2motion.scene.animation import actions

pytestmark = pytest.mark.every_blender
FRAMES = range(1, 50, 6)


@pytest.mark.parametrize("reduce", [False, True])
def test_it_rewrites_the_same_action_with_what_a_new_bake_gives(reduce):
    _, target = rigs.person_and_beast()
    target.m2m.delivery.reduce_keys = reduce
    first = rigs.bake()
    first.name = "Final"
    before, names = rigs.play(target, FRAMES), bpy.data.actions.keys()
    target.m2m.preview, target.m2m.stride_scale, target.m2m.delivery.review_after_bake = True, 1.5, True
    for _ in range(2):
        bpy.ops.m2m.bake(update=True)
    assert target.animation_data.action == first and bpy.data.actions.keys() == names
    assert first.m2m_review.verdict != "NONE"
    updated = rigs.play(target, [frame + 0.5 for frame in FRAMES])
    assert abs(updated - before).max() > 0.3
    rigs.bake()
    rigs.assert_same_poses(rigs.play(target, [frame + 0.5 for frame in FRAMES]), updated)


@pytest.mark.parametrize("part", ["co", "handle_left"])
def test_edited_keys_are_kept_unless_they_are_given_up(part):
    _, target = rigs.person_and_beast()
    target.m2m.delivery.reduce_keys = True
    action = rigs.bake()
    baked = rigs.play(target, FRAMES)
    curve = max(actions.curves_of(action), key=lambda curve: len(curve.keyframe_points))
    getattr(curve.keyframe_points[2], part).y += 0.3
    before = rigs.user_data()["actions"]
    with pytest.raises(RuntimeError, match="were edited"):
        bpy.ops.m2m.bake(update=True)
    assert rigs.user_data()["actions"] == before
    bpy.ops.m2m.bake(update=True, discard_edits=True)
    rigs.assert_same_poses(rigs.play(target, FRAMES), baked)


def test_a_strip_of_the_bake_plays_the_whole_update():
    source, target = rigs.person_and_beast(cycles=1)
    action = rigs.bake()
    target.animation_data.action = None
    target.animation_data.nla_tracks.new().strips.new("Shot", 1, action)
    rigs.walk(source, "Longer", cycles=2, travel=True)
    bpy.ops.m2m.bake(update=True)
    assert target.animation_data.action is None
    from_strip = rigs.play(target, FRAMES)
    rigs.bake()
    rigs.assert_same_poses(from_strip, rigs.play(target, FRAMES))


def test_with_no_bake_yet_it_makes_one_and_spares_the_targets_action():
    _, target = rigs.person_and_beast()
    keys = rigs.keys_of(bpy.data.actions["Trot"])
    bpy.ops.m2m.bake(update=True)
    assert target.animation_data.action.name == "Beast_Stroll" and rigs.keys_of(bpy.data.actions["Trot"]) == keys
