"""What a baked action remembers of how it was made. It is stored on the action, and its keys never change."""

from __future__ import annotations

from dataclasses import dataclass, fields

import bpy

PROPERTY = "m2m_bake"


@dataclass(frozen=True)
class BakeRecord:
    source: str | None = None  # the source rig's name: None for a live take, and "" once the source is deleted
    action: str = ""  # the source's action, or "" for its NLA strips and constraints
    fps: float = 0.0  # the source's
    first: int = 0  # the scene frame that shows `source_first`
    source_first: float = 0.0
    source_last: float = 0.0
    loop: bool = False
    live: bool = False
    standing: tuple[float, ...] | None = None  # the object's own channels, if the action moves the object
    digest: str | None = None  # stands for the keys as they were baked
    mirror: bool = False
    ground: str | None = None  # the name of the mesh that it walks over
    directed: tuple[int, ...] | None = None  # the first and last frame of each pin, range, contact and the corrections
    bands: str | None = None  # which example plays and which feet are down, as JSON
    ground_speed: float | None = None  # of a cycle, in metres a second
    start_pose: bpy.types.Action | None = None  # the actions whose first poses it leaves and reaches
    end_pose: bpy.types.Action | None = None
    unreached: str | None = None  # the pins that it misses, as JSON
    undriven: str | None = None  # the paired bones that no control turns, as JSON

    def store(self, action: bpy.types.Action) -> None:
        of_live_take = {"live": self.live, "standing": self.standing}
        values = of_live_take if self.source is None else {**vars(self), "live": None}
        action[PROPERTY] = {key: value for key, value in values.items() if value is not None}


def is_bake(action: bpy.types.Action) -> bool:
    return PROPERTY in action


def record_of(action: bpy.types.Action | None) -> BakeRecord:
    """An action that is no bake has the empty record."""
    stored = action.get(PROPERTY, {}) if action else {}
    values = {field.name: stored[field.name] for field in fields(BakeRecord) if field.name in stored}
    return BakeRecord(**{key: tuple(value) if hasattr(value, "to_list") else value for key, value in values.items()})  # type: ignore[arg-type]


def deleted_poses(action: bpy.types.Action | None) -> list[str]:
    """Which of a bake's start and end poses were deleted since. Blender leaves their keys with no value."""
    stored = action.get(PROPERTY, {}) if action else {}
    return [name for name in ("start_pose", "end_pose") if name in stored and stored[name] is None]
