"""Putting a newly imported source where it can be seen with the target."""

from __future__ import annotations

import bpy
import numpy as np
from mathutils import Matrix

from ...core.maths.arrays import Array
from ..animation.sampling import moves_by_itself, object_curves
from .figures import Figure, bounds, can_be_drawn, size_of

_ALIKE = 2.0  # sizes within this ratio are left as they are
_DEPTH = 0.05  # of the smaller size: a T-pose has almost none
_GAP = 0.5  # of the target's size


def set_beside(source: bpy.types.Object, target: bpy.types.Object) -> None:
    """Scale and move the source's object, to stand on the target's -X side. The result does not depend on either."""
    bpy.context.view_layer.update()
    if not (can_be_drawn(source) and can_be_drawn(target)):
        return
    source_box, target_box = bounds(Figure.of(source)), bounds(Figure.of(target))
    scale = size_of(target_box) / size_of(source_box)
    if not (np.isfinite(scale) and 1e-6 < scale < 1e6):
        return
    scale = 1.0 if 1 / _ALIKE < scale < _ALIKE else scale
    x = target_box[0, 0] - _GAP * size_of(target_box) - scale * source_box[1, 0]
    y = target_box[:, 1].mean() - scale * source_box[:, 1].mean()
    _transform(source, np.array([x, y, 0.0]), scale)


def move_clear(target: bpy.types.Object) -> None:
    """Move a source that stands in the target to its side, unless something in the world depends on its place."""
    source = target.m2m.source
    if (
        source is None
        or source.type != "ARMATURE"
        or source == target
        or source.library
        or target.m2m.pins
        or _reaches_out(source)
    ):
        return
    bpy.context.view_layer.update()
    if not (can_be_drawn(source) and can_be_drawn(target)) or target in source.children_recursive:
        return
    source_box, target_box = bounds(Figure.of(source)), bounds(Figure.of(target))
    depth = _DEPTH * min(size_of(source_box), size_of(target_box))
    if ((source_box[0] < target_box[1] + depth) & (target_box[0] < source_box[1] + depth)).all() and not source.parent:
        _transform(source, np.array([target_box[0, 0] - _GAP * size_of(target_box) - source_box[1, 0], 0, 0]), 1.0)


def _reaches_out(source: bpy.types.Object) -> bool:
    """Whether a constraint ties it to an object that would stay behind."""
    constraints = [constraint for owner in (source, *source.pose.bones) for constraint in owner.constraints]
    aims = {getattr(constraint, field, None) for constraint in constraints for field in ("target", "pole_target")}
    return bool(aims - {None, source, *source.children_recursive})


def _transform(source: bpy.types.Object, shift: Array, scale: float) -> None:
    """An object whose own transform is keyed gets a parent to carry the change."""
    top, change = source, Matrix.Translation(shift) @ Matrix.Scale(scale, 4)
    while top.parent:
        top = top.parent
    if object_curves(top) or (top != source and moves_by_itself(top)):
        holder = bpy.data.objects.new(f"{source.name} Place", None)
        top.users_collection[0].objects.link(holder)
        top.parent, top = holder, holder
    top.matrix_basis = change @ top.matrix_basis
