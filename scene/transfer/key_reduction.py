"""Dropping keys, for as long as Blender's own evaluation keeps every bone's ends within a tolerance."""

from __future__ import annotations

import warnings
from collections import defaultdict
from dataclasses import replace
from itertools import count

import bpy
import numpy as np

from ...core.maths.arrays import Array
from ...core.maths.key_reduction import changing_keys, needed_keys
from ...core.rig.armature import Rig
from ...core.rig.levers import levers, tip_errors
from ...core.rig.skeleton import Motion
from ...core.steps import Steps, within
from ..animation.actions import Curve, new_action, scene_fps, split_path
from ..animation.armatures import read_rig
from ..animation.sampling import has_mechanism, take_steps
from ..caveats import Caveat

# Each round tightens the channels where the error was too large, and any later one gives them their keys back there.
_TIGHTENING = (0.7, 0.6, 0.5, 0.4)
_MARGIN = 0.9  # of the tolerance: near misses are tightened too, or each round would tip a few of them over
_PACE = 0.8  # the share of the progress bar that is left after each round
_SHORTEST_LEVER = 0.1  # body sizes: a turn about a bone's own axis moves no tip, but it turns the flesh
_RADIANS = {"rotation_quaternion": 2.0, "rotation_axis_angle": 2.0}  # the most turn that a change of 1 can mean


def reduce_steps(
    target: bpy.types.Object, scene: bpy.types.Scene, curves: list[Curve], tolerance: float
) -> Steps[list[Curve]]:
    """`tolerance` is a share of the body's size. Each curve has one key, or keys on the same frames as the rest."""
    frames = np.asarray(max((curve.frames for curve in curves), key=len, default=()), np.float64)
    if len(frames) < 3:
        return curves
    rig, indirect = read_rig(target), has_mechanism(target)
    channels: dict[str, list[Curve]] = defaultdict(list)
    for curve in curves:
        channels[curve.data_path].append(curve)
    reach = levers(rig.skeleton) / rig.skeleton.size
    joints = {path: None if indirect else _joint(rig, path) for path in channels}
    allowances = {
        path: np.full(len(frames), tolerance / _effect(rig, path, 1.0 if joint is None else reach[joint]))
        for path, joint in joints.items()
    }
    exact = yield from within(_poses(target, rig, scene, curves, frames), 0, 1 - _PACE)
    kept = {path: np.zeros(len(frames), bool) for path in channels}
    pinned = 0
    for number in count(1):
        reduced = [c for path, group in channels.items() for c in _thinned(group, frames, allowances[path], kept[path])]
        posing = _poses(target, rig, scene, reduced, frames)
        motion = yield from within(posing, 1 - _PACE**number, 1 - _PACE ** (number + 1))
        errors = tip_errors(rig.skeleton, exact, motion)
        if errors.max() <= tolerance:
            return reduced
        too_far = errors > _MARGIN * tolerance
        for child in reversed(range(len(rig.skeleton))):
            if (parent := rig.skeleton.parents[child]) >= 0:
                too_far[:, parent] |= too_far[:, child]
        tightening = _TIGHTENING[number - 1] if number <= len(_TIGHTENING) else 0.0
        for path, joint in joints.items():
            allowances[path][too_far.any(axis=1) if joint is None else too_far[:, joint]] *= tightening
        before, pinned = pinned, sum(int((allowance == 0).sum()) for allowance in allowances.values())
        if not tightening and pinned == before:
            break  # the poses differ on frames that have all their keys
    bone = rig.skeleton.names[int(errors.max(axis=0).argmax())]
    cause = f'"{bone}" misses the tolerance even with every key, as it does when a driver is random'
    warnings.warn(f"The keys were not reduced: {cause}.", Caveat, stacklevel=1)
    return curves


def _joint(rig: Rig, data_path: str) -> int | None:
    """The joint that a channel moves, or None if it may move any."""
    bone, _ = split_path(data_path)
    return rig.skeleton.names.index(bone) if bone in rig.skeleton.names else None


def _effect(rig: Rig, data_path: str, lever: float) -> float:
    """A first guess at how far a change of 1 in a channel moves a tip, in body sizes."""
    bone, channel = split_path(data_path)
    if channel == "location":
        return (float(np.linalg.norm(rig.placement[:3, 0])) if bone else 1.0) / rig.skeleton.size
    return _RADIANS.get(channel, 1.0) * max(lever, _SHORTEST_LEVER)


def _thinned(group: list[Curve], frames: Array, allowance: Array, keep: Array) -> list[Curve]:
    """A channel's components keep their keys on the same frames, as an animator expects. Updates `keep`."""
    keyed = [curve.values for curve in group if len(curve.frames) > 1]
    if not keyed or any(len(column) != len(frames) for column in keyed):
        return group
    values = np.stack(keyed, axis=1).astype(np.float64)
    stepped = any(curve.stepped for curve in group)
    keep[:] = changing_keys(values) if stepped else needed_keys(frames, values, allowance, keep)
    return [replace(c, frames=c.frames[keep], values=c.values[keep]) if len(c.frames) > 1 else c for c in group]


def _poses(
    target: bpy.types.Object, rig: Rig, scene: bpy.types.Scene, curves: list[Curve], frames: Array
) -> Steps[Motion]:
    trial = new_action(".m2m trial", target, curves)
    try:
        take = yield from take_steps(target, rig, trial, scene, frames, scene_fps(scene))
    finally:
        bpy.data.actions.remove(trial)
    return take.joints(rig)
