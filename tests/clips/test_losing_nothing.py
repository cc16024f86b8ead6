"""Update Bake, duplicates, renames and removals leave the animator's work alone."""

import resource
import signal
import sys
from pathlib import Path

import bpy
import pytest
import rigs
from clip_lists import choose, click, distance_to, duplicate, keys, names, played, reopened, stale

from motion2motion.core.errors import UserError
from motion2motion.scene.animation.actions import curves_of
from motion2motion.scene.files.blend import save_blend
from motion2motion.scene.files.glb import read_glb
from motion2motion.scene.setup import directing
from motion2motion.scene.transfer import corrections

pytestmark = pytest.mark.every_blender
SCALE = 'pose.bones["tail.1"].scale'
EDITS = {
    "muted group": lambda action: setattr(curves_of(action)[0].group, "mute", True),
    "lock": lambda action: setattr(curves_of(action)[0], "lock", True),
    "breakdown": lambda action: setattr(curves_of(action)[0].keyframe_points[0], "type", "BREAKDOWN"),
    "footfall": lambda action: setattr(action.pose_markers[0], "frame", 3),
    "no digest": lambda action: action["m2m_bake"].pop("digest"),
}


def test_update_bake_asks_before_it_drops_any_edit(target):
    for edit in EDITS.values():
        edit(rigs.bake())
        bpy.ops.m2m.review()
        with pytest.raises(RuntimeError, match="were edited"):
            bpy.ops.m2m.bake(update=True)


def test_update_bake_moves_the_footfalls_and_keeps_other_markers(target):
    updated = rigs.bake()
    updated.pose_markers.new("Bark").frame = 4
    before, target.m2m.mirror = [(marker.frame, marker.name) for marker in updated.pose_markers], True
    bpy.ops.m2m.bake(update=True)
    now, anew = ({(m.frame, m.name) for m in action.pose_markers} for action in (updated, rigs.bake()))
    assert now == anew | {(4, "Bark")} != set(before)


@pytest.mark.parametrize("saved", [False, True])
def test_a_duplicate_gets_results_and_corrections_of_its_own(target, tmp_path, saved):
    corrections.set_key(target, SCALE, 0, 1, 1.5)
    choose(target, "March")
    corrections.set_key(target, SCALE, 0, 1, 1.25)
    bpy.ops.m2m.bake_all()
    before = keys(target)
    twin = duplicate(target)
    twin.name = "A twin"  # first in the file
    if saved:
        twin = reopened(tmp_path / "twins.blend")
    for name in names(twin):
        click(twin, name).mirror = True
        corrections.set_key(twin, SCALE, 0, 5, 3.0)
        bpy.ops.m2m.bake(update=True)
    target = bpy.context.scene.m2m.target = bpy.data.objects["Beast"]
    assert keys(target) == before and not stale(target)
    result, target.m2m.follow = target.m2m.clips["March"].action, 0.3
    bpy.ops.m2m.bake(update=True)
    assert target.m2m.clips["March"].action == result and keys(target) != before


def test_an_action_is_corrections_only_while_a_clip_uses_it_so(target):
    def is_proposed():
        target.m2m.examples.clear()
        target.m2m.corrections or bpy.ops.m2m.propose_examples()
        return "Sway" in [row.action.name for row in target.m2m.examples]

    target.m2m.corrections = rigs.walk(target, "Sway", play=False)
    choose(target, "March")
    assert not is_proposed()
    choose(target, "Stroll").corrections = None
    assert is_proposed()


def test_a_correction_of_a_bone_that_is_gone_is_named(target):
    corrections.set_key(target, SCALE, 0, 1, 1.5)
    target.data.bones["tail.1"].name = "Stump"
    with pytest.raises(RuntimeError, match='no bone named "tail.1"'):
        rigs.bake()


USES = {
    "constraint": lambda other, marker: setattr(other.constraints.new("TRACK_TO"), "target", marker),
    "child": lambda other, marker: setattr(other, "parent", marker),
    "driver": lambda other, marker: setattr(
        other.driver_add("location", 0).driver.variables.new().targets[0], "id", marker
    ),
    "none": None,
}


@pytest.mark.parametrize("use", USES)
def test_a_pins_empty_goes_with_it_unless_it_has_another_use(target, use):
    marker = directing.add_pin(target, "head", (3, 5), False, bpy.context.evaluated_depsgraph_get())
    choose(target, "March")
    assert marker.hide_get()
    choose(target, "Stroll")
    if USES[use]:
        USES[use](target.m2m.source, marker)
    bpy.ops.m2m.remove_direction(kind="pin")
    assert ("Pin head" in bpy.data.objects) == bool(USES[use])


@pytest.mark.skipif(sys.platform == "win32", reason="It has no limit on a file's size.")
@pytest.mark.parametrize("share", [0.3, 0.75, 0.999])
def test_a_blend_file_that_is_cut_short_does_not_replace_the_earlier_one(target, tmp_path, share, capfd):
    save_blend(path := tmp_path / "out.blend")
    earlier, limits = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)  # as Python has it, but not Blender's executable
    with capfd.disabled(), pytest.raises(UserError, match="could not be saved"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (int(len(earlier) * share), limits[1]))
        try:
            save_blend(path)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert path.read_bytes() == earlier


def test_a_directed_set_up_of_the_last_release_opens_as_a_list_of_clips(tmp_path):
    """The fixture is `person_and_beast(cycles=1.5)`, directed, with two batches and an export list."""
    bpy.ops.wm.open_mainfile(filepath=str(Path(__file__).parents[1] / "fixtures" / "directed-1.0.blend"))
    target = reopened(tmp_path / "again.blend")
    setup, before = target.m2m, keys(target)
    assert [(row.name, row.action.name, row.use) for row in setup.clips] == [
        ("Trot", "Trot", True),
        ("Attack", "Beast_Attack", True),
        ("take", "Beast_take", False),
        ("Stroll", "Beast_Stroll", True),
    ]
    assert [(row.label, row.file) for row in setup.delivery.clips] == [("Attack", ""), ("take", "take.bvh")]
    assert [(row.bone, row.part) for row in target.m2m_body.parts] == [("tail.2", "SECONDARY")]
    assert (setup.active_clip, setup.gait, setup.follow_through, stale(target)) == (3, "SOURCE", 0, ["Stroll"])

    click(target, "Attack")
    assert (setup.source_action.name, len(setup.pairs), setup.mirror, len(setup.pins)) == ("Attack", 9, False, 0)
    assert (setup.gait, setup.follow_through) == ("SOURCE", 0)
    click(target, "Stroll")
    assert (setup.mirror, setup.follow, setup.ground.name) == (True, 0.75, "Ramp")
    assert [(row.frame_start, row.follow, row.example.name) for row in setup.ranges] == [(4, 0.25, "Trot")]
    assert [(row.bone, row.frame_end, row.is_down) for row in setup.contacts] == [("foot.L", 30, False)]

    bpy.ops.m2m.bake_all()
    assert {name for name in before if keys(target)[name] != before[name]} <= {"Stroll"} and not stale(target)
    assert setup.clips["Stroll"].action.name == "Beast_Stroll"
    assert distance_to(target, "Stroll", 17, "head", bpy.data.objects["Bowl"].location) < 0.02
    assert played(target, "Stroll", [9], ["tail.1"])[0, 0, :3, 0] @ rigs.pose(target, ["tail.1"])[0, :3, 0] > 2
    bpy.ops.m2m.export(filepath=str(tmp_path / "set.glb"), clips="LIST", preset="GODOT", force=True)
    exported = [clip["name"] for clip in read_glb(tmp_path / "set.glb")[0]["animations"]]
    assert [name.removesuffix("-loop") for name in exported] == ["Trot", "Bite", "Beast_Stroll"]
