"""What each engine expects of a file. docs/export.md gives the reasons."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Preset:
    label: str
    description: str
    suffix: str  # the format that the engine prefers
    for_engine: bool = True  # it stands at the origin, facing the front, on one root bone, with no object transform
    fbx_units_per_metre: float = 1.0
    fbx_scale_option: str = "FBX_SCALE_ALL"  # units go in the file's header, so that no node is scaled by 100
    fbx_y_up: bool = True
    fbx_node_is_bone: bool = False  # the engine makes a bone of the armature's node, unless it is called "Armature"
    fbx_folds_lone_node: bool = False  # the engine leaves a lone top node out of the bones' paths
    loop_suffix: str = ""  # after the name of a clip that loops


PRESETS = {
    # The rig as it stands, with Blender's own defaults, so that clips play on the file that the rig came from.
    "GENERIC": Preset(
        "Generic",
        "The rig as it stands, for Blender, the web and other tools",
        ".glb",
        for_engine=False,
        fbx_scale_option="FBX_SCALE_NONE",
    ),
    "UNITY": Preset(
        "Unity", "FBX in metres with Y up, and no scale or turn on any node", ".fbx", fbx_folds_lone_node=True
    ),
    "UNREAL": Preset(
        "Unreal",
        "FBX in centimetres with Z up, and one root bone",
        ".fbx",
        fbx_units_per_metre=100.0,
        fbx_y_up=False,
        fbx_node_is_bone=True,
    ),
    "GODOT": Preset(
        "Godot", "GLB in metres, with one root bone, and loops that arrive as loops", ".glb", loop_suffix="-loop"
    ),
}
