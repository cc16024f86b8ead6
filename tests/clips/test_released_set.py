"""A set of clips that version 2.0 saved. Neither the file nor these values may ever change."""

from pathlib import Path

import bpy
import pytest
from clip_lists import click, distance_to, names, reopened

pytestmark = pytest.mark.every_blender


def test_a_set_saved_by_version_2_0_opens_whole(tmp_path):
    """The fixture is `person_and_beast(cycles=1.5)` with three directed clips after Bake All, saved in Blender 4.2."""
    bpy.ops.wm.open_mainfile(filepath=str(Path(__file__).parents[1] / "fixtures" / "clips-2.0.blend"))
    target = reopened(tmp_path / "again.blend")
    assert names(target) == ["Stroll", "Bite", "Hurry"] and all(row.action for row in target.m2m.clips)
    assert (target.m2m.active_clip, target.m2m.mirror) == (2, True)
    assert (target.m2m_live.port, target.m2m_live.smoothing) == (39540, 0.75)

    setup = click(target, "Stroll")
    assert (setup.gait, setup.exaggeration, setup.speed, setup.mirror) == ("OWN", 1.5, 1.25, False)
    assert setup.pairs[0].exaggeration == 0.75 and [row.action.name for row in setup.examples] == ["Trot"]
    assert [(row.frame_start, row.frame_end, row.follow, row.gait) for row in setup.ranges] == [(4, 12, 0.25, "SOURCE")]
    click(target, "Bite")
    assert (setup.source_action.name, setup.start_pose.name) == ("Attack", "Trot")
    assert (setup.follow_through, setup.smooth_jitter, len(setup.ranges)) == (0.5, 0.25, 0)
    assert [(row.bone, row.frame_start, row.frame_end) for row in setup.pins] == [("head", 29, 31)]

    bpy.ops.m2m.bake(update=True)
    assert distance_to(target, "Bite", 30, "head", bpy.data.objects["Marker"].location) < 0.02
