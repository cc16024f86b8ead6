"""One writer for each format. Each writes the current scratch scene, which holds a puppet and nothing else."""

from __future__ import annotations

import base64
import json
import re
import struct
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import bpy

from ...animation.actions import HAS_SLOTS, assign, curves_of, scene_fps
from ..scratch import run_file_operator
from ..timing import FIRST_FRAME
from .presets import Preset

Clips = Sequence[tuple[str, bpy.types.Action]]


def _stack(rig: bpy.types.Object, clips: Clips) -> None:
    """One NLA strip for each clip, which both exporters turn into one named animation."""
    tracks = rig.animation_data_create().nla_tracks
    for name, action in clips:
        track = tracks.new()
        strip = track.strips.new(name, FIRST_FRAME, action)
        track.name = strip.name = name
        strip.extrapolation = "NOTHING"
        if HAS_SLOTS:
            strip.action_slot = action.slots[0]
    # Before every strip, since exporters store the current pose as the default one.
    bpy.context.scene.frame_set(FIRST_FRAME - 1)


def write_glb(path: Path, rig: bpy.types.Object, clips: Clips, preset: Preset) -> None:
    _stack(rig, clips)
    # The exporter multiplies the rate by its base, where the rest of Blender divides.
    render = bpy.context.scene.render
    render.fps_base = 1 / render.fps_base
    run_file_operator(
        "export_scene.gltf",
        "Blender's glTF exporter failed",
        filepath=str(path),
        export_format="GLB",
        use_active_scene=True,
        export_animation_mode="ACTIONS",
        export_anim_single_armature=False,
        export_anim_slide_to_zero=True,
        export_morph_animation=False,
        export_leaf_bone=False,
        export_yup=True,
    )


def write_gltf(path: Path, rig: bpy.types.Object, clips: Clips, preset: Preset) -> None:
    """One self-contained file, so that it can be put in place whole."""
    write_glb(path.with_suffix(".glb"), rig, clips, preset)
    glb = path.with_suffix(".glb").read_bytes()
    header, chunk_header = 12, 8
    (length,) = struct.unpack_from("<I", glb, header)
    document = json.loads(glb[header + chunk_header :][:length])
    binary = glb[header + 2 * chunk_header + length :][: document["buffers"][0]["byteLength"]]
    document["buffers"][0]["uri"] = f"data:application/octet-stream;base64,{base64.b64encode(binary).decode()}"
    path.write_text(json.dumps(document), encoding="utf-8")


def write_fbx(path: Path, rig: bpy.types.Object, clips: Clips, preset: Preset) -> None:
    _stack(rig, clips)
    bpy.context.scene.unit_settings.scale_length = 1 / preset.fbx_units_per_metre
    with _pictures_named(path.parent):
        run_file_operator(
            "export_scene.fbx",
            "Blender's FBX exporter failed",
            filepath=str(path),
            object_types={"ARMATURE", "MESH"},
            apply_scale_options=preset.fbx_scale_option,
            axis_up="Y" if preset.fbx_y_up else "Z",
            axis_forward="-Z" if preset.fbx_y_up else "Y",
            add_leaf_bones=False,
            use_mesh_modifiers=False,
            mesh_smooth_type="FACE",
            bake_anim_use_all_actions=False,
            bake_anim_use_nla_strips=True,
            bake_anim_simplify_factor=0.0,
            path_mode="COPY",
            embed_textures=True,
        )


@contextmanager
def _pictures_named(folder: Path) -> Iterator[None]:
    """A picture that came packed in a GLB has no file name, and without one no engine can unpack it from an FBX."""
    with ExitStack() as cleanup:
        for image in bpy.data.images:
            if image.packed_file and not image.filepath_raw and any(image.size):  # reading the size finds the format
                cleanup.callback(setattr, image, "filepath_raw", "")
                image.filepath_raw = str(folder / f"{bpy.path.clean_name(image.name)}.{image.file_format.lower()}")
        yield


def write_bvh(path: Path, rig: bpy.types.Object, clips: Clips, rotation_order: str) -> None:
    ((_, action),) = clips
    assign(rig, action)
    bpy.context.view_layer.objects.active = rig
    roots = {f"{bone.path_from_id()}.location" for bone in rig.pose.bones if bone.parent is None}
    sliding = {curve.data_path for curve in curves_of(action) if curve.data_path.endswith(".location")} - roots
    run_file_operator(
        "export_anim.bvh",
        "Blender's BVH exporter failed",
        filepath=str(path),
        frame_start=FIRST_FRAME,
        frame_end=FIRST_FRAME + len(curves_of(action)[0].keyframe_points) - 1,
        rotate_mode=rotation_order,
        root_transform_only=not sliding,
    )
    # The exporter's six decimals turn 120 frames a second into 120.005.
    frame_time = f"Frame Time: {1 / scene_fps(bpy.context.scene):.9f}".encode()
    path.write_bytes(re.sub(rb"(?m)^Frame Time: \S+$", frame_time, path.read_bytes(), count=1))
