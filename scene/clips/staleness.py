"""Whether a clip's result is out of date: a digest of all that it is made from, which no renaming changes."""

from __future__ import annotations

import hashlib
import json
import time
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import bpy
import numpy as np

from ..animation import actions
from ..animation.anatomy import corrections_of
from ..animation.armatures import gather, parent_matrix, world_matrix
from ..animation.channels import object_row, row_matrices
from ..animation.mechanism import constraints_of, rest_of, settings_of
from ..animation.sampling import moves_by_itself, object_curves, standing_matrix
from ..animation.skin import sampled_weights, skinned_meshes
from ..transfer.direction import exists
from . import results, rows, sharing, sources
from . import state as states
from .rows import Row
from .state import State

T = TypeVar("T")
_RIG_SECONDS = 1.0
_DECIMALS = 4  # of a matrix: what is left of float32 after a rig is posed and put back


class OutOfTime(Exception):
    """A survey with a deadline met a data-block that it has not read yet."""


class Survey:
    """Remembers what it has read of each data-block, by its session_uid."""

    def __init__(self) -> None:
        self._known: dict[int, str] = {}
        self._weights: dict[int, str] = {}  # by mesh
        self._paths: dict[int, frozenset[str]] = {}  # by action
        self._rigs: dict[int, tuple[float, str]] = {}  # each digest, after when it was read
        self.deadline = np.inf  # on `time.monotonic`

    def forget(self, uid: int | None = None) -> None:
        """One data-block, or all."""
        for known in (self._known, self._weights, self._paths):
            if uid is None:
                known.clear()
            known.pop(uid or 0, None)
        if uid is None:
            self._rigs.clear()

    def digest(self, target: bpy.types.Object, state: State, scene: bpy.types.Scene) -> str:
        setup, delivery, source = target.m2m, target.m2m.delivery, state.get("source")
        played = rows.action_played(source, state.get("source_action"))
        is_placed = any(name in state for name in ("pins", "ground"))  # these are places in the world
        parts = [
            states.without(states.essentials(state), ["source", "source_action"]),
            source and [self._content(source.data), corrections_of(source), played or self._strips(source)],
            [self._content(target.data), corrections_of(target), setup.target_facing, [row.bone for row in setup.feet]],
            _rounded(_place_of(target, scene)) if is_placed else None,
            [delivery.step, delivery.reduce_keys and delivery.tolerance, actions.scene_fps(scene)],
        ]
        return _hashed(json.dumps(parts, default=self._block, sort_keys=True).encode())

    def is_stale(self, row: Row, scene: bpy.types.Scene, of_elders: set[bpy.types.Action] | None = None) -> bool:
        """A clip with no result is stale too."""
        if row.is_fixed:
            return False
        if results.result_of(row, of_elders) is None or row.needs_proposal or sources.has_changed(row):
            return True
        set_up, _, rig = row.baked_from.partition(" ")  # an older file has no digest of the rig
        return bool(
            set_up != self._of_set_up(row, rows.state_of(row), scene) or (rig and rig != self._of_rig(row.id_data))
        )

    def of_row(self, row: Row, state: State, scene: bpy.types.Scene) -> str:
        return f"{self._of_set_up(row, state, scene)} {self._of_rig(row.id_data)}"

    def _of_rig(self, target: bpy.types.Object) -> str:
        """Its constraints and its skin. Any slider updates the target, so only the clock says when to look again."""
        read_at, digest = self._rigs.get(target.session_uid, (-np.inf, ""))
        if time.monotonic() > read_at + _RIG_SECONDS:
            skins = [
                self._content(item.data)
                + self._remembered(self._weights, item.data, partial(_weights_of, item, target))
                for item in skinned_meshes(target)
            ]
            parts = constraints_of(target, self._keyed_paths), sorted(skins)
            digest = _hashed(json.dumps(parts, default=_plain).encode())
            self._rigs[target.session_uid] = time.monotonic(), digest
        return digest

    def _keyed_paths(self) -> frozenset[str]:
        each = {
            self._remembered(self._paths, action, partial(actions.paths_keyed, action)) for action in bpy.data.actions
        }
        return frozenset().union(*each)

    def _of_set_up(self, row: Row, state: State, scene: bpy.types.Scene) -> str:
        """A file stands for its source, which is only imported when it is needed, unless that was edited since."""
        if not row.file:
            return self.digest(row.id_data, state, scene)
        source, action = state.get("source"), state.get("source_action")
        edits = action and self._content(action) != actions.keys_as_imported(action) and self._content(action)
        as_read = {
            "file": [
                row.file_digest,
                edits or None,
                [part for part in (corrections_of(source) if source else ()) if part and part != "AUTO"],
            ]
        }
        return self.digest(row.id_data, states.without(state, ["source", "source_action"]) | as_read, scene)

    def stale_rows(self, target: bpy.types.Object, scene: bpy.types.Scene) -> list[str]:
        of_elders = sharing.results_of_elders(target)
        return [row.name for row in target.m2m.clips if self.is_stale(row, scene, of_elders)]

    def _block(self, block: Any) -> Any:
        if isinstance(block, bytes):
            return _hashed(block)
        if not isinstance(block, bpy.types.Object):
            return self._content(block)
        if not exists(block):
            return None
        mesh = [block.data, [modifier.type for modifier in block.modifiers]] if block.type == "MESH" else None
        if not moves_by_itself(block):
            return [mesh, _rounded(world_matrix(block))]
        action = block.animation_data and block.animation_data.action
        # A parent or a constraint's target may be the very rig that is posed, so only their settings count.
        links = [settings_of(constraint, lambda _: None) for constraint in block.constraints]
        return [mesh, action or _rounded(np.array(block.matrix_basis)), block.parent_bone, links]

    def _strips(self, source: bpy.types.Object) -> list[Any]:
        tracks = source.animation_data.nla_tracks if source.animation_data else ()
        shown = [settings_of(track, lambda block: self._content(block) if block else None) for track in tracks]
        return [shown, source.animation_data and source.animation_data.action]

    def _content(self, block: Any) -> str:
        return (
            self._remembered(self._known, block, partial(_content_of, block)) if isinstance(block, bpy.types.ID) else ""
        )

    def _remembered(self, known: dict[int, T], block: bpy.types.ID, read: Callable[[], T]) -> T:
        if block.session_uid not in known:
            if time.monotonic() > self.deadline:
                raise OutOfTime
            known[block.session_uid] = read()
        return known[block.session_uid]


def _weights_of(item: bpy.types.Object, rig: bpy.types.Object) -> str:
    return _hashed("\n".join(sampled_weights(item, rig)).encode())


def _plain(value: bytes | set[str]) -> Any:
    return value.hex() if isinstance(value, bytes) else sorted(value)


def _content_of(block: bpy.types.ID) -> str:
    if isinstance(block, bpy.types.Action):
        return actions.motion_digest(block)
    if isinstance(block, bpy.types.Mesh):
        return _hashed(gather(block.vertices, "co", 3).tobytes())
    rigs = (rig for rig in bpy.data.objects if rig.data == block)
    links, arrays = rest_of(next(rigs))
    return _hashed(repr(links).encode() + arrays)


def _place_of(target: bpy.types.Object, scene: bpy.types.Scene) -> Any:
    """Without the travel that an action or the preview gives its object."""
    if object_curves(target):
        return standing_matrix(target, None, scene)
    return parent_matrix(target) @ row_matrices(object_row(target)[None], target.rotation_mode)[0]


def _rounded(matrix: Any) -> list[Any]:
    return list((np.round(np.asarray(matrix, float), _DECIMALS) + 0.0).tolist())


def _hashed(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


shown = Survey()  # the sidebar's, which is told of every edit
