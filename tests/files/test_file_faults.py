"""Odd names, outputs that must not or cannot be written, and importers that are off or interrupted."""

import errno
import json
import os
import signal
import sys
from pathlib import Path

import addon_utils
import bpy
import numpy as np
import pytest
import rigs

from motion2motion.core.errors import UserError
from motion2motion.scene.files import export, import_file
from motion2motion.scene.files.scratch import ADD_ONS, run_file_operator

LATIN_1 = os.fsdecode(b"caf\xe9")


@pytest.fixture
def files(scene, tmp_path):
    source, target = rigs.person_and_beast(cycles=1)
    export(target, [bpy.data.actions["Trot"]], tmp_path / "beast.glb", scene)
    export(target, [bpy.data.actions["Trot"]], tmp_path / "clips/Trot.fbx", scene)
    export(source, [bpy.data.actions["Stroll"]], tmp_path / "clips/Walk.fbx", scene)
    export(source, [bpy.data.actions["Stroll"]], tmp_path / "clips/Amble.bvh", scene)
    return tmp_path


@pytest.fixture
def batch(cli, files):
    return lambda *more: cli(
        "batch", "--source", files / "clips", "--target", files / "beast.glb", "--force", "*", *more
    )


@pytest.mark.parametrize(
    ("clip", "names"), [("Walk", "{target}_{clip}"), ("Trot", "{target}_{clip}"), ("Trot", "{clip}")]
)
def test_a_clip_in_a_source_folder_is_not_overwritten(batch, files, clip, names):
    path = files / f"clips/{clip}.fbx"
    before = path.read_bytes()
    status, _, err = batch("--output", path, "--names", names)
    assert status == 1 and "is also an input" in err
    assert path.read_bytes() == before


@pytest.mark.parametrize("names", ["{target}_{clip}", "{clip}"])
def test_an_earlier_output_in_a_source_folder_is_replaced(batch, files, names):
    path = files / "clips/all.glb"
    for clips in (["--only", "Amble"], []):
        assert batch("--output", path, "--names", names, *clips)[0] == 0
    assert len(import_file(path, bpy.context.scene).actions) == 3


@pytest.mark.every_blender
@pytest.mark.parametrize(("flag", "name"), [("--output", "out.fbx"), ("--report", "report.json")])
def test_a_link_to_a_clip_is_no_output(batch, files, flag, name):
    (files / name).symlink_to(files / "clips/Walk.fbx")
    status, _, err = batch(flag, files / name)
    assert status == 1 and "is also an input" in err


def test_an_export_spares_the_clips_that_the_batch_read(files):
    delivery = bpy.context.scene.m2m.target.m2m.delivery
    delivery.batch_input, delivery.batch_folder, delivery.batch_filter = "FOLDER", str(files / "clips"), "Walk"
    bpy.ops.m2m.batch()
    with pytest.raises(RuntimeError, match="a clip that the batch read"):
        bpy.ops.m2m.export(filepath=str(files / "clips/Walk.fbx"), force=True)


@pytest.mark.every_blender
def test_a_library_of_the_target_is_no_output(cli, files):
    library = files / "library.blend"
    bpy.data.libraries.write(str(library), {bpy.data.meshes.new("Prop")})
    with bpy.data.libraries.load(str(library), link=True) as (_, linked):
        linked.meshes = ["Prop"]
    bpy.context.scene.collection.objects.link(bpy.data.objects.new("Prop", linked.meshes[0]))
    bpy.ops.wm.save_as_mainfile(filepath=str(files / "shot.blend"))
    given = ["--source", files / "clips/Amble.bvh", "--target", files / "shot.blend"]
    status, _, err = cli("transfer", *given, "--output", library)
    assert status == 1 and "is a library" in err


@pytest.mark.parametrize(("flag", "name"), [("--output", "out.glb"), ("--report", "report.json")])
def test_an_unwritable_output_is_found_before_any_work(batch, files, flag, name):
    status, out, err = batch(flag, files / "beast.glb" / name)
    assert (status, out) == (1, "") and "cannot be written" in err


def test_a_link_is_written_through(scene, tmp_path):
    rig, link, real = rigs.biped(), tmp_path / "link.glb", tmp_path / "game/hero.glb"
    link.symlink_to("game/hero.glb")
    export(rig, [rigs.walk(rig)], link, scene)
    real.chmod(0o640)
    export(rig, [rigs.attack(rig)], link, scene)
    assert link.is_symlink() and real.stat().st_mode & 0o777 == 0o640
    assert list(import_file(real, scene).actions) == ["Attack"]


@pytest.mark.every_blender
@pytest.mark.parametrize("suffix", [".fbx", ".glb"])
@pytest.mark.parametrize("name", ["R" * 40, "R" * 63, "骨" * 21])
def test_long_names_of_rig_and_clips_come_back(scene, tmp_path, suffix, name):
    rig = rigs.biped()
    rig.name, clips = name, [rigs.walk(rig, "C" * 55 + " Walk"), rigs.attack(rig)]
    clips[1].name = "C" * 55 + " Attack"
    assert export(rig, clips, tmp_path / f"out{suffix}", scene).matches
    lengths = {
        name: action.frame_range.y for name, action in import_file(tmp_path / f"out{suffix}", scene).actions.items()
    }
    assert lengths == {clip.name: clip.frame_range.y for clip in clips}


@pytest.mark.parametrize("suffix", [".fbx", ".glb"])
def test_the_longest_clip_names_stay_apart(scene, tmp_path, suffix):
    rig = rigs.biped()
    clips = [rigs.walk(rig), rigs.attack(rig)]
    for clip in clips:
        clip.name = "C" * 100 + clip.name
    exported = export(rig, clips, tmp_path / f"out{suffix}", scene)
    assert exported.matches and len(exported.clips) == 2


def test_braces_in_bone_names_go_through_bvh(scene, tmp_path):
    rig, names = rigs.biped(), {"head": "{x}", "hand.L": "a{", "hand.R": "}", "hips": "{"}
    walk = rigs.walk(rig)
    for old, new in names.items():
        rig.data.bones[old].name = new
    assert export(rig, [walk], tmp_path / "out.bvh", scene).matches
    assert set(names.values()) <= set(import_file(tmp_path / "out.bvh", scene).rig.data.bones.keys())


@pytest.mark.every_blender
@pytest.mark.parametrize("suffix", [".bvh", ".fbx", ".glb", ".gltf"])
def test_a_file_name_that_is_not_utf_8_works_in_blender(suffix, tmp_path):
    _, target = rigs.person_and_beast(cycles=1)
    path = tmp_path / LATIN_1 / f"{LATIN_1}{suffix}"
    bpy.ops.m2m.export(filepath=str(path), clips="ACTIVE")
    bpy.ops.m2m.save_pairs(filepath=str(path.with_suffix(".json")))
    bpy.ops.m2m.load_pairs(filepath=str(path.with_suffix(".json")))
    path.with_stem(f"{LATIN_1} cut").write_bytes(path.read_bytes()[:300])
    target.m2m.delivery.batch_input, target.m2m.delivery.batch_folder = "FOLDER", str(path.parent)
    bpy.ops.m2m.batch()
    rows = {row.label: bool(row.action) for row in target.m2m.delivery.clips}
    assert rows == {"caf\ufffd": True, "caf\ufffd cut": False}
    assert bpy.ops.m2m.import_source(filepath=str(path)) == {"FINISHED"}
    with pytest.raises(RuntimeError, match="There is no file"):
        bpy.ops.m2m.import_source(filepath=str(path.with_stem("missing")))


def test_a_file_name_that_is_not_utf_8_works_on_the_command_line(cli, files):
    source = (files / "clips/Amble.bvh").rename(files / f"{LATIN_1}.bvh")
    target = (files / "beast.glb").rename(files / f"{LATIN_1}.glb")
    output, report = files / f"{LATIN_1}.blend", files / f"{LATIN_1}.json"
    assert cli("transfer", "--source", source, "--target", target, "--output", output)[0] == 0
    assert (
        cli(
            "transfer",
            "--source",
            output,
            "--source-armature",
            "caf\ufffd",
            "--target",
            target,
            "--output",
            files / "out.glb",
        )[0]
        == 0
    )
    assert cli("review", output, "--report", report, "--force", "*")[0] == 0
    assert "caf\ufffd.blend" in str(json.loads(report.read_text("utf-8")))


def test_a_full_temporary_folder_gets_a_sentence(files, scene, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(np, "savetxt", full)
    monkeypatch.setattr(Path, "write_text", full)
    before = rigs.user_data()
    with pytest.raises(UserError, match="temporary folder cannot be written: No space"):
        import_file(files / "clips/Amble.bvh", scene)
    with pytest.raises(UserError, match="temporary folder cannot be written: No space"):
        export(scene.m2m.target, [bpy.data.actions["Trot"]], files / "out.gltf", scene)
    assert rigs.user_data() == before


def test_ctrl_c_in_an_exporter_or_importer_is_an_interruption(batch, files, monkeypatch):
    from io_scene_fbx import export_fbx_bin, import_fbx

    for module, name in ((export_fbx_bin, "save"), (import_fbx, "load")):
        monkeypatch.setattr(module, name, lambda *_, **__: signal.default_int_handler(signal.SIGINT, None))
        with pytest.raises(KeyboardInterrupt):
            batch("--output", files / "out.fbx")
        assert not (files / "out.fbx").exists()


def test_an_unknown_exporter_option_is_a_fault(tmp_path):
    with pytest.raises(TypeError, match="add_leaf_bone"):
        run_file_operator("export_scene.fbx", "It failed", filepath=str(tmp_path / "out.fbx"), add_leaf_bone=False)


@pytest.mark.every_blender
@pytest.mark.parametrize(
    ("kind", "file"), [("bvh", "clips/Amble.bvh"), ("fbx", "clips/Walk.fbx"), ("gltf", "beast.glb")]
)
def test_a_disabled_importer_is_named_and_only_the_command_line_enables_it(batch, files, kind, file):
    module = ADD_ONS[kind][0]
    label = addon_utils.module_bl_info(sys.modules[module])["name"]
    addon_utils.disable(module, default_set=True)
    try:
        with pytest.raises(RuntimeError) as refusal:
            bpy.ops.m2m.import_source(filepath=str(files / file))
        assert f'Enable the add-on "{label}"' in str(refusal.value)
        assert addon_utils.check(module) == (False, False)
        assert batch()[0] == 0
    finally:
        if not addon_utils.check(module)[1]:
            addon_utils.enable(module, default_set=True)
