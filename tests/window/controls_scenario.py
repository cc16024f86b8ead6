"""Settle an unsure reading with one click, then see a control rig's controls and put a limb on FK."""

import math
import sys
from importlib import import_module
from pathlib import Path

import bpy

sys.path[:0] = [str(Path(__file__).parent), str(Path(__file__).parents[1] / "support")]
import driver  # noqa: E402


def target():
    return driver.window().scene.m2m.target


def left_leg():
    return next(row.target_bone for row in target().m2m.pairs if row.source_bone == "thigh.L")


def scenario():
    rigs, hand_made = import_module("rigs"), import_module("hand_made_rigs")
    with driver.in_viewport():
        bpy.data.batch_remove(list(bpy.data.objects))
        hand_made.with_walking_source(hand_made.faceless()).m2m.source.location.x = -2
        bpy.ops.m2m.auto_pair()
    first = left_leg()
    yield from driver.open_sidebar()
    yield from driver.settle(40)
    yield from driver.shot("unsure")
    yield from driver.press("m2m.settle_reading", across=0.7)
    yield from driver.until(lambda: left_leg() != first, turns=100)

    with driver.in_viewport():
        rig = hand_made.ik_person()
        rig.location.x, rig.rotation_euler.z = 2, math.pi / 4
        rigs.set_up(rig, target().m2m.source, pairs=[*rigs.LEGS, "head"], active_pair=1)
        copy = rig.pose.bones["head"].constraints.new("COPY_ROTATION")
        copy.target, copy.subtarget = rig, "chest"
    controls = import_module("motion2motion.scene.setup.controls")
    yield from driver.until(lambda: controls.known(target()) and controls.switchable_limbs(target()), turns=300)
    yield from driver.settle(10)
    yield from driver.shot("controls")
    yield from driver.press("m2m.set_limb_mode", across=0.85)
    yield from driver.until(lambda: controls.known(target()).controls_of("shin.L") == ["shin.L"], turns=300)
    yield from driver.settle(10)
    yield from driver.shot("controls-fk")


driver.run(scenario)
