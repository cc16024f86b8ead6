"""Frames a second of processor time, from a dance to the G1's joint angles: `python benchmarks/robot_speed.py`

The baseline is the same bake onto the same armature as an ordinary rig, which has no hard limits.
"""

import io
import os
import sys
import tempfile
import time
import traceback
from contextlib import redirect_stdout
from pathlib import Path

import bpy
from scenes import SHARED, stretched

import motion2motion
from motion2motion.scene.animation import actions
from motion2motion.scene.files import import_file
from motion2motion.scene.robot.stored import ROBOT

FRAMES = 3000
AT_LEAST = 300


def set_up():
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    scene = bpy.context.scene
    scene.render.fps = 30
    bpy.ops.m2m.import_robot(filepath=str(SHARED / "robots/data/unitree_g1/g1.xml"))
    target, source = scene.m2m.target, import_file(SHARED / "data/cmu/131_01.bvh", scene).rig
    actions.assign(source, stretched(source, source.animation_data.action, FRAMES))
    target.m2m.source, target.m2m.delivery.review_after_bake = source, False
    bpy.ops.m2m.auto_pair()
    return target


def seconds(operator, **options):
    start = time.process_time()
    assert operator(**options) == {"FINISHED"}
    return time.process_time() - start


def main():
    motion2motion.register()
    with redirect_stdout(io.StringIO()), tempfile.TemporaryDirectory() as folder:
        set_up()
        baking = seconds(bpy.ops.m2m.bake)
        writing = seconds(bpy.ops.m2m.export, filepath=str(Path(folder) / "dance.csv"))
        reviewing = seconds(bpy.ops.m2m.review)
        del set_up().data[ROBOT]
        plain = seconds(bpy.ops.m2m.bake)
    rate = FRAMES / (baking + writing)
    print(
        f"{'ok  ' if rate >= AT_LEAST else 'MISS'} {rate:6.0f} frames a second, baked and written (at least {AT_LEAST})"
    )
    for label, spent in (("with the review too", baking + writing + reviewing), ("baked", baking), ("baseline", plain)):
        print(f"     {FRAMES / spent:6.0f} {label}")
    return int(rate < AT_LEAST)


if __name__ == "__main__":
    try:
        status = main()
    except Exception:
        traceback.print_exc()
        status = 1
    sys.stdout.flush()
    os._exit(status)  # the bpy wheels can hang as the interpreter shuts down
