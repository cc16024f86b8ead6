"""An action's keys, read in bulk. That is most of the cost of sampling it, so a job does it once."""

from __future__ import annotations

import zlib
from functools import lru_cache

import bpy
import numpy as np

from ...core.maths.arrays import Array
from .remembering import is_remembering, readings_of

CONSTANT, LINEAR, BEZIER = 0, 1, 2  # keyframe interpolations, as foreach_get and foreach_set number them
_MOST_KEPT = 2_000_000  # keys of one action, or 18 MB


def key_points(curve: bpy.types.FCurve) -> Array:
    """(keys, 2): frame and value."""
    keys = curve.keyframe_points
    points = np.empty((len(keys), 2), np.float32)
    keys.foreach_get("co", points.ravel())
    return points


def interpolations(curve: bpy.types.FCurve) -> bytearray:
    """One byte a key, as Blender stores them, which it copies many times faster than any other type."""
    keys = curve.keyframe_points
    kinds = bytearray(len(keys))
    keys.foreach_get("interpolation", kinds)
    return kinds


def uses_handles(kinds: bytearray) -> bool:
    return kinds.count(LINEAR) + kinds.count(CONSTANT) < len(kinds)


class KeyData:
    """The keys of one action's curves, each read once. What it returns must not be changed."""

    def __init__(self, room: int = 0) -> None:
        """`room` is how many keys it may keep."""
        self._kept: dict[bpy.types.FCurve, tuple[Array, bytearray]] = {}
        self._room = room

    @staticmethod
    def of(action: bpy.types.Action) -> KeyData:
        return readings_of(action).keep("keys", (), lambda: KeyData(_MOST_KEPT if is_remembering() else 0))

    def keep(self, curve: bpy.types.FCurve, points: Array, kinds: bytearray) -> tuple[Array, bytearray]:
        self._room -= len(kinds)
        if self._room >= 0:
            self._kept[curve] = points, kinds
        return points, kinds

    def read(self, curve: bpy.types.FCurve) -> tuple[Array, bytearray]:
        """Its `key_points` and `interpolations`."""
        return self._kept.get(curve) or self.keep(curve, key_points(curve), interpolations(curve))


def widened(kinds: bytearray) -> bytearray:
    """Interpolations as the digests in saved files count them: little-endian 32-bit integers."""
    wide = bytearray(4 * len(kinds))
    wide[::4] = kinds
    return wide


def handles_of(curve: bpy.types.FCurve, kinds: bytearray) -> dict[str, Array]:
    """Their types and places, by the keys' attribute. None are read where they do not shape the curve."""
    handles: dict[str, Array] = {}
    for suffix, width, kind in (("_type", 1, np.int32), ("", 2, np.float32)) if uses_handles(kinds) else ():
        for name in (f"handle_left{suffix}", f"handle_right{suffix}"):
            handles[name] = np.empty(width * len(kinds), kind)
            curve.keyframe_points.foreach_get(name, handles[name])
    return handles


def shape_of(curve: bpy.types.FCurve, points: Array, kinds: bytearray) -> bytes:
    """All that shapes the curve between its first key and its last."""
    return b"".join([points.tobytes(), widened(kinds), *map(np.ndarray.tobytes, handles_of(curve, kinds).values())])


@lru_cache(maxsize=16_384)
def _settings_checksum(settings: tuple[object, ...]) -> int:
    return zlib.crc32(repr(settings).encode())


def checksum(curve: bpy.types.FCurve, points: Array, kinds: bytearray) -> int:
    """Changes when a key, a handle or the curve does."""
    settings = curve.data_path, curve.array_index, curve.mute, len(curve.modifiers), curve.extrapolation
    return zlib.crc32(shape_of(curve, points, kinds), _settings_checksum(settings))
