"""What a source animates besides its bones, and whether the result has it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import bpy
import numpy as np

from ...core.maths.arrays import Array
from ...core.review.findings import Check, Finding, Frames, Severity
from ..animation.actions import curves_of
from ..animation.key_data import key_points
from ..animation.sampling import playing_action
from ..files.importers.importing import listed
from .face import match_face
from .performance import MOVES, expression_values, shape_values

LOST_FACE = Check("not_carried", review=0.15)  # of a shape key's value


def _curves(item: bpy.types.Object, action: bpy.types.Action | None = None) -> list[bpy.types.FCurve]:
    return curves_of(played, item) if (played := action or playing_action(item)) else []


def _moves(curves: Iterable[bpy.types.FCurve]) -> bool:
    """A change is counted against the curve's size if that is small, as the scale of a rig in centimetres is."""
    values = (key_points(curve)[:, 1] for curve in curves if len(curve.keyframe_points))
    return any(np.ptp(each) > MOVES * np.clip(np.abs(each).max(), MOVES, 1) for each in values)


def _animated_besides(rig: bpy.types.Object) -> Iterator[str]:
    """The objects on the rig that have keys of their own, and their animated materials."""
    for item in rig.children_recursive:
        if _moves(_curves(item)):
            yield item.name
        for material in filter(None, (slot.material for slot in item.material_slots)):
            owners = filter(None, (material, material.node_tree))
            if any(owner.animation_data and owner.animation_data.action for owner in owners):
                yield material.name


def face_findings(
    source: tuple[bpy.types.Object, bpy.types.Action | None, Array],
    result: tuple[bpy.types.Object, bpy.types.Action, Array],
    scene: bpy.types.Scene,
    mirror: bool,
    judged: Array,
) -> Iterator[Finding]:
    """Each rig comes with its action and its frames. `judged` (frames,) is off where the animator took over."""
    if others := list(dict.fromkeys(_animated_besides(source[0]))):
        message = f"The source animates {listed(others)}. Only bones and shape keys are carried over."
        yield Finding("not_carried", Severity.NOTE, message, (), Frames(0, len(result[2]) - 1, 0))
    if _moves(curve for curve in _curves(source[0], source[1]) if curve.data_path in ("scale", "delta_scale")):
        message = f'The scale keys on the object "{source[0].name}" are not carried over. Key them on its hips.'
        yield Finding("not_carried", Severity.NOTE, message, (), Frames(0, len(result[2]) - 1, 0))
    expressions = expression_values(*source[:2], scene, source[2])
    if not expressions or len(source[2]) != len(result[2]):
        return
    weights = np.array(list(expressions.values())).T
    shapes, gains = match_face(list(expressions), result[0], mirror)
    swings = np.ptp(weights, axis=0) * ~gains.any(axis=1)
    if lost := [name for name, swing in zip(expressions, swings, strict=True) if swing > MOVES]:
        message = (
            f"The source animates {listed(lost)}, for which the target has no free shape key. "
            "Give its shape keys those names, or ARKit's or VRM's."
        )
        frames = Frames(0, len(weights) - 1, int(weights[:, swings.argmax()].argmax()))
        yield Finding("not_carried", Severity.NOTE, message, (), frames)
    if not len(driven := np.flatnonzero(gains.any(axis=0))):
        return
    shown = shape_values(*result[:2], scene, result[2])
    got = np.array([shown.get(shapes[column], np.zeros(len(weights))) for column in driven]).T
    gaps = np.abs(got.clip(0, 1) - (weights @ gains[:, driven]).clip(0, 1)) * judged[:, None]
    for frames, gap, items in LOST_FACE.stretches(gaps, scene.render.fps):
        if gap > LOST_FACE.review:
            names = listed(list(dict.fromkeys(shapes[driven[item]][1] for item in items)))
            yield LOST_FACE.finding(
                gap, f"The face misses the source's by {gap:.2f} in {names}. Bake again.", (), frames
            )
