"""Bringing a file's rigs and actions into a scene, and taking them out again."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

import bpy

from ....core.errors import UserError, within_memory
from ...animation.actions import assign, bones_keyed, scene_fps
from ...animation.remembering import not_remembering
from .. import timing
from ..paths import check_readable, legible, suffix_of
from ..robots.readers import robot_reader
from ..scratch import remove_data, removed_on_error, scratch_scene, without_collecting
from .blend import actions_among, read_blend
from .bvh import read_bvh
from .contents import FileAction, armatures_in
from .fbx import read_fbx
from .gltf import read_gltf
from .joint_positions import read_npy
from .smpl import read_npz
from .vrm import read_vrm

_READERS = {
    ".bvh": read_bvh,
    ".fbx": read_fbx,
    ".glb": read_gltf,
    ".gltf": read_gltf,
    ".vrm": read_vrm,
    ".vrma": read_vrm,
    ".npz": read_npz,
    ".npy": read_npy,
    ".blend": read_blend,
}
SOURCE_SUFFIXES = tuple(_READERS)
_NAMES_LISTED = 200  # in a message, before "and 64 more". It is how a user learns what a file holds


@dataclass(frozen=True)
class Imported:
    """What one file holds."""

    path: Path
    armatures: list[bpy.types.Object]
    rig: bpy.types.Object  # the main one: the animated armature with the most bones
    file_actions: list[FileAction]
    fps: float  # the file's own rate
    brought: list[bpy.types.ID]

    @property
    def actions(self) -> dict[str, bpy.types.Action]:
        """The actions of `rig`, by the names that the file gives them."""
        return {entry.name: entry.action for entry in self.file_actions if entry.rig == self.rig}

    @property
    def plays(self) -> bool:
        """Whether `rig` came with an action assigned, or with NLA strips."""
        data = self.rig.animation_data
        return data is not None and bool(
            data.action or any(not track.mute and track.strips for track in data.nla_tracks)
        )

    def find(self, name: str) -> bpy.types.Action | None:
        """The action that a user means by this name, in any letter case, with or without "Armature|" and "-loop"."""
        actions = self.actions
        if name in actions:
            return actions[name]
        alike = [known for known in actions if _bare(known) == _bare(name)]
        if len(alike) > 1:
            raise UserError(f'In "{self.path.name}", "{name}" could mean {listed(alike, "or")}.')
        return actions[alike[0]] if alike else None

    def action(self, name: str) -> bpy.types.Action:
        if (action := self.find(name)) is None:
            raise UserError(f'"{self.path.name}" has no action "{name}": it has {listed(list(self.actions))}.')
        return action

    def remove(self) -> None:
        """Delete everything that the import made."""
        remove_data(self.brought)


def _bare(name: str) -> str:
    return name.split("|")[-1].strip().casefold().removesuffix("-loop")


def unnumbered(name: str) -> str:
    """A name without the ".001" that Blender adds when it is taken."""
    return re.sub(r"\.\d{3}$", "", name)


def listed(names: list[str], joiner: str = "and") -> str:
    quoted = [f'"{name}"' for name in names[:_NAMES_LISTED]]
    if len(names) > _NAMES_LISTED:
        quoted.append(f"{len(names) - _NAMES_LISTED} more")
    return f" {joiner} ".join(filter(None, [", ".join(quoted[:-1]), *quoted[-1:]])) or "none"


def _main_rig(path: Path, rigs: list[bpy.types.Object], file_actions: list[FileAction]) -> bpy.types.Object:
    if not rigs:
        raise UserError(f'"{path.name}" holds no armature.')

    def importance(rig: bpy.types.Object) -> tuple[bool, int]:
        return any(entry.rig == rig and bones_keyed(entry.action) for entry in file_actions), len(rig.data.bones)

    return max(rigs, key=importance)


def import_file(path: Path | str, scene: bpy.types.Scene, retime: bool = True) -> Imported:
    """Add the file's objects to the scene, in a collection of their own. Nothing else in the scene changes.

    With `retime` the actions play at their real speed in the scene. Without, a frame of the file is a frame.
    """
    path = Path(path)
    check_readable(path)
    reader = robot_reader(path, scene) or _READERS[suffix_of(path, SOURCE_SUFFIXES)]
    with within_memory(path.name), not_remembering(), without_collecting(), removed_on_error() as new:
        # A whole rate, since the glTF importer gets fractional ones wrong.
        with scratch_scene(scene.render.fps) as scratch:
            contents = reader(path.absolute(), scratch)
            rigs, objects = armatures_in(scratch), list(scratch.objects)
        rig = _main_rig(path, rigs, contents.file_actions)
        stretch = (scene_fps(scene) if retime else contents.fps) / contents.keyed_at
        if reader is read_blend:
            timing.stretch_blend_data(new.blocks(), stretch)
        else:
            for action in new.blocks(bpy.types.Action):
                timing.retime(action, stretch)
            _tidy(contents.file_actions, rigs)
        remove_data(new.blocks(bpy.types.Collection))
        collection = bpy.data.collections.new(legible(path.stem))
        for item in objects:
            collection.objects.link(item)
        scene.collection.children.link(collection)
        for layer in scene.view_layers:
            layer.update()
            for item in objects:
                item.select_set(False, view_layer=layer)
        return Imported(path, rigs, rig, contents.file_actions, contents.fps, new.blocks())


def _tidy(file_actions: list[FileAction], rigs: list[bpy.types.Object]) -> None:
    """Give the actions their plain names, keep them on saving, and have each rig play one."""
    for entry in file_actions:
        entry.action.name = entry.name
        entry.action.use_fake_user = True
    for rig in rigs:
        rig_actions = [entry.action for entry in file_actions if entry.rig == rig]
        if rig_actions and (rig.animation_data is None or rig.animation_data.action is None):
            assign(rig, rig_actions[0])


def contents_of_open_file(path: Path, scene: bpy.types.Scene) -> Imported:
    """The open .blend file, described as an import is."""
    rigs = armatures_in(scene)
    file_actions = actions_among(rigs, {action.name: action for action in bpy.data.actions})
    return Imported(path, rigs, _main_rig(path, rigs, file_actions), file_actions, scene_fps(scene), [])
