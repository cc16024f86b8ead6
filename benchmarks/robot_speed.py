"""The rows of `speed.py` that time a dance on the G1."""

import tempfile
import xml.etree.ElementTree as ET
from functools import cache, partial
from pathlib import Path

import bpy
from scenes import SHARED, empty_scene, load, stretched
from timing import LINEAR, LONG_REPEATS, by_turns, timed

from motion2motion.core.steps import finish
from motion2motion.scene.animation import actions
from motion2motion.scene.clips.editing import add_steps
from motion2motion.scene.robot.stored import ROBOT
from motion2motion.scene.setup.pairs import pairs_of, set_pairs

G1 = SHARED / "robots/data/unitree_g1/g1.xml"
JOINTS, FRAMES, CLIP_FRAMES = 29, 300, 60
LEAST_RATE = 300  # frames a second


def with_chains(path, count):
    """Writes the G1 with this many more hinges, in chains of ten on its back. Each link has a shape that collides."""
    model = ET.parse(G1)
    model.find("compiler").set("meshdir", str(G1.with_name("assets")))
    for number in range(count):
        chain, place = divmod(number, 10)
        if place == 0:
            link, start = (
                model.find(".//body[@name='pelvis']"),
                f"-0.1 {chain % 4 * 0.04 - 0.06} {chain // 4 * 0.04 - 0.2}",
            )
        link = ET.SubElement(link, "body", name=f"strand_{number}", pos="-0.012 0 0" if place else start)
        ET.SubElement(link, "joint", name=f"strand_{number}", axis="0 1 0" if place % 2 else "0 0 1", range="-1 1")
        ET.SubElement(link, "geom", type="capsule", size="0.004", fromto="0 0 0 -0.012 0 0")
    model.write(path)
    return path


def robot_and_dancer(frames, robot=G1):
    scene = empty_scene()
    bpy.ops.m2m.import_robot(filepath=str(robot))
    target, (source, clips) = scene.m2m.target, load("cmu/131_01.bvh", scene)
    (dance,) = clips.values()
    actions.assign(source, stretched(source, dance, frames))
    bpy.data.actions.remove(dance)
    target.m2m.source, target.m2m.delivery.review_after_bake = source, False
    return target


@cache
def proposed_pairs():
    target = robot_and_dancer(10 * FRAMES)
    bpy.ops.m2m.auto_pair()
    return pairs_of(target)


def dance_scene(frames, robot=G1):
    pairs = proposed_pairs()
    set_pairs(target := robot_and_dancer(frames, robot), pairs)
    return target


def run(operator, **options):
    assert operator(**options) == {"FINISHED"}


def baked(frames, robot=G1):
    dance_scene(frames, robot)
    return timed(run, bpy.ops.m2m.bake)


def baked_set(clips):
    target = dance_scene(CLIP_FRAMES)
    for _ in range(clips - 1):
        target.m2m.source.animation_data.action.copy()
    finish(add_steps(target, bpy.context.scene, None))
    seconds = timed(run, bpy.ops.m2m.bake_all)
    assert sum(row.action is not None for row in target.m2m.clips) == clips
    return seconds


def robots():
    with tempfile.TemporaryDirectory() as folder:
        long = baked(10 * FRAMES)
        writing = timed(run, bpy.ops.m2m.export, filepath=f"{folder}/dance.csv")
        label = f"{10 * FRAMES:,} frames onto the G1 and into a CSV file, against {LEAST_RATE} frames a second"
        yield label, long + writing, 10 * FRAMES / LEAST_RATE, 1
        yield (
            "The same with its review",
            long + writing + timed(run, bpy.ops.m2m.review),
            10 * FRAMES / LEAST_RATE,
            None,
        )
        del dance_scene(10 * FRAMES).data[ROBOT]
        yield "That bake, against the same armature with no hard limits", long, timed(run, bpy.ops.m2m.bake), None
        many = with_chains(Path(folder) / "many.xml", 9 * JOINTS)
        usual, jointed = by_turns(partial(baked, FRAMES), partial(baked, FRAMES, many), repeats=LONG_REPEATS)
    yield "Ten times the frames, on the G1", long, usual, LINEAR
    yield "Ten times the joints, on the G1", jointed, usual, LINEAR
    yield (
        "Ten times the clips, on the G1",
        baked_set(20),
        *by_turns(partial(baked_set, 2), repeats=LONG_REPEATS),
        LINEAR,
    )


SUITES = (robots,)
