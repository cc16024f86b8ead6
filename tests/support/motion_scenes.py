"""Clips and set-ups for the tests of what a result looks like."""

import math

import numpy as np
import rigs
from motion_figures import frames_of, heads

FEET = ["foot.L:tail", "foot.R:tail", "front_foot.L:tail", "front_foot.R:tail"]
TAIL = ["tail.1", "tail.2", "tail.3"]


def baked(rig, bones):
    return heads(rig, bones, frames_of(rigs.bake(rig)))


def idle(rig):
    def pose_at(frame):
        sway = (0, 0, 0.3 * math.sin(2 * math.pi * (frame - 1) / 48))
        return {"hips": ((0, 0, 0), (0, 0, 0)), "head": sway} | {name: sway for name in TAIL if name in rig.data.bones}

    return rigs.clip(rig, "Idle", range(1, 50), pose_at, play=False)


def gesture_onto_beast(pose_at, frames, pairs=rigs.LEGS, **settings):
    source, target = rigs.biped(), rigs.quadruped(root=True)
    rigs.clip(source, "Gesture", range(1, frames + 1), pose_at)
    rigs.set_up(target, source, [rigs.walk(target), idle(target)], pairs, **settings)
    return source, target


def ease(frame, start, end):
    share = min(max((frame - start) / (end - start), 0), 1)
    return share * share * (3 - 2 * share)


def bends(points):
    """Of hip, knee and ankle: the knee's angle in degrees, positive where it points forward."""
    upper, lower = np.diff(points, axis=1).transpose(1, 0, 2)
    return np.degrees(np.arctan2(np.cross(upper, lower)[:, 0], (upper * lower).sum(axis=1)))
