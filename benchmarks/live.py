"""Live input's delay, work and memory: `python benchmarks/live.py [--minutes M]`. It sends only to its own port."""

from timing import exit_with, timed  # isort: skip

import argparse
import os
import select
import sys
from pathlib import Path
from types import SimpleNamespace

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests" / "support"))

import bpy  # noqa: E402
import numpy as np  # noqa: E402
import vmc_stream  # noqa: E402
from scenes import GAITS, SHARED, add_chains, empty_scene, playing  # noqa: E402

import motion2motion  # noqa: E402
from motion2motion.scene.files import import_file  # noqa: E402
from motion2motion.scene.live import listener, listening  # noqa: E402

BONES, RATE = 60, 60  # the creature's, and the sender's frames a second
PHASES = 8  # datagrams: the move is tried at each place among the solves and the matches
MOST_DELAY, MOST_WORK, MOST_GROWTH = 0.07, 0.008, 10  # seconds, seconds and megabytes
_LIMBS = {"UpLeg": "UpperLeg", "Leg": "LowerLeg", "Foot": "Foot", "ToeBase": "Toes"}
_LIMBS |= {"Arm": "UpperArm", "ForeArm": "LowerArm", "Hand": "Hand"}
CMU = {"Hips": "Hips", "LowerBack": "Spine", "Spine": "Chest", "Spine1": "UpperChest", "Neck": "Neck", "Head": "Head"}
CMU |= {side + ours: side + theirs for side in ("Left", "Right") for ours, theirs in _LIMBS.items()}


def performance():
    """A capture of walks, turns and jumps, forward and then backward so that it can repeat."""
    scene = empty_scene()
    scene.render.fps = RATE
    actor = import_file(SHARED / "data" / "cmu" / "01_01.bvh", scene).rig
    scale = 0.84 / sum(actor.data.bones[name].length * actor.scale.x for name in ("LeftUpLeg", "LeftLeg"))
    poses = vmc_stream.poses_of(actor, range(3, 3 + 15 * RATE), CMU, scale)
    return poses + poses[::-1]


class Show:
    """The horse listens, on a clock that moves on by one of the sender's frames at a time."""

    def __init__(self, poses, fps):
        scene, self._poses, self._frame = empty_scene(), poses, 0
        horse = import_file(SHARED / "data" / "mesh2motion" / "horse-animations.glb", scene)
        self.target = scene.m2m.target = playing(horse.rig, None)
        for action in add_chains(horse.rig, map(horse.action, GAITS), BONES - len(horse.rig.data.bones)):
            example = self.target.m2m.examples.add()
            example.action, example.fps = action, scene.render.fps
        scene.render.fps = fps
        listener.time = SimpleNamespace(monotonic=lambda: self._frame / RATE)
        bpy.ops.m2m.listen(port=0)
        self.evaluation = 0.0  # the seconds of the last step in which Blender posed the rigs and deformed the mesh
        self._port = listening.listener_of(self.target).port
        for _ in range(3 * RATE):
            self.step()

    def step(self, pose=None):
        """One datagram. Returns the processor time from its arrival to the evaluated pose."""
        pose, self._frame = pose or self._poses[self._frame % len(self._poses)], self._frame + 1
        vmc_stream.send(self._port.number, vmc_stream.bundle(*vmc_stream.messages(pose, self._frame / RATE)))
        select.select([self._port], [], [], 1)
        solving, self.evaluation = timed(listening.tend), timed(bpy.context.view_layer.update)
        return solving + self.evaluation

    def _head(self):
        posed = self.target.evaluated_get(bpy.context.evaluated_depsgraph_get())
        return posed.pose.bones["head"].matrix.to_quaternion()

    def delay(self):
        """From the first datagram of a sudden turn of the head to the first pose that shows it, at the worst."""
        still, worst = self._poses[0], 0.0
        turned = still | {"Head": (*still["Head"][:3], 0.0, 0.5, 0.0, 0.87)}
        for phase in range(PHASES):
            for _ in range(2 * 3 * PHASES + (phase - self._frame) % (3 * PHASES)):
                self.step(still)
            before, finished = self._head(), 0.0
            for frame in range(RATE):
                finished = max(finished, frame / RATE) + self.step(turned)
                if before.rotation_difference(self._head()).angle > 0.05:
                    break
            worst = max(worst, finished)
        return worst


def megabytes():
    """Resident now. Linux only."""
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def figures(minutes):
    poses = performance()
    for fps in (30, 60):
        show = Show(poses, fps)
        work, evaluation = np.mean([(show.step(), show.evaluation) for _ in poses], axis=0) * RATE / fps
        yield f"Work a frame at {fps} fps, in ms ({1e3 * evaluation:.1f} are Blender's)", 1e3 * work, 1e3 * MOST_WORK
        yield f"From datagram to pose at {fps} fps, in ms", 1e3 * show.delay(), 1e3 * MOST_DELAY
    if minutes:
        show = Show(poses, 30)
        for _ in poses:
            show.step()
        before = megabytes()
        for _ in range(round(60 * minutes * RATE)):
            show.step()
        yield f"MB more after {minutes:g} minutes of frames", megabytes() - before, MOST_GROWTH


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=60, help="of frames for the memory figure; 0 leaves it out")
    motion2motion.register()
    print(f"Blender {bpy.app.version_string}, numpy {np.__version__}")
    for label, value, limit in figures(parser.parse_args().minutes):
        print(f"{'ok  ' if value <= limit else 'MISS'} {label:55}{value:8.1f}  (limit {limit:g})", flush=True)


if __name__ == "__main__":
    exit_with(main)
