"""Setting a rig's own animation aside for a preview, and giving it back.

All of it is stored on the object, so that undo, a duplicate or an autosave carries what is needed to give it back.
"""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import bpy
import numpy as np

from ..core.skeleton import Array
from . import actions
from .channels import COLUMNS, REST_ROW, object_row, read_property, read_rows, write_property, write_rows
from .rigs import gather


@dataclass(frozen=True, eq=False)
class _Own:
    """`held_state`, as JSON."""

    bones: list[str]
    lengths: list[float]  # tell a renamed bone from a new one
    rows: list[list[float]]
    frame: float
    slot: str
    use_nla: bool
    tweaking: bool
    properties: list[tuple[str, int, float]] = field(default_factory=list)  # those that the preview writes
    placement: list[float] | None = None  # the object's channels, if the preview moves it


@lru_cache(maxsize=4)
def _parsed(text: str) -> _Own:
    return _Own(**json.loads(text))


def _own(rig: bpy.types.Object) -> _Own:
    return _parsed(rig.m2m.held_state)


def _store(rig: bpy.types.Object, own: _Own) -> None:
    rig.m2m.held_state = json.dumps(vars(own), separators=(",", ":"))


def _lengths(rig: bpy.types.Object) -> Any:
    return gather(rig.pose.bones, "length")[:, 0].tolist()


def is_held(rig: bpy.types.Object) -> bool:
    return bool(rig.m2m.held_state)


def is_overruled(rig: bpy.types.Object) -> bool:
    """Whether a held rig has since been given an action: by hand, by a new key, or by NLA tweak mode."""
    data = rig.animation_data
    return data is not None and data.action is not None and is_held(rig)


def hold(rig: bpy.types.Object, scene: bpy.types.Scene) -> None:
    data = rig.animation_data
    if not is_held(rig):
        tweaking = data is not None and data.use_tweak_mode
        if tweaking:
            data.use_tweak_mode = False  # Blender lets no action go in tweak mode
        pose = rig.pose.bones.keys(), _lengths(rig), read_rows(rig).tolist(), scene.frame_current_final
        _store(rig, _Own(*pose, actions.slot_name(rig), data is None or data.use_nla, tweaking))
        if data is not None and data.action is not None:
            rig.m2m.held_action, data.action = data.action, None
    if data is not None and data.use_nla:
        data.use_nla = False


def cover(rig: bpy.types.Object, addresses: Sequence[Sequence[Any]], moves_object: bool) -> None:
    """Also keep these properties (data path, index) and the object's transform. Their own values must be in place."""
    own = _own(rig)
    values = [(path, index, read_property(rig, path, index)) for path, index, *_ in addresses]
    properties = [item for item in values if item[2] is not None]
    placement = object_row(rig).tolist() if moves_object else None
    if (properties, placement) != (list(map(tuple, own.properties)), own.placement):
        _store(rig, replace(own, properties=properties, placement=placement))


def move_by(rig: bpy.types.Object, change: Array) -> None:
    """The user has changed the channels of an object that the preview moves. A turn is lost, as on a keyed object."""
    own = _own(rig)
    if own.placement is not None:
        row = np.array(own.placement, np.float32)
        for name in ("location", "scale"):
            row[COLUMNS[name]] += change[COLUMNS[name]]
        _store(rig, replace(own, placement=row.tolist()))


def follow_renames(rig: bpy.types.Object) -> None:
    """Blender renames a bone in the action that a rig plays, but cannot know of the one that is held."""
    own, names = _own(rig), rig.pose.bones.keys()
    lengths = _lengths(rig)
    if (names, lengths) == (own.bones, own.lengths):
        return
    gone, new = set(own.bones) - set(names), set(names) - set(own.bones)
    renamed = {
        before: now
        for before, now, length, length_now in zip(own.bones, names, own.lengths, lengths, strict=False)
        if before in gone and now in new and length == length_now
    }

    def moved(data_path: str) -> str:
        bone = actions.split_path(data_path)[0]
        if bone not in renamed:
            return data_path
        return data_path.replace(actions.bone_path(bone, "")[:-1], actions.bone_path(renamed[bone], "")[:-1], 1)

    action = rig.m2m.held_action
    for curve in actions.curves_of(action, rig) if renamed and action and not action.library else ():
        if (path := moved(curve.data_path)) != curve.data_path:
            curve.data_path = path
            if curve.group and curve.group.name in renamed:
                curve.group.name = renamed[curve.group.name]
    rows = {renamed.get(name, name): row for name, row in zip(own.bones, own.rows, strict=True)}
    kept = [rows.get(name) or REST_ROW.tolist() for name in names]
    properties = [(moved(path), index, value) for path, index, value in own.properties]
    _store(rig, replace(own, bones=names, lengths=lengths, rows=kept, properties=properties))


def put_back(rig: bpy.types.Object) -> None:
    """The rig's own pose, properties and transform. Its action stays held."""
    follow_renames(rig)
    _write(rig, _own(rig))


def _write(rig: bpy.types.Object, own: _Own) -> None:
    write_rows(rig, np.array(own.rows, np.float32).reshape(-1, len(REST_ROW)))
    for data_path, index, value in own.properties:
        write_property(rig, data_path, index, value)
    if own.placement is not None:
        for name, columns in COLUMNS.items():
            setattr(rig, name, own.placement[columns])


def release(rig: bpy.types.Object, layer: bpy.types.ViewLayer | None = None) -> None:
    """Give everything back. With a view layer to evaluate, that includes changes that were not keyed yet."""
    if not is_held(rig):
        return
    put_back(rig)
    own, action, data = _own(rig), rig.m2m.held_action, rig.animation_data
    tweaking = data is not None and data.use_tweak_mode
    if data is not None:
        data.use_nla = own.use_nla
    if tweaking:
        data.use_tweak_mode = False
    replaced = is_overruled(rig)
    if action is not None and not replaced:
        actions.assign(rig, action, own.slot)
        if not own.slot and actions.slot_name(rig):
            rig.animation_data.action_slot = None
    if data is not None and (tweaking or (own.tweaking and not replaced)):
        data.use_tweak_mode = True
    rig.m2m.held_action, rig.m2m.held_state = None, ""
    if action is not None and action.users == 0:
        action.use_fake_user = True
    if layer is not None and not replaced and layer.id_data.frame_current_final == own.frame:
        layer.update()
        _write(rig, own)


@contextmanager
def released(rig: bpy.types.Object | None, scene: bpy.types.Scene) -> Iterator[None]:
    """The rig as its own for a moment, if a preview holds it."""
    if rig is None or not is_held(rig) or is_overruled(rig):
        yield
        return
    own = _own(rig)
    release(rig)
    try:
        yield
    finally:
        hold(rig, scene)
        cover(rig, own.properties, own.placement is not None)
