"""BVH files as mocap programs and text editors really save them."""

import itertools
import re

import bpy
import numpy as np
import pytest
import rigs
from sample_files import NAMES, bvh, write

from motion2motion.core.errors import UserError
from motion2motion.core.rig.armature import MAX_FRAMES
from motion2motion.scene.files import export, import_file
from motion2motion.scene.files.scratch import set_scene_fps

pytestmark = pytest.mark.every_blender
ORDERS = ["".join(order) for order in itertools.permutations("XYZ")]
SAVED_AS = {
    "clean": lambda text: text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "tabs": lambda text: text.replace(" ", "\t"),
    "indented": lambda text: text.replace("\n", "  \n\t "),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n\n"),
    "no last newline": lambda text: text.rstrip(),
    "brace on the joint's line": lambda text: text.replace("\n{", " {"),
    "lower case keywords": lambda text: re.sub(r"\b[A-Z]{4,}\b|End Site|.rotation", lambda word: word[0].lower(), text),
    "one frame too few stated": lambda text: text.replace("Frames: 9", "Frames: 8"),
    "exponents": lambda text: text.replace("90.000", "9.0E+01"),
}


def assert_plays(path, scene, places, names=NAMES):
    file = import_file(path, scene, retime=False)
    assert file.rig.data.bones.keys() == names
    assert tuple(file.rig.animation_data.action.frame_range) == (1, len(places))
    assert np.abs(rigs.places(rigs.play(file.rig, range(1, len(places) + 1))) - places).max() < 2e-3
    return file


@pytest.mark.parametrize("variant", SAVED_AS)
def test_however_it_was_saved(variant, tmp_path, scene):
    text, places = bvh()
    assert_plays(write(tmp_path / "TAKE.BVH", SAVED_AS[variant](text)), scene, places)


@pytest.mark.parametrize("orders", [*([order] for order in ORDERS), ORDERS], ids="-".join)
def test_any_rotation_order(orders, tmp_path, scene):
    text, places = bvh(orders=orders)
    assert_plays(write(tmp_path / "take.bvh", text), scene, places)


@pytest.mark.parametrize("filling", ["offsets", "zeros", "sliding"])
def test_six_channels_on_every_joint(filling, tmp_path, scene):
    text, places = bvh(six_channels=filling)
    assert_plays(write(tmp_path / "take.bvh", text), scene, places)


@pytest.mark.parametrize(("order", "six_channels"), [("ZXY", None), ("YXZ", None), ("XYZ", "sliding")])
def test_it_goes_out_with_the_names_units_and_axes_it_came_with(order, six_channels, tmp_path, scene):
    names = ["Bassin", "Left Leg", "Tibia é", "右脚", 'say "shin"', "a\\b", "End"]
    text, places = bvh(names, [order], six_channels, frame_time="0.0083333")
    file = assert_plays(write(tmp_path / "mon été.bvh", text), scene, places, names)
    set_scene_fps(scene, file.fps)

    assert export(file.rig, [file.action("mon été")], tmp_path / "out.bvh", scene).matches

    written = (tmp_path / "out.bvh").read_text(encoding="utf-8")

    def offsets(text):
        return np.array(re.findall(r"OFFSET (\S+) (\S+) (\S+)", text), float)

    assert np.abs(offsets(written) - offsets(text)).max() < 1e-4
    assert set(re.findall(r"(.)rotation (.)rotation (.)rotation", written)) == {tuple(order)}
    assert assert_plays(tmp_path / "out.bvh", scene, places, names).fps == 120


@pytest.mark.parametrize(("frame_time", "fps"), [("0.0083", 120), (".04", 25), ("0.033367", 29.97), ("0.08", 12.5)])
def test_a_rounded_frame_time_gives_the_rate_meant(frame_time, fps, tmp_path, scene):
    path = write(tmp_path / "take.bvh", bvh(frame_time=frame_time)[0])
    assert import_file(path, scene).fps == pytest.approx(fps, abs=1e-3)


def test_a_file_cut_off_anywhere_is_refused(tmp_path, scene):
    text = bvh()[0]
    ends_of_lines = [match.end() for match in re.finditer("\n", text)][:-1]
    for end in [*ends_of_lines, *range(10, text.rindex(" "), 13)]:
        with pytest.raises(UserError, match='"cut.bvh" is cut off'):
            import_file(write(tmp_path / "cut.bvh", text[:end]), scene)
    assert not bpy.data.objects and not bpy.data.actions


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("90.000", "90,000", '"90,000" on line 52, where a number written with a decimal point belongs'),
        ("90.000", "nan", '"nan" on line 52'),
        ("3.000 ", "", "23 values on line 53, and its joints have 24 channels"),
        ("Xrotation", "Wrotation", 'channel "Wrotation" on line 5'),
        ("0.0333333", "0", "Frame Time of 0"),
        ("Frames: 9", f"Frames: {MAX_FRAMES + 1}", f"the limit is {MAX_FRAMES:,}"),
        ("HIERARCHY", "<html>", "not a BVH file"),
    ],
)
def test_a_damaged_file_is_refused_with_the_cause(right, wrong, message, tmp_path, scene):
    with pytest.raises(UserError, match=re.escape(message)):
        import_file(write(tmp_path / "take.bvh", bvh()[0].replace(right, wrong, 1)), scene)


def test_another_encoding_is_named_not_guessed(tmp_path, scene):
    (tmp_path / "take.bvh").write_bytes(bvh(["Bassin é", *NAMES[1:]])[0].encode("cp1252"))
    with pytest.raises(UserError, match="save it as UTF-8"):
        import_file(tmp_path / "take.bvh", scene)


def test_exported_names_are_single_words_and_stay_apart(tmp_path, scene):
    rig, names = rigs.biped(), {"hand.L": "Bip01 L Hand", "hand.R": "Bip01_L_Hand", "head": "Bip01\u3000L Hand"}
    walk = rigs.walk(rig)
    for old, new in names.items():
        rig.data.bones[old].name = new
    assert export(rig, [walk], tmp_path / "out.bvh", scene).matches
    lines = [line.split() for line in (tmp_path / "out.bvh").read_text("utf-8").splitlines()]
    joints = [words[1:] for words in lines if words[0] in ("ROOT", "JOINT")]
    assert {len(words) for words in joints} == {1} and len({words[0] for words in joints}) == len(rig.data.bones)
    assert import_file(tmp_path / "out.bvh", scene).rig.data.bones["Bip01_L_Hand"].parent.name == "forearm.R"
