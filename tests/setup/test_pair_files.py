import json
import math
from pathlib import Path

import bpy
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pairing_rigs import person, rows, set_up

from motion2motion.core.errors import UserError
from motion2motion.core.pairing import formats
from motion2motion.core.rig.names import BoneFinder
from motion2motion.scene.setup import pair_presets, pairs

LEGS = [("mixamorig:LeftUpLeg", "DEF-thigh.L"), ("mixamorig:LeftFoot", "DEF-foot.L")]
BMAP = (
    "thigh.l%False%ABSOLUTE%0.0,0.0,0.0%1.0%Y%\nLeftUpLeg\nFalse\nFalse\n\n"
    "None\nHead\nFalse\nFalse\n\n"
    "foot.l\nLeftFoot\nFalse\nTrue\n"
)
MAPS = {
    "research.json": {
        "root_joint": "Hips",
        "mapping": [{"source": "leftupleg", "target": "thigh_L__x9Q"}, {"source": "Left Foot", "target": "FOOT.L"}],
    },
    "map.bmap": BMAP,
    "windows.bmap": "\ufeff" + BMAP.replace("\n", "\r\n"),
    "mwni.blend-retarget": {
        "mappings": [
            {"source": "LeftUpLeg", "target": "DEF-thigh.L", "rest": [1, 0]},
            {"source": "", "target": "DEF-spine"},
            {"source": "mixamorig1:LeftFoot", "target": "DEF-foot.L"},
        ]
    },
    "keemap.txt": {
        "bones": [
            {"SourceBoneName": "LeftUpLeg", "DestinationBoneName": "DEF-thigh.L"},
            {"SourceBoneName": "LeftLeg", "DestinationBoneName": "DEF-shin.L", "postion_type": "POLE"},
            {"SourceBoneName": "LeftFoot", "DestinationBoneName": "DEF-foot.L", "set_bone_position": True},
            {},
        ]
    },
}


@pytest.fixture
def target():
    return set_up(person("Mixamo"), person("Rigify"), [("mixamorig:Head", "DEF-spine.006")])


@pytest.fixture
def load(target, tmp_path):
    def load(content, name="pairs.json"):
        content = json.dumps(content) if isinstance(content, dict) else content
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return pairs.load_pairs(target, tmp_path / name)

    return load


@pytest.mark.parametrize("name", MAPS)
def test_other_tools_maps_give_the_same_pairs(target, load, name):
    notes = load(MAPS[name], name)
    assert rows(target) == LEGS
    assert len(notes) == 1 and notes[0].startswith("Not imported")


def test_rokoko_corrections_overrule_auto_pair(target, load):
    bones = {"leftLeg": ["def-toe.l"], "custom_bone_neck": ["neck", "def-spine.006"], "head": ["nobody"]}
    notes = load({"rokoko_custom_names": True, "version": 1, "bones": bones, "shapes": {}})
    assert rows(target)[:2] == [("mixamorig:LeftLeg", "DEF-toe.L"), ("mixamorig:Neck", "DEF-spine.006")]
    assert ("mixamorig:RightHand", "DEF-hand.R") in rows(target)
    assert "nobody" in notes[0]


def test_unknown_and_ambiguous_names_are_listed(target, load):
    target.data.bones["DEF-toe.L"].name = "DEF_foot_L"
    listed = [("LeftUpLeg", "thigh.L"), ("Wing", "hand.L"), ("LeftFoot", "foot.l")]
    notes = load({"mapping": [{"source": source, "target": bone} for source, bone in listed]})
    assert rows(target) == LEGS[:1]
    assert 'no bone "Wing"' in notes[0]
    assert '"DEF-foot.L" or "DEF_foot_L"' in notes[1]


def test_the_strictest_reading_wins():
    finder = BoneFinder(["thigh.L", "DEF-thigh.L", "Spine_1_1", "Spine11", "Head", "head"])
    assert [finder.matches(name) for name in ("THIGH_L", "def_thigh_l", "spine.1.1", "head", "HEAD", "")] == [
        ["thigh.L"], ["DEF-thigh.L"], ["Spine_1_1"], ["head"], ["Head", "head"], [],
    ]  # fmt: skip


@pytest.mark.every_blender
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ('{"mapping": [\n{"source": "Hips",}]}', "line 2.*a comma follows the last item"),
        ('// legs\n{"mapping": []}', "line 1.*a comment"),
        ('```json\n{"mapping": []}', "line 1.*reads ```json"),
        ('{"mapping": [{"source": ', "cut off"),
        ("[" * 100_000, "nested too deeply"),
        ('{"mapping": []}'.encode("utf-16"), "UTF-8"),
        ({"pairs": []}, '"mapping"'),
        ({"mapping": []}, "no pairs"),
        ({"mapping": [{"source": "Hips"}]}, 'row 1 has no "target"'),
        ({"mapping": [{"source": 3, "target": "spine"}]}, "in quotes"),
        ({"mapping": [{"source": "Hips", "target": "spine", "weight": math.nan}]}, "from 0 to 1"),
        ({"mapping": [{"source": "Hips", "target": "spine", "rotation_offset": [1]}]}, "three angles"),
        ('{"mapping": [{"source": "Hips", "source": "Head", "target": "spine"}]}', "given twice"),
        ({"mapping": [{"source": "thigh.L", "target": "LeftUpLeg"}]}, "other way round"),
        ({"mapping": [{"source": "Wing", "target": "Fin"}]}, '"Wing"'),
        ({"mapping": [{"source": "Hips", "target": "spine"}] * 5001}, "limit is 5000"),
        (BMAP.replace("\n\n", "\n"), "line 6"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_file_names_its_fault_and_changes_nothing(target, load, content, cause):
    with pytest.raises(UserError, match=cause):
        load(content)
    assert rows(target) == [("mixamorig:Head", "DEF-spine.006")]


@pytest.mark.every_blender
def test_saving_and_loading_keeps_weights_and_offsets(target, tmp_path):
    target.data.bones["DEF-spine.006"].name = target.m2m.pairs[0].target_bone = 'tête "1"'
    target.m2m.pairs[0].weight, target.m2m.pairs[0].rotation_offset = 0.25, (math.pi / 2, 0, -0.1)
    bpy.ops.m2m.save_pairs(filepath=str(tmp_path / "saved.json"))
    bpy.ops.m2m.clear_pairs()
    bpy.ops.m2m.load_pairs(filepath=str(tmp_path / "saved.json"))
    (row,) = target.m2m.pairs
    assert (row.target_bone, row.weight) == ('tête "1"', 0.25)
    assert tuple(row.rotation_offset) == pytest.approx((math.pi / 2, 0, -0.1), abs=1e-5)


@pytest.mark.every_blender
def test_a_file_from_version_1_0_still_opens(target):
    assert pairs.load_pairs(target, Path(__file__).parents[1] / "fixtures" / "pairs-1.0.json") == []
    assert rows(target) == [*LEGS, ("mixamorig:Head", "DEF-spine.006")]
    assert [row.weight for row in target.m2m.pairs] == [1, 0.25, 1]
    assert tuple(target.m2m.pairs[2].rotation_offset) == pytest.approx((math.pi / 2, 0, -math.pi / 4))


@given(st.lists(st.builds(formats.NamedPair, st.text(), st.text())))
def test_any_names_survive_the_file(named):
    assert formats.read(formats.write(named, "a", "b")).pairs == named


@pytest.mark.every_blender
def test_presets(target, tmp_path, monkeypatch):
    monkeypatch.setenv("BLENDER_USER_SCRIPTS", str(tmp_path))
    bpy.ops.m2m.save_pair_preset(name="Hero v1.2")
    assert pair_presets.preset_path("Hero v1.2").is_relative_to(tmp_path)
    assert pair_presets.preset_names() == ["Hero v1.2"]
    bpy.ops.m2m.clear_pairs()
    bpy.ops.m2m.load_pair_preset(name="Hero v1.2")
    assert rows(target) == [("mixamorig:Head", "DEF-spine.006")]
    bpy.ops.m2m.remove_pair_preset(name="Hero v1.2")
    assert pair_presets.preset_names() == []
    with pytest.raises(RuntimeError, match="needs a name"):
        bpy.ops.m2m.save_pair_preset(name="walk/run")
