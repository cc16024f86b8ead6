"""`batch` with a file for each clip: several processes, and resuming."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import bpy
import pytest
import rigs
import robot_files

import motion2motion
from motion2motion.scene.files import export

pytestmark = pytest.mark.slow


@pytest.fixture
def batch(tmp_path, cli, scene):
    """Runs on a folder of two clips, a pack of two more, and a broken file."""
    (tmp_path / "bot.xml").write_text(robot_files.walker())
    (folder := tmp_path / "clips").mkdir()
    source = rigs.biped()
    short, long = (rigs.walk(source, name, cycles, travel=True) for name, cycles in (("Short", 0.8), ("Long", 1.3)))
    for name, actions in (("walk.bvh", [short]), ("walk.glb", [long]), ("pack.glb", [short, long])):
        export(source, actions, folder / name, scene)
    (folder / "broken.bvh").write_text("nothing")

    def run(output, *more):
        arguments = ["--source", folder, "--target", tmp_path / "bot.xml", "--confirm", "*"]
        return cli("batch", *arguments, "--output", tmp_path / output, *more)

    return run


def results(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*.csv")}


@pytest.fixture
def importable(tmp_path, monkeypatch):
    """Other processes import this checkout, whatever its folder is called."""
    if bpy.app.binary_path:
        pytest.skip("The command line runs where Blender is a Python module.")
    (folder := tmp_path / "path").mkdir()
    (folder / "motion2motion").symlink_to(Path(motion2motion.__file__).parent)
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)


@pytest.mark.every_blender
def test_several_processes_write_what_one_does_and_a_crash_costs_one_file(batch, tmp_path, importable, monkeypatch):
    status, out, _ = batch("one")
    assert status == 4 and "Columns: x, y, z, qx, qy, qz, qw, roll0left," in out and "1 ERROR" in out
    alone = results(tmp_path / "one")
    assert sorted(alone) == ["pack/Long.csv", "pack/Short.csv", "walk_bvh.csv", "walk_glb.csv"]

    started = []

    class KilledOnce(subprocess.Popen):
        def __init__(self, *arguments, **options):
            super().__init__(*arguments, **options)
            started.append(self)
            if self is started[0]:
                self.kill()

    monkeypatch.setattr(subprocess, "Popen", KilledOnce)
    status, out, _ = batch("two", "--jobs", 2)
    assert status == 4 and out.count("The process that read it stopped") == 1 and len(started) == 3
    assert all(process.poll() is not None for process in started)
    assert len(results(tmp_path / "two")) >= 2
    batch("two", "--resume")
    assert results(tmp_path / "two") == alone


def test_resume_does_only_what_is_missing_or_changed(batch, tmp_path):
    (tmp_path / "clips" / "pack.glb").unlink()
    (tmp_path / "clips" / "broken.bvh").unlink()
    out = tmp_path / "out"

    def redone(*flags):
        for path in out.glob("*.csv"):
            os.utime(path, (0, 0))
        assert batch("out", "--resume", "--report", tmp_path / "report.json", *flags)[0] == 0
        return sorted(path.stem for path in out.glob("*.csv") if path.stat().st_mtime)

    assert redone() == ["walk_bvh", "walk_glb"]
    report = json.loads((tmp_path / "report.json").read_text())
    with (out / ".motion2motion-batch.jsonl").open("a") as journal:
        journal.write('\n{"label": "walk_bvh", "ke')
    assert redone() == [] and json.loads((tmp_path / "report.json").read_text()) == report
    (out / "walk_glb.csv").unlink()
    assert redone() == ["walk_glb"]
    with (tmp_path / "clips" / "walk.bvh").open("a") as clip:
        clip.write("\n")
    assert redone() == ["walk_bvh"]
    assert redone("--fps", 20) == ["walk_bvh", "walk_glb"]


def test_a_folder_of_joint_angles_goes_onto_any_rig_with_a_file_for_each(batch, tmp_path, cli):
    assert batch("angles/{clip}.csv", "--only", "walk")[0] == 0
    shutil.copy(tmp_path / "clips" / "walk.glb", person := tmp_path / "person.glb")
    arguments = ["--source", tmp_path / "angles", "--source-robot", tmp_path / "bot.xml", "--target", person]
    status, _, err = cli("batch", *arguments, "--force", "*", "--output", tmp_path / "out" / "as_{clip}.glb")
    assert status == 0, err
    assert sorted(path.name for path in (tmp_path / "out").glob("*.glb")) == ["as_walk_bvh.glb", "as_walk_glb.glb"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("all.glb", "--jobs", 2), "need a file for each clip"),
        (("all.glb", "--resume"), "need a file for each clip"),
        (("{clip}.blend",), "holds the whole batch"),
        (("clips/{clip}.npz",), "would be taken for clips"),
        (("out", "--preset", "unity"), "not for joint angles"),
    ],
)
def test_what_cannot_work_is_said_before_any_work(batch, tmp_path, arguments, cause):
    status, _, err = batch(*arguments)
    assert status == 1 and cause in err and not (tmp_path / "out").exists()


@pytest.mark.every_blender
def test_nothing_of_a_finished_file_stays_in_memory(batch):
    def left_after(*flags):
        batch("out", *flags)
        kinds = (bpy.data.objects, bpy.data.actions, bpy.data.armatures, bpy.data.collections)
        return [*map(len, kinds), len(bpy.context.scene.m2m.target.m2m.clips)]

    assert left_after() == left_after("--resume")
