"""Blender's collections and transforms, as arrays."""

from __future__ import annotations

from typing import Any

import bpy
import numpy as np

from ...core.maths.arrays import Array


def gather(items: Any, attribute: str, width: int = 1, kind: type = np.float32) -> Array:
    """One attribute of every item of a Blender collection: (items, width)."""
    values: Array = np.empty(len(items) * width, kind)
    items.foreach_get(attribute, values)
    return values.reshape(len(items), width)


def gather_matrices(items: Any, attribute: str) -> Array:
    return gather(items, attribute, 16).reshape(-1, 4, 4).swapaxes(1, 2)


def parent_matrix(item: bpy.types.Object) -> Array:
    """What stands between an object's own channels and the world."""
    if item.parent is None:
        return np.eye(4)
    if item.parent_type == "OBJECT":
        return world_matrix(item.parent) @ np.array(item.matrix_parent_inverse)
    return np.array(item.matrix_world @ item.matrix_basis.inverted_safe())


def world_matrix(item: bpy.types.Object) -> Array:
    """As `matrix_world`, which is stale on a hidden object and right after a script has moved it."""
    return np.array(item.matrix_world) if item.constraints else parent_matrix(item) @ np.array(item.matrix_basis)
