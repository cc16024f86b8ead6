"""Exporting the active action writes what the target plays, NLA included."""

import bpy
import numpy as np
import pytest
import rigs
from sample_files import new_file

from motion2motion.scene.animation.actions import HAS_SLOTS
from motion2motion.scene.files import import_file

pytestmark = pytest.mark.every_blender


@pytest.fixture
def target():
    """Its trot lies in a strip on frames 1 to 25, under a short fix that lifts the head."""
    _, target = rigs.person_and_beast(cycles=1)
    data = target.animation_data
    strip = data.nla_tracks.new().strips.new("Trot", 1, data.action)
    if HAS_SLOTS:
        strip.action_slot = data.action.slots[0]
    rigs.clip(target, "Fix", [1, 5], lambda frame: {"head": (0.1 * frame, 0, 0)})
    data.action_blend_type = "COMBINE"
    return target


def turns(rig, frames, bones):
    """Each bone's turn from rest, since the importer chooses its own bone axes."""
    rests = np.array([rig.data.bones[name].matrix_local.to_3x3() for name in bones])
    return rigs.play(rig, frames, bones)[..., :3, :3] @ np.linalg.inv(rests)


MIXES = {
    "combine": lambda data: None,
    "replace": lambda data: setattr(data, "action_blend_type", "REPLACE"),
    "half": lambda data: setattr(data, "action_influence", 0.5),
    "strips only": lambda data: setattr(data, "action", None),
    "solo": lambda data: setattr(data.nla_tracks[0], "is_solo", True),
    "repeated": lambda data: setattr(data.nla_tracks[0].strips[0], "repeat", 2),
}


@pytest.mark.parametrize(
    ("mix", "suffix", "previewing"), [*((mix, ".glb", False) for mix in MIXES), ("combine", ".bvh", True)]
)
def test_the_file_plays_as_the_target_does(target, mix, suffix, previewing, tmp_path):
    MIXES[mix](target.animation_data)
    last, bones = round(target.animation_data.nla_tracks[0].strips[0].frame_end), ["head", "shin.L", "front_foot.R"]
    expected = turns(target, range(1, last + 1), bones)
    target.m2m.preview = previewing
    bpy.ops.m2m.export(filepath=str(tmp_path / f"out{suffix}"), clips="ACTIVE")
    new_file()
    file = import_file(tmp_path / f"out{suffix}", bpy.context.scene)
    assert [tuple(action.frame_range) for action in file.actions.values()] == [(1, last)]
    assert np.abs(turns(file.rig, range(1, last + 1), bones) - expected).max() < 1e-3


def test_a_bake_that_hides_the_strips_keeps_its_own_length(target, tmp_path):
    target.animation_data.nla_tracks[0].strips[0].repeat = 4
    frames = tuple(rigs.bake().frame_range)
    bpy.ops.m2m.export(filepath=str(tmp_path / "out.glb"), clips="ACTIVE", force=True)
    (action,) = import_file(tmp_path / "out.glb", bpy.context.scene).actions.values()
    assert tuple(action.frame_range) == frames


def test_a_failed_clip_in_a_strip_holds_the_mix_back(target, tmp_path):
    bpy.data.actions["Trot"].m2m_review.verdict = "FAIL"
    with pytest.raises(RuntimeError, match='"Trot" failed its review'):
        bpy.ops.m2m.export(filepath=str(tmp_path / "out.glb"), clips="ACTIVE")
    assert not list(tmp_path.iterdir())


def test_tweak_mode_exports_the_whole_stack_and_stays_on(target, tmp_path):
    data, bones = target.animation_data, ["head", "shin.L"]
    expected = turns(target, range(1, 26), bones)
    data.nla_tracks.active = data.nla_tracks[0]
    data.nla_tracks[0].strips[0].select = data.use_tweak_mode = True
    bpy.ops.m2m.export(filepath=str(tmp_path / "out.glb"), clips="ACTIVE")
    assert data.use_tweak_mode
    file = import_file(tmp_path / "out.glb", bpy.context.scene)
    assert np.abs(turns(file.rig, range(1, 26), bones) - expected).max() < 1e-3
