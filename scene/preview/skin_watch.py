"""Whether the target's skin would now be read differently. The floor and the collisions are measured on it."""

from __future__ import annotations

from typing import Any

import bpy

from ..animation.bulk import gather
from ..animation.channels import object_row
from ..animation.skin import meshes_of, sampled_weights


class SkinWatch:
    """Reading weights is slow, so a mesh is read again only after Blender has reported an update of its data."""

    def __init__(self) -> None:
        self._notes: list[Any] | None = None
        self._digests: dict[tuple[int, int], int] = {}  # by the session_uid of the object and of its mesh
        self._edited: set[int] = set()  # meshes
        self.compared: set[int] = set()  # data-blocks whose update calls for a comparison

    def note_updates(self, uids: set[int]) -> None:
        self._edited |= uids & self.compared

    def has_changed(self, rig: bpy.types.Object) -> bool:
        """Since the last call."""
        items = {(item.session_uid, item.data.session_uid): item for item in meshes_of(rig)}
        # Each stroke of a brush would have the target read again, so an edit counts once its mode is left.
        in_hand = {mesh for (_, mesh), item in items.items() if item.mode != "OBJECT"}
        known = {key: digest for key, digest in self._digests.items() if key[1] not in self._edited - in_hand}
        self._digests = {key: known.get(key) or _digest(item, rig) for key, item in items.items()}
        self._edited &= in_hand
        self.compared = {uid for key in items for uid in key}
        before, self._notes = self._notes, [(self._digests[key], _attachment(item)) for key, item in items.items()]
        return before is not None and before != self._notes


def _digest(item: bpy.types.Object, rig: bpy.types.Object) -> int:
    return hash((gather(item.data.vertices, "co", 3).tobytes(), *sampled_weights(item, rig)))


def _attachment(item: bpy.types.Object) -> tuple[Any, ...]:
    """A place that is animated does not count."""
    place = None if item.animation_data else object_row(item).tobytes()
    return place, item.parent_bone, item.vertex_groups.keys()
