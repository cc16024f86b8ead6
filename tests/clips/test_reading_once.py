"""A job reads each rig once and keeps nothing afterwards, and an edit of the rig is noticed all the same."""

import bpy
import numpy as np
import pytest
import rigs
from clip_lists import choose, keys, names, reopened, stale

from motion2motion.scene.animation import anatomy, armatures, key_data, sampling
from motion2motion.scene.animation.actions import curves_of
from motion2motion.scene.preview.manager import previews
from motion2motion.scene.review.review import review_action
from motion2motion.scene.review.verdicts import findings_of, is_current


def calls_to(monkeypatch, module, name):
    calls, function = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *given, **named: calls.append(given) or function(*given, **named))
    return calls


def test_a_bake_and_its_review_read_every_curve_and_body_once(target, monkeypatch):
    target.m2m.source_action, target.m2m.delivery.review_after_bake = None, True
    anatomy.read_at_rest(target.m2m.source, "AUTO")  # as the sidebar has
    curves, bodies = calls_to(monkeypatch, key_data, "key_points"), calls_to(monkeypatch, anatomy, "read_anatomy")
    bpy.ops.m2m.bake()
    action = target.animation_data.action
    assert curves and len(curves) == len(set(curves)) and not any(curve.id_data == action for (curve,) in curves)
    assert len(bodies) == 2
    assert is_current(action)
    assert findings_of(action) == list(review_action(target, action, bpy.context.scene).findings)


def test_a_set_reads_its_rigs_and_examples_once_and_bakes_as_single_clips_do(target, monkeypatch):
    for name in ("March", "Attack"):
        choose(target, name)
    target.m2m.delivery.review_after_bake = True
    read, sampled = calls_to(monkeypatch, armatures, "_read_rig"), calls_to(monkeypatch, sampling, "take_steps")
    bpy.ops.m2m.bake_all()
    assert sorted(rig.name for rig, _ in read) == ["Beast", "Person"]
    assert [action.name for _, _, action, *_ in sampled].count("Trot") == 1
    together = keys(target)
    for name in names(target):
        choose(target, name)
        bpy.ops.m2m.bake(update=True)
    assert keys(target) == together


def test_keys_that_a_script_edits_between_two_bakes_are_read_again(target):
    before = rigs.keys_of(rigs.bake(target))
    curve = max(curves_of(bpy.data.actions["Stroll"]), key=lambda curve: np.ptp(key_data.key_points(curve)[:, 1]))
    curve.keyframe_points.foreach_set("co", (key_data.key_points(curve) * (1, 0.5)).ravel())
    assert rigs.keys_of(rigs.bake(target)) != before


def test_an_edit_of_constraints_or_weights_makes_every_clip_stale(target, tmp_path):
    skin, limit = rigs.add_skin(target), target.pose.bones["head"].constraints.new("LIMIT_ROTATION")
    target.animation_data_create().action = None
    for frame, limit.influence in ((1, 1.0), (9, 0.0)):
        limit.keyframe_insert("influence", frame=frame)
    edits = (lambda: setattr(limit, "use_limit_x", True), lambda: skin.vertex_groups["head"].add([0], 1, "REPLACE"))
    skin.vertex_groups[0].add([0], 0.5, "REPLACE")
    target.animation_data.action.use_fake_user = True
    for edit in edits:
        bpy.ops.m2m.bake_all()
        limit.name, skin.name = f"{limit.name}_", f"{skin.name}_"
        bpy.context.scene.frame_set(10 - bpy.context.scene.frame_current)
        assert not stale(target)
        edit()
        assert stale(target) == names(target)
    bpy.ops.m2m.bake_all()
    assert not stale(reopened(tmp_path / "set.blend"))


def test_a_row_that_was_saved_without_a_digest_of_its_rig_is_not_stale(target):
    bpy.ops.m2m.bake_all()
    row = target.m2m.clips[0]
    row.baked_from = row.baked_from.split()[0]
    assert not stale(target)


@pytest.mark.parametrize("in_window", [False, True])
def test_a_rig_that_is_edited_along_with_a_slider_is_previewed_as_it_bakes(target, in_window):
    target.m2m.preview = True
    bpy.context.view_layer.update()
    previews.sessions[target.session_uid].may_put_off = in_window
    target.m2m.follow = 0.9
    limit = target.m2m.source.pose.bones["thigh.L"].constraints.new("LIMIT_ROTATION")
    limit.use_limit_x, limit.owner_space = True, "LOCAL"
    bpy.context.view_layer.update()
    previewed = rigs.play(target, range(2, 12))
    rigs.bake(target)
    rigs.assert_same_poses(previewed, rigs.play(target, range(2, 12)))
