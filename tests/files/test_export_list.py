"""Choosing what goes into a file: the list of clips, no meshes, and fewer keys."""

import bpy
import numpy as np
import pytest
import rigs
from sample_files import new_file, play_clip, save_with_blender

from motion2motion.scene.animation import actions
from motion2motion.scene.demo import build_demo
from motion2motion.scene.files import export, import_file
from motion2motion.scene.files.glb import read_glb


def clips_in(path):
    document = read_glb(path)[0]
    return {
        clip["name"]: pytest.approx(document["accessors"][clip["samplers"][0]["input"]]["max"][0], abs=1e-4)
        for clip in document["animations"]
    }


@pytest.mark.every_blender
def test_the_list_ticks_names_and_orders_bakes_and_own_actions(tmp_path):
    _, target = rigs.person_and_beast()
    bake = rigs.bake(target)
    bake.m2m_review.forced = True
    bpy.ops.m2m.list_export_clips()
    bpy.ops.m2m.list_export_clips()
    listed = target.m2m_export
    assert [(row.action.name, row.use) for row in listed.clips] == [(bake.name, True), ("Trot", False)]
    listed.clips[0].label, listed.clips[1].use, target.m2m.active_clip = " Stroll ", True, 1
    bpy.ops.m2m.move_clip(step=-1)
    bpy.ops.m2m.move_clip(step=-1)
    bpy.ops.wm.open_mainfile(filepath=str(save_with_blender(tmp_path / "saved.blend")))

    def exported():
        bpy.ops.m2m.export(filepath=str(tmp_path / "out.glb"), clips="LIST")
        return list(clips_in(tmp_path / "out.glb"))

    assert exported() == ["Trot", "Stroll"]
    listed = bpy.context.scene.m2m.target.m2m_export
    listed.clips[0].label = "Stroll"
    with pytest.raises(RuntimeError, match='Two clips in the list are named "Stroll"'):
        exported()
    bpy.ops.m2m.remove_clips()
    assert exported() == ["Stroll"] and bpy.data.actions["Trot"].use_fake_user
    listed.clips[0].use = False
    with pytest.raises(RuntimeError, match="has no ticked clip"):
        exported()


@pytest.mark.parametrize("suffix", [".glb", ".fbx"])
def test_a_file_with_no_mesh_plays_on_the_character_of_a_whole_one(suffix, tmp_path, scene):
    target = build_demo(scene)
    export(target, [bpy.data.actions["Idle"]], tmp_path / f"whole{suffix}", scene, "UNITY")
    export(target, [bpy.data.actions["Trot"]], tmp_path / f"both{suffix}", scene, "UNITY")
    export(target, [bpy.data.actions["Trot"]], tmp_path / f"clip{suffix}", scene, "UNITY", animation_only=True)
    wanted = rigs.play(import_file(tmp_path / f"both{suffix}", new_file()).rig, [1, 7])

    trot = import_file(tmp_path / f"clip{suffix}", new_file()).action("Trot")

    assert not bpy.data.meshes
    rig = import_file(tmp_path / f"whole{suffix}", bpy.context.scene).rig
    actions.assign(rig, trot)
    rigs.assert_same_poses(rigs.play(rig, [1, 7]), wanted)


@pytest.mark.parametrize("suffix", [".glb", ".fbx"])
def test_reduce_keys_makes_the_file_smaller_within_its_tolerance(suffix, tmp_path, scene):
    rig = rigs.biped()
    frames = range(1, 1200)
    slow = rigs.clip(rig, "Slow", frames, lambda frame: rigs.walk_pose(rig, frame / 4.1, travel=True))
    names = rig.data.bones.keys()
    wanted = rigs.places(rigs.play(rig, frames[::7], names))
    whole = export(rig, [slow], tmp_path / f"whole{suffix}", scene)
    rig.m2m.delivery.reduce_keys = True

    small = export(rig, [slow], tmp_path / f"small{suffix}", scene)

    assert small.matches and small.error > whole.error
    assert small.path.stat().st_size < 0.6 * whole.path.stat().st_size
    got = rigs.places(rigs.play(play_clip(import_file(small.path, new_file()), "Slow"), frames[::7], names))
    assert np.linalg.norm(got - wanted, axis=-1).max() < 0.006 * 1.5


def test_the_command_line_adds_own_clips_at_their_own_speed(cli, tmp_path, scene):
    source, target = rigs.person_and_beast()
    export(target, [bpy.data.actions["Trot"]], tmp_path / "beast.glb", scene)
    scene.render.fps = 60
    export(source, [bpy.data.actions["Stroll"]], tmp_path / "Trot.bvh", scene)
    files = ("--source", tmp_path / "Trot.bvh", "--target", tmp_path / "beast.glb", "--output", tmp_path / "out.glb")

    for command in (["transfer"], ["batch", "--force", "*"]):
        assert cli(*command, *files, "--own-clips", "tr*", "--animation-only")[0] == 0
        assert clips_in(tmp_path / "out.glb")["Trot"] == 1.0

    status, _, error = cli("transfer", *files, "--own-clips", "Gallop")
    assert status != 0 and 'has no action "Gallop": it has "Trot"' in error


def test_a_batch_for_godot_may_replace_its_own_output_among_its_clips(cli, tmp_path, scene):
    source, target = rigs.person_and_beast()
    export(target, [bpy.data.actions["Trot"]], tmp_path / "beast.glb", scene)
    export(source, [bpy.data.actions["Stroll"]], tmp_path / "clips/Stroll.bvh", scene)
    files = ("--source", tmp_path / "clips", "--target", tmp_path / "beast.glb", "--output", tmp_path / "clips/all.glb")
    for _ in range(2):
        assert (
            cli("batch", *files, "--preset", "godot", "--names", "{clip}", "--force", "*", "--own-clips", "*")[0] == 0
        )
        assert list(clips_in(tmp_path / "clips/all.glb")) == ["Stroll-loop", "Trot-loop"]
