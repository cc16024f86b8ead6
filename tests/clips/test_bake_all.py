"""Bake All rewrites what is out of date, and only that."""

import json

import bpy
import pytest
import rigs
from clip_lists import choose, click, distance_to, keys, names, pin, played, reopened, stale

from motion2motion.scene.animation.actions import curves_of
from motion2motion.scene.clips.baking import bake_all_steps
from motion2motion.scene.files import export
from motion2motion.scene.files.glb import read_glb
from motion2motion.scene.transfer import corrections

BOWL = (2, -0.6, 0.5)


@pytest.fixture
def target(target):
    choose(target, "March")
    pin(target, "head", BOWL, 10, 12)
    corrections.set_key(target, 'pose.bones["tail.1"].scale', 0, 1, 1.5)
    choose(target, "Attack")
    return target


def nudge(action):
    max(curves_of(action), key=lambda curve: len(curve.keyframe_points)).keyframe_points[0].co.y += 0.05


EDITS = [
    (lambda target: setattr(target.m2m, "follow", 0.4), ["Attack"]),
    (lambda target: setattr(target.m2m.pairs[0], "weight", 0.4), ["Attack"]),
    (lambda target: nudge(bpy.data.actions["Stroll"]), ["Stroll"]),
    (lambda target: nudge(bpy.data.actions["Beast_Corrections"]), ["March"]),
    (lambda target: setattr(bpy.data.objects["Marker"].location, "z", 0.6), ["March"]),
    (lambda target: setattr(target.m2m.clips["March"], "loops", False), ["March"]),
    (lambda target: bpy.data.actions.remove(target.m2m.clips["March"].action), ["March"]),
    (lambda target: nudge(bpy.data.actions["Trot"]), ["Stroll", "March", "Attack"]),
    (lambda target: setattr(target.m2m.delivery, "step", 2), ["Stroll", "March", "Attack"]),
]


def test_each_edit_makes_only_its_own_clips_stale(target):
    assert stale(target) == names(target)
    bpy.ops.m2m.bake_all()
    for edit, wanted in EDITS:
        before, actions = keys(target), {row.name: row.action.session_uid for row in target.m2m.clips}
        edit(target)
        assert stale(target) == wanted
        kept = {row.name: row.action.session_uid for row in target.m2m.clips if row.action}
        bpy.ops.m2m.bake_all()
        assert not stale(target) and all(keys(target)[name] == before[name] for name in set(before) - set(wanted))
        assert kept.items() <= actions.items() & {row.name: row.action.session_uid for row in target.m2m.clips}.items()


def test_looking_renaming_and_reopening_make_nothing_stale(target, tmp_path):
    bpy.ops.m2m.bake_all()
    for name in names(target):
        click(target, name).active_pair = 3
        target.m2m.preview = True
        bpy.context.scene.frame_set(9)
    for block in (*bpy.data.actions, *bpy.data.objects):
        block.name = f"Other {block.name}"
    assert not stale(target) and not stale(reopened(tmp_path / "set.blend"))


def test_a_result_that_was_edited_by_hand_is_kept_and_its_row_says_so(target):
    bpy.ops.m2m.bake_all()
    nudge(target.m2m.clips["Attack"].action)
    before, target.m2m.mirror = keys(target), True
    bpy.ops.m2m.bake_all()
    assert keys(target) == before and "edited by hand" in target.m2m.clips["Attack"].error
    bpy.ops.m2m.bake(update=True, discard_edits=True)
    assert not stale(target) and not target.m2m.clips["Attack"].error


@pytest.mark.every_blender
def test_stopping_keeps_the_clips_that_are_done_and_the_open_one(target, scene):
    target.m2m.follow, actions = 0.5, len(bpy.data.actions)
    work = bake_all_steps(target, scene)
    while (next(work) or 0) < 0.5:
        pass
    work.close()
    assert stale(target) == ["March", "Attack"] and len(bpy.data.actions) == actions + 1
    assert (target.m2m.active_clip, target.m2m.follow, len(target.m2m.pins)) == (2, 0.5, 0)


def test_a_broken_clip_does_not_stop_the_rest(target):
    click(target, "Stroll").pairs[0].target_bone = "gone"
    bpy.ops.m2m.bake_all()
    assert stale(target) == ["Stroll"] and '"gone"' in target.m2m.clips["Stroll"].error


def test_a_clip_is_baked_after_the_one_whose_pose_it_starts_from(target):
    bpy.ops.m2m.bake_all()
    click(target, "Stroll").start_pose = target.m2m.clips["Attack"].action
    click(target, "Attack").floor_offset = 0.1
    bpy.ops.m2m.bake_all()
    assert not stale(target)


@pytest.mark.every_blender
def test_the_command_line_rebuilds_a_saved_set_with_each_clips_direction(target, cli, tmp_path):
    target.m2m.clips["Stroll"].use, target.m2m.clips["Attack"].name = False, "Bite"
    bpy.ops.m2m.list_export_clips()
    target.m2m.clips["Trot"].use = True
    reopened(saved := tmp_path / "set.blend")
    flags = ["--target", saved, "--force", "*", "--report", tmp_path / "report.json"]
    assert cli("batch", *flags, "--output", tmp_path / "set.glb")[0] == 0
    assert [clip["name"] for clip in read_glb(tmp_path / "set.glb")[0]["animations"]] == ["March", "Bite", "Trot"]
    report = json.loads((tmp_path / "report.json").read_text())["clips"]
    assert [(clip["clip"], clip["exported"]) for clip in report] == [("Stroll", 0), ("March", 1), ("Bite", 1)]

    assert cli("batch", *flags, "--output", tmp_path / "again.blend", "--set", "stride_scale=0.5")[0] == 0
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "again.blend"))
    target = bpy.context.scene.m2m.target
    assert distance_to(target, "March", 11, "head", BOWL) < 0.01 < distance_to(target, "Bite", 11, "head", BOWL)
    assert click(target, "Stroll").stride_scale == 0.5
    status, _, error = cli("batch", *flags, "--fps", 60)
    assert status == 1 and "--fps needs --source" in error


@pytest.fixture
def folder(scene, tmp_path):
    """A quadruped with no set-up, and clips of a person and of another quadruped."""
    person, dog = rigs.biped(), rigs.quadruped("Dog")
    export(person, [rigs.walk(person, travel=True)], tmp_path / "clips/walk.bvh", scene)
    export(person, [rigs.attack(person), rigs.walk(person, "March")], tmp_path / "clips/pack.glb", scene)
    export(dog, [rigs.walk(dog, travel=True)], tmp_path / "clips/dog.bvh", scene)
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    target = bpy.context.scene.m2m.target = rigs.quadruped(root=True)
    rigs.walk(target, "Walk")
    target.m2m.delivery.review_after_bake = False
    return tmp_path / "clips"


def paired(target, name):
    return {row.target_bone: row.source_bone for row in click(target, name).pairs}


def test_a_folder_becomes_rows_with_pairs_and_examples_for_each_clip_and_skeleton(folder, tmp_path):
    target = bpy.context.scene.m2m.target
    (folder / "broken.bvh").write_text("HIERARCHY")
    for _ in range(2):
        bpy.ops.m2m.add_clips(directory=str(folder))
    assert names(target) == ["dog", "Attack", "March", "walk"]
    assert paired(target, "Attack")["front_foot.R"] == "hand.R" and "front_foot.R" not in paired(target, "walk")
    assert paired(target, "dog")["front_foot.R"] == "front_foot.R"
    assert [row.action.name for row in target.m2m.examples] == ["Walk"]
    assert sum(item.type == "ARMATURE" for item in bpy.context.scene.objects) == 2

    for file in folder.iterdir():
        file.unlink()
    target = reopened(tmp_path / "set.blend")
    bpy.ops.m2m.bake_all()
    assert not stale(target)
    start, end = rigs.places(played(target, "walk", [1, 25], ["hips"]))[:, 0, 1]
    assert start - end > 0.3


def test_a_batchs_row_is_reopened_from_its_file_though_both_were_moved(folder, tmp_path):
    bpy.ops.m2m.import_source(filepath=str(folder / "walk.bvh"))
    target = bpy.context.scene.m2m.target
    bpy.ops.m2m.propose_examples()
    bpy.ops.m2m.auto_pair()
    target.m2m.delivery.batch_input, target.m2m.delivery.batch_folder = "FOLDER", str(folder)
    bpy.ops.m2m.batch()
    reopened(folder / "set.blend")
    bpy.ops.wm.open_mainfile(filepath=str(folder.rename(tmp_path / "moved") / "set.blend"))
    target = bpy.context.scene.m2m.target
    assert paired(target, "dog")["front_foot.R"] == "front_foot.R"
    assert paired(target, "Attack")["front_foot.R"] == "hand.R" and not stale(target)

    pin(target, "head", (0, -0.6, 0.5), 10, 12)
    before = keys(target)
    (tmp_path / "moved/walk.bvh").write_bytes((tmp_path / "moved/dog.bvh").read_bytes().replace(b"0.04", b"0.040"))
    assert stale(target) == ["Attack", "walk"]
    bpy.ops.m2m.bake_all()
    assert distance_to(target, "Attack", 11, "head", (0, -0.6, 0.5)) < 0.01
    assert not stale(target) and keys(target)["walk"] != before["walk"] and keys(target)["dog"] == before["dog"]


def test_a_join_follows_its_pose_to_a_new_result_and_is_not_dropped_with_a_deleted_one(target):
    bpy.ops.m2m.bake_all()
    click(target, "Attack").end_pose = target.m2m.clips["March"].action
    click(target, "March").floor_offset = 0.1
    bpy.ops.m2m.bake()
    bpy.ops.m2m.bake_all()
    assert click(target, "Attack").end_pose == target.m2m.clips["March"].action
    heights = [played(target, name, [frame], ["head"])[0, 0, 2, 3] for name, frame in (("Attack", 41), ("March", 1))]
    assert heights[0] == pytest.approx(heights[1], abs=1e-3)

    joined = keys(target)["Attack"]
    bpy.data.actions.remove(target.m2m.clips["March"].action)
    bpy.ops.m2m.bake_all()
    assert keys(target)["Attack"] == joined and "End Pose was deleted" in target.m2m.clips["Attack"].error


def test_a_clip_from_a_file_keeps_its_duration_at_another_frame_rate(folder):
    bpy.ops.m2m.add_clips(directory=str(folder), only="walk")
    scene, seconds = bpy.context.scene, []
    for scene.render.fps in (24, 48):
        bpy.ops.m2m.bake_all()
        first, last = scene.m2m.target.m2m.clips["walk"].action.frame_range
        seconds.append((last - first) / scene.render.fps)
    assert seconds[0] == seconds[1]


@pytest.mark.parametrize("delete", ["remove", "unlink"])
def test_clips_whose_rig_was_deleted_are_read_again(folder, delete):
    bpy.ops.m2m.add_clips(directory=str(folder), only="pack")
    target = bpy.context.scene.m2m.target
    pin(target, "head", (0, -0.6, 0.5), 10, 12)
    source = target.m2m.source
    bpy.data.objects.remove(source) if delete == "remove" else source.users_collection[0].objects.unlink(source)
    bpy.ops.m2m.bake_all()
    assert not stale(target) and click(target, "March").source == click(target, "Attack").source
    assert target.m2m.source.name in bpy.context.scene.objects
    assert distance_to(target, "Attack", 11, "head", (0, -0.6, 0.5)) < 0.01


@pytest.mark.every_blender
def test_a_file_that_now_holds_another_skeleton_is_paired_again_and_its_old_rig_goes(folder, tmp_path):
    bpy.ops.m2m.add_clips(directory=str(folder), only="dog,walk")
    bpy.ops.m2m.bake_all()
    (folder / "walk.bvh").write_text((folder / "walk.bvh").read_text().replace("thigh", "UpLeg"))
    bpy.ops.m2m.bake_all()
    for _ in range(2):
        target = reopened(tmp_path / "set.blend")
    assert not stale(target) and paired(target, "walk")["thigh.L"] == "UpLeg.L"
    assert sum(item.type == "ARMATURE" for item in bpy.data.objects) == 3
