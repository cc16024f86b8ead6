"""What the stash keeps of a rig, as it is stored on the object."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import bpy

from ..animation.bulk import gather
from ..animation.channels import COLUMNS


@dataclass(frozen=True, eq=False)
class Record:
    """`held_state`, as JSON."""

    bones: list[str]
    lengths: list[float]  # at rest: they tell a renamed bone from a new one
    rows: list[list[float]]
    frame: float
    slot: str
    use_nla: bool
    tweaking: bool
    properties: list[tuple[str, int, float]] = field(default_factory=list)  # those that the preview writes
    placement: list[float] | None = None  # the object's channels, if the preview moves it
    modes: list[str] = field(default_factory=list)  # of rotation: each bone's, then the object's
    constraints: list[list[str]] = field(default_factory=list)  # their names, in the same order


@lru_cache(maxsize=4)
def _parsed(text: str) -> Record:
    return Record(**json.loads(text))


def read_record(rig: bpy.types.Object) -> Record:
    return _parsed(rig.m2m.held_state)


def write_record(rig: bpy.types.Object, record: Record) -> None:
    rig.m2m.held_state = json.dumps(vars(record), separators=(",", ":"))


def bone_lengths(rig: bpy.types.Object) -> list[float]:
    bones = rig.data.bones  # a fresh duplicate's pose bones do not point to theirs yet
    lengths = dict(zip(bones.keys(), gather(bones, "length")[:, 0].tolist(), strict=True))
    return [lengths.get(name, 0.0) for name in rig.pose.bones.keys()]  # noqa: SIM118 (not a dict)


def mode_names(rig: bpy.types.Object) -> list[str]:
    return [item.rotation_mode for item in (*rig.pose.bones, rig)]


def constraint_names(rig: bpy.types.Object) -> list[list[str]]:
    return [item.constraints.keys() for item in (*rig.pose.bones, rig)]


def write_row(item: Any, row: Any) -> None:
    for name, columns in COLUMNS.items():
        setattr(item, name, row[columns])
