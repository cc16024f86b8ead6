"""The animator's corrections to a reading: parts, up and the stance."""

import math

import bpy
import numpy as np
import pytest
import rigs
from mathutils import Euler

from motion2motion.scene.setup.pairs import target_body
from motion2motion.scene.viewport import reading

pytestmark = pytest.mark.every_blender
BOW = 0.5  # radians
TRUNK = ["chest", "head"]


def bowing(**settings):
    """A source that is upright on frame 1 and bowed from frame 11, and a like target."""
    source, target = rigs.biped("Source"), rigs.biped("Target")
    rigs.clip(source, "Bow", range(1, 31), lambda frame: {"spine": (BOW * min((frame - 1) / 10, 1), 0, 0)})
    rigs.set_up(target, source, pairs=["spine", *TRUNK, *rigs.LEGS], **settings)
    return source, target


def lean(target, frame=25):
    direction = rigs.directions(rigs.play(target, [frame], ["chest"]))[0, 0]
    return math.atan2(-direction[1], direction[2])


def kinds(target):
    body = target_body(target, bpy.context.scene)
    return {body.skeleton.names[joint]: part.kind for part in body.parts for joint in part.joints}


@pytest.mark.parametrize("method", ["POSE", "FRAME", "ACTION"])
def test_the_sources_stance_stands_for_the_targets_and_the_preview_follows(scene, method):
    source, target = bowing(preview=True)
    held = rigs.clip(source, "Held", [1, 9], lambda frame: {"spine": (BOW, 0, 0)}, play=False)
    assert lean(target) == pytest.approx(BOW, abs=0.03)
    bpy.ops.m2m.set_stance(rig="SOURCE", method=method, frame=20, action=held.name * (method == "ACTION"))
    assert lean(target) == pytest.approx(0, abs=0.03) and lean(target, 1) == pytest.approx(-BOW, abs=0.03)
    bpy.ops.m2m.set_stance(rig="SOURCE", method="AUTO")
    assert lean(target) == pytest.approx(BOW, abs=0.03)


def test_the_targets_stance_is_saved_with_it(tmp_path):
    _, target = bowing()
    target.pose.bones["spine"].rotation_quaternion = Euler((0.2, 0, 0)).to_quaternion()
    stoop = lean(target)
    bpy.ops.m2m.set_stance(method="POSE")
    target.pose.bones["spine"].rotation_quaternion = (1, 0, 0, 0)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "saved.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "saved.blend"))
    target = bpy.context.scene.m2m.target
    rigs.bake(target)
    assert abs(stoop) > 0.1 and [lean(target, 1), lean(target)] == pytest.approx([stoop, stoop + BOW], abs=0.03)


def test_undo_takes_a_stance_back():
    bowing(preview=True)
    bpy.ops.ed.undo_push(message="Set up")
    bpy.ops.m2m.set_stance(rig="SOURCE", method="FRAME", frame=20)
    bpy.ops.ed.undo_push(message="Set Stance")
    assert lean(bpy.context.scene.m2m.target) == pytest.approx(0, abs=0.03)
    bpy.ops.ed.undo()
    assert lean(bpy.context.scene.m2m.target) == pytest.approx(BOW, abs=0.03)


@pytest.mark.parametrize(
    ("bones", "part", "expected"),
    [
        (["front_shin.L", "front_shin.R"], "ARM", {"front_thigh.L": "arm", "front_foot.R": "arm", "thigh.L": "leg"}),
        (["front_thigh.L", "front_thigh.R"], "WING", {"front_shin.L": "wing"}),
        (["front_thigh.L", "front_thigh.R"], "SECONDARY", {"front_shin.L": None, "shin.L": "leg"}),
        (["tail.1"], "SECONDARY", {"tail.2": None}),
        (["chest"], "HEAD", {"chest": "head"}),
    ],
)
def test_a_bones_part_can_be_set_and_taken_back(bones, part, expected):
    _, target = rigs.person_and_beast(1)
    before = kinds(target)
    for bone in bones:
        bpy.ops.m2m.set_part(bone=bone, part=part)
    assert {bone: kinds(target).get(bone) for bone in expected} == expected
    for bone in bones:
        bpy.ops.m2m.set_part(bone=bone, part="AUTO")
    assert kinds(target) == before and not target.m2m_body.parts


def test_arms_can_be_made_legs_and_a_plait_a_tail():
    _, target = bowing()
    rigs.add_bones(target, rigs.chain(["plait", "plait end"], "chest", [(0, 0.1, z) for z in (1.4, 1.2, 1.0)]))
    for bone, part in (("forearm.L", "LEG"), ("forearm.R", "LEG"), ("plait", "TAIL")):
        bpy.ops.m2m.set_part(bone=bone, part=part)
    assert [kinds(target)[bone] for bone in ("hand.R", "shin.L", "plait end")] == ["leg", "leg", "tail"]


def test_up_can_be_given_and_the_shown_reading_follows(scene):
    source, target = bowing()
    reading.update()
    assert reading.of(target, source).summary == "2 legs, 2 arms, 1 head. It stands in its rest pose, with +Z up."
    source.rotation_euler.y, source.m2m_body.up = math.pi / 2, "POS_X"
    bpy.context.view_layer.update()
    reading.update()
    assert reading.of(target, source).summary.endswith("+X up.")
    rigs.bake(target)
    assert abs(lean(target)) == pytest.approx(BOW, abs=0.03)
    source.m2m_body.up = "POS_Z"
    reading.update()
    assert reading.of(target, source).summary.endswith("+Z up.")


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: bpy.ops.m2m.set_stance(rig="SOURCE", method="FRAME", frame=99), "Frame 99 is not in"),
        (lambda: bpy.ops.m2m.set_stance(method="ACTION"), "has no animation"),
        (lambda: bpy.ops.m2m.set_stance(method="ACTION", action="Gone"), 'no action named "Gone"'),
        (lambda: bpy.ops.m2m.set_part(bone="fin", part="ARM"), 'no bone named "fin"'),
    ],
)
def test_bad_input_names_its_cause_and_changes_nothing(call, cause):
    both = bowing()
    with pytest.raises(RuntimeError, match=cause):
        call()
    assert not np.any([bool(rig.m2m_body.stance or rig.m2m_body.parts) for rig in both])


def test_a_damaged_stance_is_named():
    source, target = bowing()
    source.m2m_body.stance = '{"hips": [1, 2]}'
    with pytest.raises(RuntimeError, match='stance of "Source" cannot be read'):
        rigs.bake(target)
