"""The Bake button: one new action, one undo step, and one sentence for whatever it cannot use."""

from types import SimpleNamespace

import bpy
import numpy as np
import pytest
import rigs

from motion2motion.core.rig.armature import MAX_BONES, MAX_FRAMES
from motion2motion.operators.bake import M2M_OT_bake
from motion2motion.scene import preview
from motion2motion.scene.animation import actions, bake_record
from motion2motion.scene.animation.key_data import key_points
from motion2motion.scene.transfer import pose_writer


def test_a_bake_is_a_new_action_that_plays_and_ends_the_preview():
    _, target = rigs.person_and_beast()
    target.animation_data.action = older = rigs.walk(target, "Older")
    keys = rigs.keys_of(older)
    target.m2m.preview = True
    shown = rigs.play(target, range(1, 50))
    assert bpy.ops.m2m.bake() == {"FINISHED"}
    baked = target.animation_data.action
    assert not target.m2m.preview and bake_record.is_bake(baked) and baked.m2m_review.verdict != "NONE"
    rigs.assert_same_poses(rigs.play(target, range(1, 50)), shown)
    assert older.users > 0 and rigs.keys_of(older) == keys
    assert rigs.bake().m2m_review.verdict == "NONE" and baked.users > 0


def test_a_bake_plays_over_nla_and_from_tweak_mode():
    _, target = rigs.person_and_beast(preview=True)
    shown = rigs.play(target, [5, 30])
    target.m2m.preview = False
    data = target.animation_data
    data.nla_tracks.active = track = data.nla_tracks.new()
    track.strips.new("Old", 1, rigs.walk(target, "Old", play=False)).select = True
    data.action_influence, data.action_blend_type, data.use_tweak_mode = 0.5, "COMBINE", True
    rigs.bake()
    rigs.assert_same_poses(rigs.play(target, [5, 30]), shown)
    assert track.strips[0].action.name == "Old"


def test_a_bake_is_one_undo_step():
    _, target = rigs.person_and_beast()
    before = rigs.user_data()
    bpy.ops.ed.undo_push(message="Set up")
    bpy.ops.m2m.bake("EXEC_DEFAULT", True)
    assert rigs.user_data() != before
    bpy.ops.ed.undo()
    assert rigs.user_data() == before


@pytest.mark.parametrize("previewing", [False, True])
def test_stopping_at_any_point_leaves_nothing_behind(scene, previewing):
    """Esc closes the operator's steps."""
    source, target = rigs.person_and_beast(cycles=1.5)
    for rig in (source, target):
        rig.pose.bones["head"].constraints.new("LIMIT_ROTATION")
    rigs.set_mode(target, "POSE")
    scene.frame_set(7)
    target.m2m.preview = previewing
    before, reached = rigs.user_data(), 0
    for share in (0, 0.05, 0.15, 0.3, 0.5, 0.62, 0.69, 0.71, 0.85):
        steps = M2M_OT_bake.steps(SimpleNamespace(update=False), bpy.context)
        progress = [next(steps)]
        while progress[-1] < share:
            progress.append(next(steps))
        steps.close()
        assert progress == sorted(progress) and reached <= progress[-1] <= 1
        reached = progress[-1]
        assert rigs.user_data() == before and target.m2m.preview == previewing


def test_an_error_half_way_leaves_nothing_behind(monkeypatch):
    rigs.person_and_beast()
    before, original = rigs.user_data(), actions.fill_steps

    def failing(*arguments):
        yield next(original(*arguments))
        raise MemoryError

    monkeypatch.setattr(pose_writer, "fill_steps", failing)
    with pytest.raises(RuntimeError, match="not enough memory"):
        bpy.ops.m2m.bake()
    assert rigs.user_data() == before


def spoil(action, value=np.nan):
    curve = next(curve for curve in actions.curves_of(action) if "shin.L" in curve.data_path)
    points = key_points(curve)
    points[5, 1] = value
    curve.keyframe_points.foreach_set("co", points.ravel())


def lengthen(action):
    actions.curves_of(action)[0].keyframe_points.insert(MAX_FRAMES + 50, 0)


def delete_shin(rig):
    rigs.set_mode(rig, "EDIT")
    rig.data.edit_bones.remove(rig.data.edit_bones["shin.L"])
    rigs.set_mode(rig, "OBJECT")


def crowd(rig):
    rigs.add_bones(rig, [(f"hair {n}", None, (0, 0, 1), (0, 0.1, 1)) for n in range(MAX_BONES)])


def one_frame(rig):
    return rigs.clip(rig, "Statue", [1], lambda frame: rigs.walk_pose(rig, frame), play=False)


def an_empty():
    bpy.context.scene.collection.objects.link(empty := bpy.data.objects.new("Lamp", None))
    return empty


BAD_INPUT = {  # what is done to the set-up, and what the sentence must say
    "no source": (lambda s: setattr(s, "source", None), "source"),
    "source is target": (lambda s: setattr(s, "source", s.id_data), "same|source"),
    "source is no armature": (lambda s: setattr(s, "source", an_empty()), "armature"),
    "source has no animation": (lambda s: s.source.animation_data_clear(), '"Person"'),
    "no pairs": (lambda s: s.pairs.clear(), "[Pp]air"),
    "unknown source bone": (lambda s: setattr(s.pairs[1], "source_bone", "wing"), '"wing"'),
    "unknown target bone": (lambda s: setattr(s.pairs[1], "target_bone", "wing"), '"wing"'),
    "unknown foot": (lambda s: setattr(s.feet.add(), "bone", "hoof"), '"hoof"'),
    "renamed bone": (lambda s: setattr(s.source.data.bones["shin.L"], "name", "calf"), '"shin.L"'),
    "deleted bone": (lambda s: delete_shin(s.id_data), '"shin.L"'),
    "empty source action": (lambda s: setattr(s, "source_action", bpy.data.actions.new("Void")), '"Void"'),
    "empty example": (lambda s: setattr(s.examples[0], "action", bpy.data.actions.new("Void")), '"Void"'),
    "one-frame source": (lambda s: setattr(s, "source_action", one_frame(s.source)), '"Statue"'),
    "NaN in the source": (lambda s: spoil(bpy.data.actions["Stroll"]), '"Stroll".*"shin.L"'),
    "infinity in an example": (lambda s: spoil(bpy.data.actions["Trot"], np.inf), '"Trot".*"shin.L"'),
    "source of no size": (lambda s: setattr(s.source, "scale", (0, 0, 0)), '"Person".*zero'),
    "flat target": (lambda s: setattr(s.id_data, "scale", (1, 0, 1)), '"Beast".*zero'),
    "source too long": (lambda s: lengthen(bpy.data.actions["Stroll"]), '"Stroll".*limit'),
    "example too long": (lambda s: lengthen(bpy.data.actions["Trot"]), '"Trot".*limit'),
    "source slowed past the limit": (lambda s: setattr(s, "source_fps", 0.001), "limit"),
    "too many bones": (lambda s: crowd(s.source), '"Person".*limit'),
}


@pytest.mark.parametrize("case", BAD_INPUT)
def test_bad_input_gets_one_sentence_and_changes_nothing(case, capfd):
    _, target = rigs.person_and_beast(cycles=1)
    change, words = BAD_INPUT[case]
    change(target.m2m)
    before = rigs.user_data()
    with pytest.raises(RuntimeError, match=words) as refusal:
        bpy.ops.m2m.bake()
    sentence = str(refusal.value).strip().removeprefix("Error: ")
    assert "\n" not in sentence and sentence.endswith(".")
    target.m2m.preview = True
    assert not target.m2m.preview and preview.note(target) == sentence
    np.testing.assert_equal(rigs.user_data(), before)
    assert "Traceback" not in capfd.readouterr().err


@pytest.mark.every_blender
def test_no_target():
    with pytest.raises(RuntimeError, match="Choose a target"):
        bpy.ops.m2m.bake()


@pytest.mark.parametrize("kept", [None, 0.6], ids=["missing", "truncated"])
@pytest.mark.parametrize("sample", ["cmu/02_01.bvh", "khronos_fox/Fox.glb", "cmu/91_48.fbx"])
def test_a_bad_file_gets_one_sentence_and_changes_nothing(shared, tmp_path, sample, kept):
    source, target = rigs.person_and_beast(cycles=1)
    whole = shared / "data" / sample
    if kept:
        (tmp_path / whole.name).write_bytes(whole.read_bytes()[: int(kept * whole.stat().st_size)])
    before = rigs.user_data()
    with pytest.raises(RuntimeError, match=whole.name) as refusal:
        bpy.ops.m2m.import_source(filepath=str(tmp_path / whole.name))
    assert "\n" not in str(refusal.value).strip()
    assert rigs.user_data() == before and target.m2m.source == source


def test_the_limits_are_above_real_use():
    assert MAX_FRAMES >= 100_000 and MAX_BONES >= 2_000


def shrunk(bone, frames):
    return lambda frame: {(actions.bone_path(bone, "scale"), axis): float(frame not in frames) for axis in range(3)}


def tiny_bones(source, target):
    for rig in (source, target):
        ankle = rig.data.bones["foot.L"].head_local.copy()
        rigs.add_bones(rig, [("speck", "foot.L", ankle, (ankle.x, ankle.y + 1e-5, ankle.z))])
    rigs.set_up(target, source, pairs=["speck"])


def knee_on_the_hip(source, target):
    rigs.set_mode(target, "EDIT")
    target.data.edit_bones["shin.L"].head = target.data.edit_bones["thigh.L"].head
    rigs.set_mode(target, "OBJECT")


def short_example(source, target):
    target.m2m.examples[0].action = rigs.walk(target, "Stub", cycles=2 / rigs.CYCLE)


ODD_INPUT = {
    "bones of almost no length": tiny_bones,
    "two joints in one place": knee_on_the_hip,
    "source bone scaled to nothing": lambda s, t: rigs.walk(
        s, "Gone", travel=True, extra=shrunk("shin.L", range(5, 9))
    ),
    "example bone scaled to nothing": lambda s, t: setattr(
        t.m2m.examples[0], "action", rigs.walk(t, "Gone", extra=shrunk("thigh.L", range(5, 9)))
    ),
    "a quaternion of zeros": lambda s, t: setattr(s.pose.bones["chest"], "rotation_quaternion", (0, 0, 0, 0)),
    "example shorter than a patch": short_example,
    "source shorter than a patch": lambda s, t: rigs.walk(s, "Stub", cycles=1 / rigs.CYCLE, travel=True),
    "source that stands still": lambda s, t: rigs.clip(s, "Still", [1, 30], lambda frame: rigs.walk_pose(s, 1)),
    "mirrored target": lambda s, t: setattr(t, "scale", (-1, 1, 1)),
}


@pytest.mark.parametrize("method", ["FULL", "PAPER"])
@pytest.mark.parametrize("case", ODD_INPUT)
def test_odd_input_works_and_keys_only_numbers(case, method):
    source, target = rigs.person_and_beast(cycles=1, method=method)
    ODD_INPUT[case](source, target)
    baked = rigs.bake()
    assert all(np.isfinite(key_points(curve)).all() for curve in actions.curves_of(baked))
    places = rigs.places(rigs.play(target, range(1, 26, 3)))
    assert np.linalg.norm(places - np.array(target.location), axis=-1).max() < 3
