"""Exporting a character with its clips, and proving that the file plays them."""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import bpy

from ....core.errors import within_memory
from ....core.settings import LoopMode
from ....core.steps import Steps, finish, within
from ... import preview
from ...animation.actions import scene_fps
from ...animation.armatures import read_rig
from ...animation.bake_record import record_of
from ...animation.sampling import standing_matrix
from ..importers.importing import listed
from ..paths import atomic, check_writable, legible, suffix_of, temporary_folder
from . import bvh, fbx, gltf
from .checking import largest_difference
from .clips import ChosenClip, SampledClip, check_clips, exported_name, held_in_place, sample_clip
from .export_rig import Character, uniform
from .faces import Faces, lost_shapes, on_objects, sample_face
from .joins import with_root_at_joins
from .meshes import attachments_of, meshes_of
from .presets import PRESETS
from .root_motion import plan_root, rooted
from .skeleton import read_skeleton

# Each has `write(path, character)`, and `read(path, character)` and `read_faces(path)` for the check.
_FORMATS = {".glb": gltf, ".gltf": gltf, ".fbx": fbx, ".bvh": bvh}
EXPORT_SUFFIXES = tuple(_FORMATS)
TOLERANCE = 0.001  # of the body's size
_SAMPLING_SHARE = 0.6  # of the progress bar


@dataclass(frozen=True)
class ExportOptions:
    preset: str = "GENERIC"
    in_place: bool = False
    animation_only: bool = False
    layered: bool = False  # the clips are the target's `played_layers`, and make one with the name of the last


@dataclass(frozen=True)
class Exported:
    path: Path
    clips: list[str]
    error: float  # between the file, read back, and the actions, as a share of the body's size
    where: str
    left_out: list[str]  # objects that are attached to the target
    allowed: float = TOLERANCE
    lost_shapes: Sequence[str] = ()  # shape keys that move, and are not in the file

    @property
    def matches(self) -> bool:
        return self.error <= self.allowed

    @property
    def message(self) -> str:
        shapes = listed(list(self.lost_shapes))
        lost = f" It leaves out {listed(self.left_out)}: only meshes that are parented or skinned are exported."
        face = f" It leaves out the face ({shapes}), which needs its mesh, with no Mirror modifier."
        return self._comparison + lost * bool(self.left_out) + face * bool(self.lost_shapes)

    @property
    def _comparison(self) -> str:
        wrote = f'Wrote {len(self.clips)} clip{"s" * (len(self.clips) != 1)} to "{legible(self.path.name)}"'
        if self.matches:
            return f"{wrote}. Read back, it matches within {max(self.error, 1e-5):.3%} of the body's size."
        hint = " BVH cannot hold scaled bones." if self.path.suffix.lower() == ".bvh" else ""
        return f"{wrote}, but read back, {self.where} is off by {self.error:.2%} of the body's size.{hint}"


def export(
    target: bpy.types.Object,
    clips: Sequence[bpy.types.Action | ChosenClip],
    path: Path | str,
    scene: bpy.types.Scene,
    preset: str = "GENERIC",
    in_place: bool = False,
    animation_only: bool = False,
) -> Exported:
    """Write the target and these clips, in their order, in the format of the path's extension."""
    chosen = [clip if isinstance(clip, ChosenClip) else ChosenClip(clip) for clip in clips]
    return finish(export_steps(target, chosen, Path(path), scene, ExportOptions(preset, in_place, animation_only)))


def export_steps(
    target: bpy.types.Object, clips: Sequence[ChosenClip], path: Path, scene: bpy.types.Scene, options: ExportOptions
) -> Steps[Exported]:
    suffix = suffix_of(path, EXPORT_SUFFIXES)
    check_clips(target, clips, suffix, options.layered)
    check_writable(path)
    with within_memory(path.name), preview.paused():
        character = yield from within(_character_steps(target, clips, scene, suffix, options), 0, _SAMPLING_SHARE)
        with temporary_folder() as folder:
            written = folder / (legible(path.stem)[:50] + suffix)
            _FORMATS[suffix].write(written, character)
            yield (1 + _SAMPLING_SHARE) / 2
            difference = largest_difference(_FORMATS[suffix].read(written, character), character)
            has_face = any(character.faces.values())
            lost = lost_shapes(character.faces, _FORMATS[suffix].read_faces(written) if has_face else {})
            with atomic(path) as draft:
                shutil.copyfile(written, draft)
    left_out = [] if suffix == ".bvh" or options.animation_only else attachments_of(target, scene, character.meshes)
    names, error = [clip.name for clip in character.clips], difference.distance / character.skeleton.size
    return Exported(path, names, error, difference.where, left_out, TOLERANCE + character.tolerance, lost)


def _character_steps(
    target: bpy.types.Object, chosen: Sequence[ChosenClip], scene: bpy.types.Scene, suffix: str, options: ExportOptions
) -> Steps[Character]:
    preset, delivery, fps = PRESETS[options.preset], target.m2m.delivery, scene_fps(scene)
    carried = meshes_of(target, scene)
    meshes = [] if suffix == ".bvh" else carried
    standing = standing_matrix(target, chosen[0].action, scene)
    rig = read_rig(target, standing)
    in_scene = skeleton = read_skeleton(target, rig.skeleton, standing, [mesh.bone for mesh in meshes if mesh.bone])
    if rooting := preset.for_engine and plan_root(
        target, rig, skeleton, scene, fps, suffix != ".fbx" or preset.fbx_y_up
    ):
        skeleton, standing = rooting.skeleton, rooting.to_front @ standing
    to_metres = uniform(1.0 if suffix == ".bvh" else scene.unit_settings.scale_length)  # BVH has no units
    clips: dict[str, SampledClip] = {}
    faces: Faces = {}

    @cache
    def joined(action: bpy.types.Action) -> SampledClip:
        listed_as = next((clip for clip in chosen if clip.action == action), ChosenClip(action))
        clip = sample_clip(target, listed_as, "", in_scene, scene, False)
        return rooted(clip, rooting) if rooting else clip

    for wanted in chosen[-1:] if options.layered else dict.fromkeys(chosen):
        name = exported_name(wanted.name or wanted.action.name, clips)
        clip = sample_clip(target, wanted, name, in_scene, scene, options.layered)
        sampled, clip = len(clip), rooted(clip, rooting) if rooting else clip
        record = record_of(None if options.layered else wanted.action)
        if rooting and (record.start_pose or record.end_pose):
            start, end = (pose and joined(pose) for pose in (record.start_pose, record.end_pose))
            clip = with_root_at_joins(clip, start, end, rooting.root, skeleton.hips)
        speed = (
            round(clip.ground_speed * scene.unit_settings.scale_length, 4) if clip.ground_speed is not None else None
        )
        clip = replace(clip, ground_speed=speed if clip.loop == LoopMode.ON else None)
        clip = held_in_place(clip, skeleton, fps) if options.in_place else clip
        clips[name] = replace(clip.moved(to_metres), name=name + preset.loop_suffix * (clip.loop == LoopMode.ON))
        action = None if options.layered else wanted.action
        faces[clips[name].name] = sample_face(target, action, scene, sampled, len(clip))
        yield len(clips) / len(chosen)
    return Character(
        target,
        to_metres @ standing,
        skeleton.moved(to_metres),
        [] if options.animation_only else meshes,
        list(clips.values()),
        fps,
        preset,
        delivery.tolerance if delivery.reduce_keys and suffix != ".bvh" else 0.0,
        on_objects(faces, {clip.name: len(clip) for clip in clips.values()}, carried),
        next((mesh.item.name for mesh in meshes if mesh.is_skinned and options.animation_only), ""),
    )
