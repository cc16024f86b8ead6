"""The yardstick's figures, measured on a rig's evaluated deforming bones."""

import bpy
import numpy as np


def heads(rig, bones, frames):
    """(frames, bones, 3), in the world."""
    found = []
    for frame in frames:
        bpy.context.scene.frame_set(int(frame))
        posed = rig.evaluated_get(bpy.context.evaluated_depsgraph_get())
        found.append([posed.matrix_world @ _point(posed, name) for name in bones])
    return np.array(found)


def _point(rig, name):
    """A name that ends in ":tail" means that bone's tail."""
    return rig.pose.bones[name.removesuffix(":tail")].tail if name.endswith(":tail") else rig.pose.bones[name].head


def frames_of(action):
    return range(round(action.frame_range[0]), round(action.frame_range[1]) + 1)


def follow(source, result):
    """Each is (frames, bones, 3) with a limb's base and tip side by side. For a source that keeps its heading."""
    swings = []
    for points in (source, result):
        spans = points[:, 1::2] - points[:, ::2]
        swings.append((spans - spans.mean(axis=0)) / np.linalg.norm(spans, axis=-1).max(axis=0)[:, None])
    return (swings[0] * swings[1]).sum() / (np.linalg.norm(swings[0]) * np.linalg.norm(swings[1]))


def skate(feet, hips):
    speeds = np.sort(np.linalg.norm(np.diff(feet, axis=0), axis=-1), axis=0)
    return speeds[: len(speeds) // 4].mean() / np.linalg.norm(np.diff(hips, axis=0), axis=-1).mean()


def sink(feet, example_feet, size):
    lows = [np.percentile(points[..., 2], 5, axis=0) for points in (feet, example_feet)]
    return np.abs(lows[0] - lows[1]).max() / size


def jolts(points):
    """(frames - 2,): the sharpest acceleration on each frame."""
    return np.linalg.norm(np.diff(points, 2, axis=0), axis=-1).max(axis=1)
