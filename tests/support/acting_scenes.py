"""Transfers between the yardstick's clips, and measures of how a result acts."""

import bpy
import numpy as np
import rigs
from motion_figures import frames_of, heads
from samples import imported

from motion2motion.scene.setup.example_files import add_named
from motion2motion.scene.setup.pairs import auto_pair

FPS = 30
# The left and right hind feet, then the front ones.
FOX_FEET = [f"{end}_Leg_Foot_{side}" for end in ("Back", "Front") for side in "LR"]
KNIGHT_FEET = ["toes_l", "toes_r"]
KAIJU_FEET = ["Back_Leg_Foot_1_L", "Back_Leg_Foot_1_R"]


def creature(shared, source, examples, pairs=None, **settings):
    """The target, set up. Clips are named as in "fox/walk", and `source` may be a rig. No `pairs` means Auto Pair's."""
    scene, folder = bpy.context.scene, shared / "yardstick" / "clips"
    scene.render.fps = FPS
    paths = [folder / f"{name}.bvh" for name in examples]
    file = imported(paths[0], scene)
    add_named(file, paths, [], scene)
    source = imported(folder / f"{source}.bvh", scene).rig if isinstance(source, str) else source
    rigs.set_up(file.rig, source, [], pairs or [], **settings)
    if pairs is None:
        auto_pair(file.rig, scene)
    return file.rig


def played(target, bones):
    """(frames, bones, 3) of a new bake."""
    return heads(target, bones, frames_of(rigs.bake(target)))


def in_step(feet, hips=None):
    """(feet,): each foot's correlation with the first, along the way that they swing. 1 is together."""
    swings = feet if hips is None else feet - hips[:, None]
    swings = swings - swings.mean(axis=0)
    way = np.linalg.svd(swings[:, 0], full_matrices=False)[2][0]
    return np.corrcoef((swings @ way).T)[0]


def beats(points):
    """How many times a second the point (frames, 3) swings to and fro."""
    swing = points - points.mean(axis=0)
    swing = swing @ np.linalg.svd(swing, full_matrices=False)[2][0]
    power = np.abs(np.fft.rfft(swing * np.hanning(len(swing)), 4096))
    return power.argmax() * FPS / 4096


def runner(speeds, turns=None, tempo=1.0):
    """A person who goes at these speeds, one for each frame in leg lengths a second, and turns by these radians."""
    bpy.context.scene.render.fps = FPS
    source = rigs.biped()
    speeds, turns = np.asarray(speeds, float), np.zeros(len(speeds)) if turns is None else np.asarray(turns)
    rates = tempo * np.maximum((speeds / 1.1) ** 0.55, 0.5) * (speeds > 0)  # strides a second
    strides, path = np.cumsum(rates) / FPS, np.cumsum(speeds * -1j * np.exp(1j * turns)) * 0.87 / FPS

    def pose_at(frame):
        row = frame - 1
        walking, share = rigs.walk_pose(source, 1 + rigs.CYCLE * strides[row]), min(speeds[row] / 0.8, 1)
        pose = {bone: tuple(share * np.array(walking[bone])) for bone in rigs.LEGS}
        flight = 0.06 * (speeds[row] > 2.5) * np.sin(2 * np.pi * strides[row]) ** 2
        shift = path[row].real, path[row].imag, share * walking["hips"][1][2] + flight
        return pose | {"hips": ((0, 0, turns[row]), shift)}

    rigs.clip(source, "Take", range(1, len(speeds) + 1), pose_at)
    return source


def fall(frames=75):
    """A person who goes over backward by frame 35, and lies still."""
    source = rigs.biped()

    def pose_at(frame):
        angle = np.pi / 2 * np.clip((frame - 10) / 25, 0, 1) ** 2
        return {"hips": ((-angle, 0, 0), (0, np.sin(angle), 0.88 * (np.cos(angle) - 1)))}

    rigs.clip(source, "Death", range(1, frames + 1), pose_at)
    return source
