"""What each engine expects of a file. docs/export.md gives the reasons."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Preset:
    label: str
    description: str
    suffix: str  # the format that the engine prefers
    applies_transform: bool = True  # the object's transform goes into the bones, and it faces front at the origin
    fbx_units_per_metre: float = 1.0
    fbx_scale_option: str = "FBX_SCALE_ALL"  # units go in the file's header, so that no node is scaled by 100
    fbx_y_up: bool = True
    fbx_armature_name: str | None = None


PRESETS = {
    # The rig as it stands, with Blender's own defaults, so that clips play on the file that the rig came from.
    "GENERIC": Preset(
        "Generic",
        "The rig as it stands, for Blender, the web and other tools",
        ".glb",
        applies_transform=False,
        fbx_scale_option="FBX_SCALE_NONE",
    ),
    "UNITY": Preset("Unity", "FBX in metres with Y up, and no scale or turn on any node", ".fbx"),
    # Unreal makes a bone of the armature's node, and then finds no root motion on it, unless it has this name.
    "UNREAL": Preset(
        "Unreal",
        "FBX in centimetres with Z up, and one root bone",
        ".fbx",
        fbx_units_per_metre=100.0,
        fbx_y_up=False,
        fbx_armature_name="Armature",
    ),
    "GODOT": Preset("Godot", "GLB in metres, with the object's transform applied", ".glb"),
}
