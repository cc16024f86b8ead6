"""Bézier keys on few, shared frames, with which Blender still keeps every bone's ends within a tolerance."""

from __future__ import annotations

import warnings
from dataclasses import replace

import bpy
import numpy as np

from ...core.maths.arrays import Array
from ...core.maths.key_reduction import changing_keys, first_keys, fit, pruned, refined
from ...core.rig.armature import Rig
from ...core.rig.levers import levers, tip_errors
from ...core.rig.skeleton import Motion
from ...core.steps import Steps, finish, within
from ..animation.actions import Curve, new_action, scene_fps, split_path
from ..animation.armatures import read_rig
from ..animation.remembering import forget, remembering
from ..animation.sampling import has_mechanism, take_steps
from ..caveats import Caveat
from ..people.shape_keys import split_value_path

_PACE = 0.85  # the share of the progress bar that is left after each posing
_SHORTEST_LEVER = 0.1  # body sizes: a turn about a bone's own axis moves no tip, but it turns the flesh
_RADIANS = {"rotation_quaternion": 2.0}  # the most turn that a change of 1 can mean
_SHAPE_TOLERANCE = 0.01  # of a shape key's value
_STILL = 1e-3  # of the tolerance: a channel that moves less is keyed at its ends only


def reduce_steps(
    target: bpy.types.Object, scene: bpy.types.Scene, curves: list[Curve], tolerance: float
) -> Steps[list[Curve]]:
    """`tolerance` is a share of the body's size. The curves that move have their keys on the same frames."""
    frames = np.asarray(max((curve.frames for curve in curves), key=len, default=()), np.float64)
    if len(frames) < 3:
        return curves
    rig = read_rig(target)
    # Behind constraints, a channel's bone says nothing of what it moves.
    reach = np.zeros(len(rig.skeleton)) if has_mechanism(target) else levers(rig.skeleton) / rig.skeleton.size
    dense = [curve for curve in curves if len(curve.frames) == len(frames) and not curve.stepped]
    shapes = {curve: _shape_curve(curve) for curve in dense if split_value_path(curve.data_path)}
    dense = [curve for curve in dense if curve not in shapes]
    paths = {curve.data_path for curve in dense if np.ptp(curve.values) * _effect(rig, curve, 1) > _STILL * tolerance}
    moving = dict.fromkeys(curve for curve in dense if curve.data_path in paths)
    others = {curve: _plain(curve) for curve in curves if curve not in moving} | shapes
    if not moving:
        return list(others.values())
    values = np.stack([curve.values for curve in moving], axis=1).astype(np.float64)
    likely = np.array([_effect(rig, curve, _lever(rig, curve, reach)) for curve in moving]) / tolerance
    moves_flesh = [split_path(curve.data_path)[1].startswith(("rotation", "scale")) for curve in moving]
    least = np.array([_effect(rig, curve, 0) for curve in moving]) * moves_flesh / tolerance
    exact = yield from within(_poses(target, rig, scene, curves, frames), 0, 1 - _PACE)
    left, worst_bone = _PACE, 0

    def guessed_errors(keep: Array) -> Steps[Array]:
        yield None
        return (np.abs(fit(frames, values, keep)[1] - values) * likely).max(axis=1)

    def posed_errors(keep: Array) -> Steps[Array]:
        nonlocal left, worst_bone
        fitted = fit(frames, values, keep)[1]
        trial = [replace(curve, values=column) for curve, column in zip(moving, fitted.T, strict=True)]
        posing = _poses(target, rig, scene, [*trial, *others.values()], frames)
        motion = yield from within(posing, 1 - left, 1 - (left := left * _PACE))
        errors = tip_errors(rig.skeleton, exact, motion) / tolerance
        worst_bone = int(errors.max(axis=0).argmax())
        return np.maximum(errors.max(axis=1), (np.abs(fitted - values) * least).max(axis=1))

    keep, _ = yield from refined(first_keys(len(frames)), guessed_errors)
    keep, errors = yield from refined(keep, posed_errors)
    if errors.max() <= 1:
        keep, errors = yield from refined((yield from pruned(keep, posed_errors)), posed_errors)
    if errors.max() > 1:
        bone = rig.skeleton.names[worst_bone]
        cause = f'"{bone}" misses the tolerance even on its keys, as it does when a driver is random'
        warnings.warn(f"The keys were not reduced: {cause}.", Caveat, stacklevel=1)
        return curves
    slopes = dict(zip(moving, fit(frames, values, keep)[0].T, strict=True))
    return [
        others.get(curve) or replace(curve, frames=frames[keep], values=curve.values[keep], slopes=slopes[curve])
        for curve in curves
    ]


def _shape_curve(curve: Curve) -> Curve:
    """A shape key moves no bone, and has keys of its own, so that a blink adds none to the body."""
    frames, values = curve.frames.astype(np.float64), curve.values[:, None].astype(np.float64)

    def errors_of(keep: Array) -> Steps[Array]:
        yield None
        return np.abs(fit(frames, values, keep)[1] - values)[:, 0] / _SHAPE_TOLERANCE

    keep = finish(refined(first_keys(len(frames)), errors_of))[0]
    return replace(curve, frames=frames[keep], values=curve.values[keep], slopes=fit(frames, values, keep)[0][:, 0])


def _plain(curve: Curve) -> Curve:
    """A switch is keyed where it changes, and a channel that stands still at its ends."""
    if curve.stepped:
        keep = changing_keys(curve.values)
        return replace(curve, frames=curve.frames[keep], values=curve.values[keep])
    ends = slice(None, None, max(1, len(curve.frames) - 1))
    return replace(curve, frames=curve.frames[ends], values=curve.values[ends], slopes=0 * curve.values[ends])


def _lever(rig: Rig, curve: Curve, reach: Array) -> float:
    bone, _ = split_path(curve.data_path)
    return float(reach[rig.skeleton.index(bone)]) if bone in rig.skeleton.names else 0.0


def _effect(rig: Rig, curve: Curve, lever: float) -> float:
    """About how far a change of 1 in a curve moves a tip, in body sizes."""
    bone, channel = split_path(curve.data_path)
    if channel == "location":
        return (rig.scale if bone else 1.0) / rig.skeleton.size
    if channel == "rotation_axis_angle" and curve.index:
        return _SHORTEST_LEVER * _SHORTEST_LEVER  # near an angle of zero the axis swings about, and moves nothing
    return _RADIANS.get(channel, 1.0) * max(lever, _SHORTEST_LEVER)


def _poses(
    target: bpy.types.Object, rig: Rig, scene: bpy.types.Scene, curves: list[Curve], frames: Array
) -> Steps[Motion]:
    with remembering():  # so that the keys are not read back
        trial = new_action(".m2m trial", target, curves)
        try:
            take = yield from take_steps(target, rig, trial, scene, frames, scene_fps(scene))
        finally:
            forget(trial)
            bpy.data.actions.remove(trial)
    return take.joints(rig)
