"""Footfalls: pose markers on the bake, and times in the JSON report."""

import json

import bpy
import pytest
import rigs

from motion2motion.scene.animation.bake_record import BakeRecord
from motion2motion.scene.animation.footfalls import mark_footfalls

pytestmark = pytest.mark.every_blender


def markers(action):
    return [(marker.frame, marker.name) for marker in action.pose_markers]


def test_each_marker_is_where_a_foot_comes_to_rest(tmp_path):
    source, target = rigs.biped("Source"), rigs.biped()
    rigs.walk(source, cycles=3, travel=True)
    rigs.set_up(target, source)
    target.m2m.delivery.report_path = str(tmp_path / "report.json")

    bpy.ops.m2m.batch()

    action = target.m2m.delivery.clips[0].action
    rigs.actions.assign(target, action)
    assert sorted(name for _, name in markers(action)) == ["Footfall foot.L"] * 3 + ["Footfall foot.R"] * 3
    for frame, name in markers(action)[1:-1]:
        before, on, after = rigs.places(rigs.play(target, [frame - 4, frame + 1, frame + 3], [name.split()[1]]))[:, 0]
        assert abs(before - on).max() > 0.1 and abs(after - on).max() < 0.02
    (clip,) = json.loads((tmp_path / "report.json").read_text())["clips"]
    assert clip["loop"] is True
    assert clip["footfalls"] == [
        {"bone": name.split()[1], "frame": frame, "time": pytest.approx((frame - 1) / 24, abs=1e-4)}
        for frame, name in markers(action)
    ]


@pytest.mark.parametrize(
    ("loop", "spans", "frames"),
    [
        (False, [(1, 5), (12, 20), (30, 33)], [12]),
        (True, [(1, 5), (12, 15)], [1, 12]),
        (True, [(1, 5), (20, 20)], [1]),  # the last frame repeats the first
        (True, [(1, 5), (17, 20)], [17]),  # one contact, across the seam
        (True, [(1, 20)], []),
    ],
)
def test_a_foot_that_starts_down_has_landed_only_if_the_loop_says_so(loop, spans, frames):
    action = bpy.data.actions.new("Bake")
    BakeRecord("Source", loop=loop).store(action)
    mark_footfalls(action, {"paw": spans}, 1, 20)
    assert markers(action) == [(frame, "Footfall paw") for frame in frames]
