"""`motion2motion batch` and `motion2motion review`: their files, reports and exit statuses."""

import json
import re

import bpy
import pytest
import rigs

from motion2motion.scene.files import export, import_file


@pytest.fixture
def files(scene, tmp_path):
    """A quadruped, pairs, and a folder with a walk and a gesture of an arm that is not paired."""
    source, target = rigs.person_and_beast()
    export(target, [bpy.data.actions["Trot"]], tmp_path / "beast.glb", scene)
    export(source, [bpy.data.actions["Stroll"]], tmp_path / "clips/Trot.bvh", scene)
    export(source, [rigs.attack(source)], tmp_path / "clips/attack & <b>.bvh", scene)
    sunk = rigs.clip(source, "Sunk", range(1, 20), lambda frame: {"hips": ((0, 0, 0), (0, 0, -frame / 40))})
    export(source, [sunk, bpy.data.actions["Stroll"]], tmp_path / "person.glb", scene)
    (tmp_path / "pairs.json").write_text(json.dumps({"mapping": [{"source": b, "target": b} for b in rigs.LEGS]}))
    return tmp_path


@pytest.fixture
def batch(cli, files):
    given = ["--source", files / "clips", "--example", files / "beast.glb", "--pairs", files / "pairs.json"]
    return lambda *more: cli("batch", *given, "--report", files / "report.json", *more)


def report(files):
    return {clip["clip"]: clip for clip in json.loads((files / "report.json").read_text())["clips"]}


def clips_in(path):
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    return import_file(path, bpy.context.scene)


def test_a_clip_that_needs_confirming_is_left_out(batch, files):
    status, out, _ = batch("--output", files / "out.glb", "--names", "{clip}", "--report", files / "report.html")
    assert status == 3
    assert "100%  PASS    Trot" in out and out.endswith("1 PASS, 1 REVIEW, 0 FAIL.\n")
    assert [(clip["verdict"], clip["exported"]) for clip in report(files).values()] == [("REVIEW", 0), ("PASS", 1)]
    written = clips_in(files / "out.glb")
    assert list(written.actions) == ["Trot"]  # as the example is called too
    start, end = rigs.places(rigs.play(written.rig, written.actions["Trot"].frame_range, ["hips"]))[:, 0, 1]
    assert start - end > 0.5

    page = (files / "report.html").read_text(encoding="utf-8")
    assert "attack &amp; &lt;b&gt;" in page and "attack & <b>" not in page
    assert page.count("<svg") == 6  # for each clip: the source, the result and the feet
    assert not re.search(r'src=|url\(|<script|<link|href="[^#]', page)


@pytest.mark.parametrize(("flags", "adds"), [([], True), (["--set", "add_pairs=false"], False)])
def test_with_no_pairs_file_each_clip_gets_the_pairs_that_it_needs(cli, files, flags, adds):
    given = ["--source", files / "clips", "--example", files / "beast.glb", "--report", files / "report.json"]
    cli("batch", *given, *flags)
    paired = {name: {pair["target"] for pair in clip["mapping"]} for name, clip in report(files).items()}
    assert paired["Trot"] == set(rigs.LEGS)
    assert ("front_foot.R" in paired["attack & <b>"]) == adds


def test_confirming_lets_it_through(batch, files):
    status, _, err = batch("--output", files / "out.fbx", "--confirm", "attack*", "--confirm", "Typo", "--fps", 30)
    assert status == 0 and 'no clip is named "Typo"' in err
    written = clips_in(files / "out.fbx")
    assert (len(written.actions), written.fps) == (2, 30)
    assert report(files)["Trot"]["frames"] == [1, 61]


def test_a_mistyped_name_among_good_ones_is_pointed_out(batch):
    status, _, err = batch("--only", "trot, Rnu")
    assert status == 0 and err.splitlines() == ['motion2motion: warning: no clip is named "Rnu".']


def test_a_bad_file_fails_the_run_but_not_the_rest(batch, files):
    (files / "clips/a bad one.fbx").write_bytes(b"Kaydara FBX Binary")
    for _ in range(2):  # the second time, the output lies among the clips
        assert batch("--output", files / "clips/out.glb", "--force", "*")[0] == 4
        assert [clip["verdict"] for clip in report(files).values()] == ["ERROR", "REVIEW", "PASS"]
    assert len(clips_in(files / "clips/out.glb").actions) == 2


@pytest.mark.every_blender
def test_with_nothing_accepted_nothing_is_written(batch, files):
    status, out, err = batch("--output", files / "out.glb", "--only", "attack*")
    assert "100%  REVIEW" in out
    assert status == 3 and "was not written" in err
    assert not (files / "out.glb").exists()


def test_a_blend_file_holds_every_result_with_its_review(batch, cli, files):
    assert batch("--output", files / "out.blend")[0] == 3
    status, out, _ = cli("review", files / "out.blend")
    assert status == 3 and "source limb with no pair" in out
    assert [clip.label for clip in bpy.context.scene.m2m.target.m2m.delivery.clips] == ["attack & <b>", "Trot"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--source", "no such folder"], 'no file or folder "no such folder"'),
        (["--report", "report.txt"], "must end in .html or .json"),
        (["--names", "{nope}"], "{nope}"),
        (["--only", "Fly"], 'No clip is named "Fly"'),
    ],
)
def test_bad_input_gets_a_sentence_and_no_file(batch, files, flags, message):
    status, _, err = batch("--output", files / "out.glb", *flags)
    assert status == 1 and message in err and err.count("\n") == 1
    assert not (files / "out.glb").exists() and not (files / "report.json").exists()


def test_a_report_cannot_overwrite_the_pairs(batch, files):
    before = (files / "pairs.json").read_text()
    assert batch("--report", files / "pairs.json")[0] == 1
    assert (files / "pairs.json").read_text() == before


def test_review_judges_every_clip_of_a_file(cli, files):
    status, out, _ = cli("review", files / "person.glb", "--report", files / "report.json")
    assert status == 4 and "Through the floor, frames" in out
    assert {name: clip["verdict"] for name, clip in report(files).items()} == {"Sunk": "FAIL", "Stroll": "PASS"}
    assert cli("review", files / "person.glb", "--confirm", "Sunk")[0] == 4
    assert cli("review", files / "person.glb", "--force", "Sunk")[0] == 0
    assert cli("review", files / "person.glb", "--action", "stroll")[0] == 0


@pytest.mark.every_blender
def test_review_compares_with_a_source(cli, files):
    against = ["--source", files / "clips/Trot.bvh", "--pairs", files / "pairs.json"]
    assert cli("review", files / "person.glb", "--action", "Stroll", *against)[0] == 0
    status, out, _ = cli("review", files / "beast.glb", *against)
    assert status == 4 and "It lasts 1.00 s, and its source 2.00 s" in out
