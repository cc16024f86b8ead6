"""Many clips with one set-up, and what a second run does to the first's results."""

import json
import shutil

import bpy
import pytest
import rigs

from motion2motion.scene.animation.actions import assign, curves_of
from motion2motion.scene.clips.batch import batch_steps
from motion2motion.scene.clips.finding import matches, unknown_patterns
from motion2motion.scene.files import export
from motion2motion.scene.review import verdicts
from motion2motion.scene.setup.pairs import pairs_of


@pytest.fixture
def target():
    """A quadruped whose source has a travelling walk, a walk on the spot, an unpaired gesture and a single pose."""
    source, target = rigs.person_and_beast()
    rigs.walk(source, "March", play=False)
    rigs.attack(source, play=False)
    rigs.clip(source, "Pose", [1], lambda frame: {"hand.L": (1, 0, 0)}, play=False)
    return target


@pytest.fixture
def folder(target, scene, tmp_path):
    """The source's walk as a BVH file, beside a file that is cut off and one that is no clip."""
    export(target.m2m.source, [bpy.data.actions["Stroll"]], tmp_path / "stroll.BVH", scene)
    (tmp_path / "broken.bvh").write_text((tmp_path / "stroll.BVH").read_text()[:700])
    (tmp_path / "._stroll.bvh").write_text("a Mac's hidden twin")
    (tmp_path / "notes.txt").write_text("no clip")
    target.m2m.delivery.batch_input, target.m2m.delivery.batch_folder = "FOLDER", str(tmp_path)
    return tmp_path


def run(target):
    assert bpy.ops.m2m.batch() == {"FINISHED"}
    return {clip.label: clip for clip in target.m2m.delivery.clips}


def poses_of(target, action):
    assign(target, action)
    return rigs.play(target, range(1, 40, 3))


def test_every_action_gets_a_named_result_and_a_verdict(target):
    clips = run(target)
    results = {clip.action.name: clip.action.m2m_review.verdict for clip in clips.values() if clip.action}
    assert results == {"Beast_Attack": "REVIEW", "Beast_March": "PASS", "Beast_Stroll": "PASS"}
    assert clips["Pose"].skipped and clips["Pose"].action is None
    assert all(clip.action.use_fake_user for clip in clips.values() if clip.action)
    assert target.animation_data.action.name == "Trot"


def test_a_result_is_what_bake_makes_of_the_whole_clip(target):
    baked = poses_of(target, rigs.bake())
    delivery = target.m2m.delivery
    delivery.use_range, delivery.frame_end = True, 10
    rigs.assert_same_poses(poses_of(target, run(target)["Stroll"].action), baked)
    assert delivery.use_range


def test_only_accepted_results_are_exported(target):
    attack = run(target)["Attack"].action
    accepted = [action.name for action in verdicts.bakes_of(target) if verdicts.held_back(action) is None]
    assert accepted == ["Beast_March", "Beast_Stroll"]
    attack.m2m_review.confirmed = True
    assert verdicts.held_back(attack) is None


def test_a_second_run_replaces_only_its_own_results(target):
    theirs = rigs.walk(target, "Beast_March", play=False)
    target.m2m.examples.add().action = theirs
    keys, clips = rigs.keys_of(theirs), run(target)
    assert clips["March"].action.name == "Beast_March.001"
    clips["Attack"].action.m2m_review.confirmed = True
    names, before = sorted(bpy.data.actions.keys()), poses_of(target, clips["Stroll"].action)

    assert run(target)["Attack"].action.m2m_review.confirmed
    target.m2m.stride_scale = 1.3
    clips = run(target)
    assert sorted(bpy.data.actions.keys()) == names
    assert (theirs.name, rigs.keys_of(theirs)) == ("Beast_March", keys)
    assert target.animation_data.action == clips["Stroll"].action
    assert rigs.places(rigs.play(target, [37]))[0, 1, 1] < rigs.places(before)[-1, 1, 1] - 0.1


def test_a_result_that_was_edited_is_kept(target):
    edited = run(target)["Stroll"].action
    curves_of(edited)[0].keyframe_points[0].co.y += 0.01
    keys = rigs.keys_of(edited)
    assert run(target)["Stroll"].action.name == "Beast_Stroll.001"
    assert (edited.name, rigs.keys_of(edited), edited.use_fake_user) == ("Beast_Stroll", keys, True)


def test_a_duplicate_of_the_target_leaves_its_results_alone(target, scene):
    first = run(target)["Stroll"].action
    keys, twin = rigs.keys_of(first), target.copy()
    scene.collection.objects.link(twin)
    scene.m2m.target, twin.name, twin.m2m.stride_scale = twin, "Twin", 1.3
    assert run(twin)["Stroll"].action.name == "Twin_Stroll"
    assert (first.name, rigs.keys_of(first)) == ("Beast_Stroll", keys)


def test_results_on_nla_tracks_play_and_are_not_doubled(target):
    target.m2m.delivery.keep, target.m2m.delivery.batch_filter = "NLA", "str*"
    run(target)
    expected = poses_of(target, run(target)["Stroll"].action)
    (track,) = target.animation_data.nla_tracks
    assert (track.name, track.mute) == ("Beast_Stroll", True)
    target.animation_data.action, track.mute = None, False
    rigs.assert_same_poses(rigs.play(target, range(1, 40, 3)), expected)


@pytest.mark.every_blender
def test_choosing_a_row_shows_its_result_beside_its_source(target):
    clips, delivery = run(target), target.m2m.delivery
    delivery.active_clip = list(clips).index("March")
    assert target.m2m.source.animation_data.action.name == "March"
    assert bpy.data.actions["Trot"].users and bpy.data.actions["Stroll"].users
    delivery.active_clip = list(clips).index("Stroll")
    assert target.animation_data.action == clips["Stroll"].action
    start, end = rigs.places(rigs.play(target, [1, 49], ["hips"]))[:, 0, 1]
    assert start - end > 0.5
    assert (bpy.context.scene.frame_preview_start, bpy.context.scene.frame_preview_end) == (1, 49)


@pytest.mark.every_blender
def test_deleting_results_spares_edited_ones(target):
    before = set(bpy.data.actions.keys())
    target.m2m.delivery.keep = "NLA"
    curves_of(run(target)["March"].action)[0].keyframe_points[0].co.y += 0.01
    bpy.ops.m2m.remove_clips(every=True)
    assert set(bpy.data.actions.keys()) - before == {"Beast_March"}
    assert [track.name for track in target.animation_data.nla_tracks] == ["Beast_March"]
    assert not target.m2m.delivery.clips


def test_a_bad_file_does_not_stop_the_rest_and_no_import_is_left(target, folder):
    before = rigs.user_data()
    clips = run(target)
    assert list(clips) == ["broken", "stroll"]
    assert "broken.bvh" in clips["broken"].error
    assert clips["stroll"].action.m2m_review.verdict == "PASS"
    after = rigs.user_data()
    del after["actions"]["Beast_stroll"]
    assert after == before


def test_pairs_carry_over_to_other_skeletons(target, folder, shared):
    shutil.copy(shared / "yardstick/clips/mannequin/walk.bvh", folder / "keyed.bvh")
    shutil.copy(shared / "data/cmu/02_01.bvh", folder / "captured.bvh")
    target.m2m.delivery.report_path = str(folder / "report.json")
    clips = run(target)
    assert "LeftUpLeg → thigh.L" in clips["captured"].mapping and not clips["stroll"].mapping
    report = {clip["clip"]: clip for clip in json.loads((folder / "report.json").read_text())["clips"]}
    assert {"source": "RightLeg", "target": "shin.R"} in report["captured"]["mapping"]
    assert [report[name]["pairs_carried"] for name in ("captured", "keyed", "stroll")] == [True, True, False]
    first, last = report["captured"]["frames"]
    assert (last - first) / report["captured"]["fps"] == pytest.approx(342 / 120, abs=0.05)
    for name in ("captured", "keyed"):
        assert not {"not_following", "direction", "timing"} & {f["check"] for f in report[name]["findings"]}


@pytest.mark.every_blender
def test_a_clip_gets_the_pairs_that_its_gesture_needs_and_a_walk_gets_none(target, tmp_path):
    delivery, own = target.m2m.delivery, pairs_of(target)
    walked = poses_of(target, run(target)["Stroll"].action)
    delivery.add_pairs, delivery.report_path = True, str(tmp_path / "report.json")
    clips = run(target)
    assert "hand.R → front_foot.R" in clips["Attack"].mapping and not clips["Stroll"].mapping
    assert pairs_of(target) == own
    added = {clip["clip"]: clip["pairs_added"] for clip in json.loads((tmp_path / "report.json").read_text())["clips"]}
    assert added["Attack"] == len(clips["Attack"].mapping.splitlines()) - len(own) and added["Stroll"] == 0
    rigs.assert_same_poses(poses_of(target, clips["Stroll"].action), walked)

    assign(target, clips["Attack"].action)
    assert rigs.places(rigs.play(target, [21], ["front_foot.R"]))[0, 0, 2] > 0.3

    for part in ("thigh", "shin", "foot"):
        target.m2m.excluded.add().bone = f"front_{part}.R"
    assert "front_foot.R" not in run(target)["Attack"].mapping


def test_a_later_review_keeps_what_only_the_source_could_show(target, folder, scene):
    export(target.m2m.source, [bpy.data.actions["Attack"]], folder / "attack.bvh", scene)
    action = run(target)["attack"].action
    bpy.ops.m2m.review(action=action.name)
    assert "unpaired_limb" in [finding.check for finding in action.m2m_review.findings]


@pytest.mark.parametrize("reached", [0.0, 0.55, 0.95])
def test_stopping_leaves_nothing_behind(target, folder, scene, reached):
    (folder / "again.bvh").write_bytes((folder / "stroll.BVH").read_bytes())
    before = rigs.user_data()
    work = batch_steps(target, scene)
    while (next(work) or 0) < reached:
        pass
    work.close()
    assert rigs.user_data() == before
    assert not target.m2m.delivery.clips


@pytest.mark.every_blender
@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"name_pattern": "{clip.__class__}"}, "which is not {clip}"),
        ({"name_pattern": "Result"}, "need {clip} or {file}"),
        ({"batch_filter": "Fly*"}, 'No clip is named "Fly\\*"'),
        ({"batch_input": "FOLDER"}, "Choose the folder"),
        ({"batch_input": "FOLDER", "batch_folder": "no such folder"}, "cannot be read"),
        ({"report_path": "report.pdf"}, "must end in .html or .json"),
    ],
)
def test_a_bad_setting_gets_a_sentence(target, settings, message):
    for name, value in settings.items():
        setattr(target.m2m.delivery, name, value)
    before = rigs.user_data()
    with pytest.raises(RuntimeError, match=message):
        bpy.ops.m2m.batch()
    assert rigs.user_data() == before


def test_names_are_text(target):
    bpy.data.actions["Stroll"].name = "{target} é" + "ü" * 26
    target.m2m.delivery.batch_filter = "{*"
    for _ in range(2):
        (clip,) = run(target).values()
        assert clip.action.name.startswith("Beast_{target} éü")
    assert sum(name.startswith("Beast_") for name in bpy.data.actions.keys()) == 1  # noqa: SIM118 (not a dict)


def test_name_patterns():
    assert matches("Walk_Loop", "run, WALK*") and matches("Walk [old]", "walk [old]") and matches("a, b", "a, b")
    assert not matches("Walk_Loop", "Walk") and not matches("Walk", " , ")


def test_results_and_reviews_survive_saving_on_a_library_override(target, scene, tmp_path):
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "library.blend"), copy=True)
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    with bpy.data.libraries.load(str(tmp_path / "library.blend"), link=True) as (_, linked):
        linked.objects = ["Beast"]
    bpy.context.scene.collection.objects.link(linked.objects[0])  # Blender 5.3 overrides only what is in use
    target = bpy.context.scene.m2m.target = linked.objects[0].override_create(remap_local_usages=True)
    verdict = run(target)["Stroll"].action.m2m_review.verdict
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot.blend"))
    names = sorted(bpy.data.actions.keys())
    assert run(bpy.context.scene.m2m.target)["Stroll"].action.m2m_review.verdict == verdict == "PASS"
    assert sorted(bpy.data.actions.keys()) == names


def test_a_pack_for_the_targets_own_skeleton_is_clips_and_not_examples(scene, tmp_path):
    target = scene.m2m.target = rigs.biped()
    own = [rigs.walk(target), rigs.attack(target, play=False)]
    export(target, own, tmp_path / "pack.glb", scene)
    bpy.ops.m2m.import_source(filepath=str(tmp_path / "pack.glb"))
    bpy.ops.m2m.propose_examples()
    assert {example.action for example in target.m2m.examples} == set(own)

    bpy.ops.m2m.auto_pair(any_clip=True)
    target.m2m.delivery.batch_filter = "attack, Wlak"
    assert list(run(target)) == ["Attack"]
    assert "Person_Attack" in bpy.data.actions


def test_the_names_that_match_no_clip_are_found():
    assert unknown_patterns(["Walk", "Run, Fast"], ["walk, Wlak, R*,", "Run, Fast"]) == ["Wlak"]
