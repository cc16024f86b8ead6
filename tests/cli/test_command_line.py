"""`motion2motion transfer`, as a user types it."""

import json
import re

import bpy
import numpy as np
import pytest
import rigs
from mathutils import Vector
from sample_files import keep, new_file, save_with_blender, write

from motion2motion.scene.files import export, import_file

FRAMES = range(1, 50)
FEET = ["foot.L", "foot.R"]


def pairs_file(path, pairs):
    return write(path, json.dumps({"mapping": [{"source": source, "target": target} for source, target in pairs]}))


@pytest.fixture
def files(tmp_path, scene, monkeypatch):
    """A working folder with stroll.bvh at 30 a second, a beast in each format at 24, and pairs.json."""
    monkeypatch.chdir(tmp_path)
    scene.render.fps = 30
    person = rigs.biped()
    export(person, [rigs.walk(person, "Stroll", cycles=2, travel=True)], "stroll.bvh", scene)
    scene = new_file()
    beast = rigs.quadruped()
    # It stands on the heads of toes, since FBX and glTF do not store how long a last bone is.
    feet = [bone for bone in beast.data.bones if "foot" in bone.name]
    rigs.add_bones(
        beast, [(f"toe_{b.name}", b.name, b.tail_local[:], b.tail_local - Vector((0, 0.05, 0))) for b in feet]
    )
    keep(beast, rigs.clip(beast, "Pose", [1], lambda frame: {"head": (1, 0, 0)}, play=False))
    export(beast, [keep(beast, rigs.walk(beast, "Trot", play=False))], "trot.bvh", scene)
    for suffix in (".glb", ".fbx", ".blend"):
        save_with_blender(tmp_path / f"beast{suffix}")
    pairs_file(tmp_path / "pairs.json", zip(rigs.LEGS, rigs.LEGS, strict=True))
    return tmp_path


def transfer(cli, line):
    status, out, err = cli("transfer", *line.split())
    assert status == 0, err
    return out


def result(path, bones=("hips", *FEET, "front_foot.L", "tail.3")):
    file = import_file(path, new_file(), retime=False)
    return file.fps, tuple(file.rig.animation_data.action.frame_range), rigs.places(rigs.play(file.rig, FRAMES, bones))


@pytest.mark.every_blender
def test_every_format_gives_the_same_motion_at_the_sources_rate(cli, files):
    common = "--source stroll.bvh --pairs pairs.json"
    transfer(cli, f"{common} --target beast.blend --example-action Trot --output a.blend")
    fps, frames, wanted = result("a.blend")
    assert (fps, frames) == (30, (1, 49))
    assert wanted[-1, 0, 1] < wanted[0, 0, 1] - 0.8
    for given, output in [
        ("--example trot.bvh", "new/b.BVH"),
        ("--target beast.glb --example-action trot", "c.fbx"),
        ("--target beast.fbx --example trot.bvh", "d.glb"),
        ("--example beast.fbx --example-action Trot", "e.gltf"),
    ]:
        transfer(cli, f"{common} {given} --output {output}")
        fps, frames, got = result(output)
        assert (fps, frames) == (30, (1, 49))
        assert np.abs(got - wanted).max() < 2e-3, given


@pytest.mark.parametrize(("target", "example"), [("beast.glb", "Trot"), ("trot.bvh", "trot")])
def test_pairs_and_examples_are_proposed_and_printed(target, example, cli, files):
    out = transfer(cli, f"--source stroll.bvh --target {target} --output out.glb")
    assert f'Examples: "{example}"\n' in out
    assert "  thigh.L -> thigh.L\n" in out and "  foot.R -> foot.R\n" in out


def test_a_setting_changes_the_result(cli, files):
    transfer(
        cli, "--source stroll.bvh --example trot.bvh --pairs pairs.json --set root_motion=in_place --output out.bvh"
    )
    assert np.ptp(result("out.bvh")[2][:, 0, 1]) < 0.1


def test_a_verdict_comes_with_the_frames_and_advice_of_its_findings(cli, files):
    sliding = "--set plant_feet=false --set stride_scale=2"
    out = transfer(cli, f"--source stroll.bvh --target beast.blend --pairs pairs.json {sliding} --output a.glb")
    assert re.search(r"\nREVIEW: foot sliding\n  Foot sliding, frames \d+ to \d+: .* Turn on Plant Feet.\n", out)


def test_an_actions_name_is_looked_up_in_its_own_file(cli, files):
    person = rigs.biped()
    bpy.data.batch_remove([bpy.data.objects["Beast"], *bpy.data.actions])
    keep(person, rigs.walk(person, "Trot", cycles=3, travel=True))
    keep(person, rigs.attack(person))
    save_with_blender(files / "person.glb")
    transfer(cli, "--source person.glb --source-action Trot --target beast.glb --example-action Trot --output out.glb")
    assert result("out.glb")[1] == (1, 73)
    assert bpy.data.actions.keys() == ["Beast_Trot"]


@pytest.mark.parametrize("suffix", [".blend", ".glb", ".fbx"])
def test_one_file_with_two_armatures_can_be_source_and_target(suffix, cli, files):
    new_file()
    rigs.walk(rigs.biped(), "Stroll", cycles=2, travel=True)
    rigs.walk(rigs.quadruped(), "Trot")
    both = save_with_blender(files / f"both{suffix}").name
    line = f"--source {both} --source-action Stroll --target {both} --pairs pairs.json --output out.bvh"

    status, _, err = cli("transfer", *line.split())
    assert status == 1 and re.search('"Beast".*choose one with --target-armature', err)

    transfer(cli, f"{line} --target-armature beast --source-armature person --example-action Trot")
    _, frames, places = result("out.bvh")
    assert frames == (1, 49) and np.ptp(places[:, 0, 1]) > 0.8


def test_a_second_armature_is_named_as_left_out(cli, shared, tmp_path):
    files = ["--source", shared / "data/cmu/02_01.bvh", "--target", shared / "data/quaternius/Dragon.fbx"]
    status, out, _ = cli("transfer", *files, "--output", tmp_path / "dragon.glb")
    assert status == 0 and 'Target: "DragonArmature". An export leaves out "EyeArmature"' in out


@pytest.mark.parametrize("role", ["--source", "--target", "--example"])
def test_scripts_in_a_blend_file_never_run(role, cli, files):
    mark = files / "mark"
    script = bpy.data.texts.new("startup.py")
    script.write(f"open({str(mark)!r}, 'w').close()")
    script.use_module = True
    beast = bpy.data.objects["Beast"]
    beast["script"] = script
    rigs.walk(beast, "Amble")
    beast.pose.bones["head"].driver_add("location", 0).driver.expression = f"open({str(mark)!r}, 'w').close() or 0"
    save_with_blender(files / "scripted.blend")
    bpy.ops.wm.open_mainfile(filepath=str(files / "scripted.blend"), use_scripts=True)
    mark.unlink()  # so they do run where they may

    given = {"--source": "stroll.bvh", "--target": "beast.glb", "--example": "trot.bvh"} | {role: "scripted.blend"}
    transfer(cli, " ".join(map(" ".join, given.items())) + " --pairs pairs.json --output out.glb")

    assert not mark.exists()


@pytest.mark.every_blender
def test_bad_input_gets_one_sentence_and_writes_nothing(cli, files):
    write(files / "cut.bvh", (files / "stroll.bvh").read_text()[:-400])
    (files / "cut.blend").write_bytes((files / "beast.blend").read_bytes()[:3000])
    write(files / "cut.json", '{"mapping": [{"sour')
    write(files / "out.glb", "yesterday's")
    pairs_file(files / "wings.json", [("thigh.L", "wing")])
    before = {path: path.read_bytes() for path in files.iterdir()}
    for change, message in {
        "--source nothing.bvh": 'There is no file "nothing.bvh"',
        "--source cut.bvh": '"cut.bvh" is cut off',
        "--source beast.glb --source-action Pose --target trot.bvh": '"Pose" has only one frame',
        "--source-action Gallop": 'has no action "Gallop": it has "stroll"',
        "--source beast.blend --target beast.blend": "cannot be its own source",
        "--target cut.blend": '"cut.blend" is cut off',
        "--target-armature Dog": 'has no armature "Dog": it has "Beast"',
        "--example-action Gallop": 'no action "Gallop" for the target, which has .*"Trot"',
        "--example nothing.fbx": 'There is no file "nothing.fbx"',
        "--set excluded=head,wing": 'has no "wing"',
        "--in-place --output out.blend": "root_motion=in_place",
        "--example Trot": "use --example-action",
        "--pairs cut.json": '"cut.json"',
        "--pairs wings.json": '"wing"',
        "--output out.obj": "must end in",
        "--output beast.glb": "is also an input",
        "--output out.glb/out.glb": "cannot be written",
        "--set follow=2": '"follow" takes a number from 0 to 1, not "2"',
        "--set root_motion=fly": '"root_motion" takes "source", "in_place" or "examples"',
        "--set haste=1": 'There is no setting "haste"',
    }.items():
        line = f"--source stroll.bvh --target beast.glb --pairs pairs.json --output out.glb {change}"
        status, _, err = cli("transfer", *line.split())
        assert status == 1, change
        assert re.fullmatch(f"motion2motion: .*{message}.*\n", err[err.index("motion2motion: ") :]), err
        assert {path: path.read_bytes() for path in files.iterdir()} == before


def test_excluded_bones_are_set_by_name(cli, files):
    line = "--source stroll.bvh --target beast.blend --pairs pairs.json --output out.blend"
    swings = []
    for flags in ("", "--set excluded=tail.2,tail.3"):
        transfer(cli, f"{line} {flags}")
        base, tip = result("out.blend", ["tail.1", "tail.3"])[2].swapaxes(0, 1)
        swings.append(np.ptp(np.linalg.norm(tip - base, axis=1)))
    assert swings[0] > 100 * swings[1]


@pytest.mark.parametrize(
    ("pairs", "flags", "warning"),
    [
        ([], "", ""),
        ([("hand.L", "foot.L")], "", 'pair 7: "foot.L" is also paired in row'),
        ([("hand.L", "front_foot.R")], "", "pair 7: Sides are crossed"),
        ([], "--set name_pattern=Mine", 'only a batch uses "name_pattern"'),
        ([], "--output out.blend", "runs at 30 frames a second, so the target's own actions, made for 24"),
    ],
)
def test_what_is_likely_a_slip_gets_a_warning(cli, files, pairs, flags, warning):
    pairs_file(files / "pairs.json", [*zip(rigs.LEGS, rigs.LEGS, strict=True), *pairs])
    line = f"--source stroll.bvh --target beast.glb --pairs pairs.json --output out.glb {flags}"
    status, _, err = cli("transfer", *line.split())
    assert status == 0 and (warning in err if warning else not err)


def test_a_wrong_flag_is_a_usage_error(cli):
    status, _, err = cli("transfer", "--source", "walk.bvh")
    assert status == 2 and "required: --output" in err


@pytest.mark.every_blender
def test_the_version_names_blenders_too(cli):
    status, out, _ = cli("--version")
    assert status == 0 and re.fullmatch(rf"motion2motion \d+\.\d+\.\d+, on Blender {bpy.app.version_string}\n", out)


def test_a_mocap_walk_onto_the_fox(cli, shared, tmp_path):
    source_bones = [f"{side}{part}" for side in ("Left", "Right") for part in ("UpLeg", "Leg", "Foot")]
    fox_bones = ["b_LeftLeg01_015", "b_LeftLeg02_016", "b_LeftFoot01_017"]
    fox_bones += ["b_RightLeg01_019", "b_RightLeg02_020", "b_RightFoot01_021"]
    walk = shared / "data/cmu/02_01.bvh"
    status, _, err = cli(
        *("transfer", "--source", walk, "--target", shared / "data/khronos_fox/Fox.glb"),
        *("--example-action", "Walk", "--example-action", "Run", "--output", tmp_path / "fox.glb"),
        *("--pairs", pairs_file(tmp_path / "pairs.json", zip(source_bones, fox_bones, strict=True))),
    )
    assert status == 0, err

    scene = new_file()
    fox, person = (import_file(path, scene, retime=False) for path in (tmp_path / "fox.glb", walk))
    assert (fox.fps, tuple(fox.rig.animation_data.action.frame_range)) == (120, (1, 343))
    frames = range(5, 344, 4)
    limbs = ["b_Hip_01", "b_LeftFoot02_018", "b_RightFoot02_022", "b_LeftHand_011", "b_RightHand_08"]
    hips, left, right, front_left, front_right = rigs.places(rigs.play(fox.rig, frames, limbs)).swapaxes(0, 1)
    theirs = rigs.places(rigs.play(person.rig, frames, ["Hips", "LeftToeBase", "RightToeBase"])).swapaxes(0, 1)
    forward, their_forward = (path[-1] - path[0] for path in (hips, theirs[0]))
    assert rigs.degrees_apart(*(way / np.linalg.norm(way) for way in (forward, their_forward))) < 5
    assert np.corrcoef((left - right) @ forward, (theirs[1] - theirs[2]) @ forward)[0, 1] > 0.9
    assert np.ptp((front_left - front_right) @ forward) > 0.5 * np.ptp((left - right) @ forward)


@pytest.mark.every_blender
@pytest.mark.skipif(bpy.app.version < (4, 5), reason="The files were saved by Blender 5.0.")
def test_an_example_file_that_links_its_rig_from_the_target_file(cli, shared, tmp_path):
    folder = shared / "data" / "mesh2motion_blend"
    rig, walk = folder / "rig-fox.blend", folder / "fox" / "animation-fox-walk.blend"
    source = shared / "data" / "cmu" / "02_01.bvh"
    status, out, err = cli(
        "transfer", "--source", source, "--target", rig, "--example", walk, "--output", tmp_path / "fox.glb"
    )
    assert (status, err) == (0, "")
    assert "PASS" in out  # with no example, its front legs would drag


@pytest.mark.every_blender
def test_an_fbx_character_that_imports_as_transparent_is_exported_visible(cli, shared, tmp_path):
    data, output = shared / "data", tmp_path / "trex.glb"
    cli(
        "transfer",
        "--source",
        data / "cmu" / "02_01.bvh",
        "--target",
        data / "quaternius" / "Trex.fbx",
        "--output",
        output,
    )
    content = output.read_bytes()
    materials = json.loads(content[20 : 20 + int.from_bytes(content[12:16], "little")])["materials"]
    assert {material.get("alphaMode", "OPAQUE") for material in materials} == {"OPAQUE"}
