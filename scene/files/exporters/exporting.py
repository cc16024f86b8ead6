"""Exporting a character with its clips, and proving that the file plays them."""

from __future__ import annotations

import shutil
from collections.abc import Container, Sequence
from dataclasses import dataclass
from pathlib import Path

import bpy
import numpy as np

from ....core.errors import UserError
from ....core.maths.arrays import Array
from ....core.maths.filters import smooth
from ....core.maths.rotation import about_z
from ....core.rig.hierarchy import find_hips
from ....core.steps import Steps, finish, within
from ... import preview
from ...animation.actions import curves_of, scene_fps
from ...animation.anatomy import read_target_body
from ...animation.armatures import read_rig
from ...animation.sampling import standing_matrix
from ...animation.world_poses import world_poses
from ..importers.bvh import BVH_ROTATION_ORDER
from ..importers.contents import fits
from ..importers.importing import listed
from ..paths import atomic, check_writable, legible, suffix_of, temporary_folder
from ..plain_rig import Y_UP_TO_Z_UP, affine, rest_matrices
from ..scratch import removed_afterwards, scratch_scene
from . import writers
from .checking import Expected, largest_difference
from .export_rig import Part, attachments_of, borrowed_names, build_puppet, dress, exported_bones, parts_of, uniform
from .presets import PRESETS, Preset

EXPORT_SUFFIXES = (".glb", ".gltf", ".fbx", ".bvh")
TOLERANCE = 0.001  # of the body's size
_WRITERS = {".glb": writers.write_glb, ".gltf": writers.write_gltf, ".fbx": writers.write_fbx}
_PATH_SMOOTHING = 0.25  # seconds: the hips' sway within a step stays, and their travel goes
_LONGEST_NAME = 63  # bytes: the exporters name a clip after its NLA strip, which holds no more
_SAMPLING_SHARE = 0.4  # of the progress bar


@dataclass(frozen=True)
class Exported:
    path: Path
    clips: list[str]
    error: float  # between the file, read back, and the actions, as a share of the body's size
    where: str
    left_out: list[str]  # objects that are attached to the target

    @property
    def matches(self) -> bool:
        return self.error <= TOLERANCE

    @property
    def message(self) -> str:
        lost = f" It leaves out {listed(self.left_out)}: only meshes that are parented or skinned are exported."
        return self._comparison + lost * bool(self.left_out)

    @property
    def _comparison(self) -> str:
        wrote = f'Wrote {len(self.clips)} clip{"s" * (len(self.clips) != 1)} to "{legible(self.path.name)}"'
        if self.matches:
            return f"{wrote}. Read back, it matches within {max(self.error, 1e-5):.3%} of the body's size."
        hint = " BVH cannot hold scaled bones." if self.path.suffix.lower() == ".bvh" else ""
        return f"{wrote}, but read back, {self.where} is off by {self.error:.2%} of the body's size.{hint}"


@dataclass(frozen=True, eq=False)
class _Character:
    target: bpy.types.Object
    parts: list[Part]
    parents: dict[str, str | None]
    standing: Array  # (4, 4): the object at the start of the first clip
    clips: dict[str, dict[str, Array]]  # each exported bone's world matrices, for each clip
    fps: float


def export(
    target: bpy.types.Object,
    actions: Sequence[bpy.types.Action],
    path: Path | str,
    scene: bpy.types.Scene,
    preset: str = "GENERIC",
    in_place: bool = False,
) -> Exported:
    """Write the target, with one clip for each action, in the format of the path's extension."""
    return finish(export_steps(target, actions, Path(path), scene, preset, in_place))


def export_steps(
    target: bpy.types.Object,
    actions: Sequence[bpy.types.Action],
    path: Path,
    scene: bpy.types.Scene,
    preset: str = "GENERIC",
    in_place: bool = False,
    layered: bool = False,
) -> Steps[Exported]:
    """If `layered`, the actions are the target's `played_layers`, and make one clip with the name of the last."""
    suffix = suffix_of(path, EXPORT_SUFFIXES)
    _check_actions(target, actions, suffix, layered)
    check_writable(path)
    with preview.paused():
        sampling = _sample_steps(target, actions, scene, suffix, in_place, layered)
        character = yield from within(sampling, 0, _SAMPLING_SHARE)
        # BVH has no units, and keeps the rig's.
        space = uniform(1.0 if suffix == ".bvh" else scene.unit_settings.scale_length)
        if PRESETS[preset].applies_transform:
            space = space @ _to_front(target, character.standing)
        with temporary_folder() as folder:
            written = folder / (legible(path.stem)[:50] + suffix)
            with removed_afterwards(), scratch_scene(character.fps):
                _write(written, character, space, PRESETS[preset])
            yield (1 + _SAMPLING_SHARE) / 2
            difference = largest_difference(written, _expected(character, space))
            with atomic(path) as draft:
                shutil.copyfile(written, draft)
    size = read_rig(target, space @ character.standing).skeleton.size
    left_out = [] if suffix == ".bvh" else attachments_of(target, scene, character.parts)
    return Exported(path, list(character.clips), difference.distance / size, difference.where, left_out)


def _sample_steps(
    target: bpy.types.Object,
    actions: Sequence[bpy.types.Action],
    scene: bpy.types.Scene,
    suffix: str,
    in_place: bool,
    layered: bool,
) -> Steps[_Character]:
    parts = [] if suffix == ".bvh" else parts_of(target, scene)
    parents, fps = exported_bones(target, parts), scene_fps(scene)
    clips: dict[str, dict[str, Array]] = {}
    for action in actions[-1:] if layered else dict.fromkeys(actions):
        poses = world_poses(target, None if layered else action, scene)
        poses = {bone: poses[bone] for bone in parents}
        clips[exported_name(action.name, clips)] = _held_in_place(target, parents, poses, fps) if in_place else poses
        yield len(clips) / len(actions)
    return _Character(target, parts, parents, standing_matrix(target, actions[0], scene), clips, fps)


def _check_actions(target: bpy.types.Object, actions: Sequence[bpy.types.Action], suffix: str, layered: bool) -> None:
    if not actions:
        raise UserError("There is no clip to export.")
    if layered:  # one layer may well be empty, or move only the object
        actions = [action for action in actions if fits(action, target)][:1] or actions[-1:]
    if suffix == ".bvh" and len(actions) > 1:
        raise UserError(f"A BVH file holds one clip, not {len(actions)}, so export to GLB or FBX.")
    for action in actions:
        if not curves_of(action):
            raise UserError(f'The action "{action.name}" is empty.')
        if not fits(action, target):
            raise UserError(f'The action "{action.name}" does not move the bones of "{target.name}".')


def _to_front(target: bpy.types.Object, standing: Array) -> Array:
    """Moves the character at rest to the origin, facing -Y, which every exporter turns into its engine's front."""
    yaw = read_target_body(target, read_rig(target, standing)).yaw
    own_x = np.arctan2(standing[1, 0], standing[0, 0])
    # By quarter turns from the object's own axes, so that a lopsided rest pose does not skew the file.
    yaw = own_x + np.pi / 2 * np.round((yaw - own_x) / (np.pi / 2))
    return affine(about_z(-yaw)) @ affine(np.eye(3), -standing[:3, 3] * (1, 1, 0))


def exported_name(name: str, taken: Container[str] = ()) -> str:
    """Importers take "|" as the end of an object's name, and engines refuse it in an asset's."""
    endings = ("_" * count for count in range(_LONGEST_NAME))
    whole = name.replace("|", "_").encode()
    names = (whole[: _LONGEST_NAME - len(ending)].decode(errors="ignore") + ending for ending in endings)
    return next(name for name in names if name not in taken)


def _held_in_place(
    target: bpy.types.Object, parents: dict[str, str | None], poses: dict[str, Array], fps: float
) -> dict[str, Array]:
    """The clip without its travel over the ground. Turns, jumps and sway stay."""
    skeleton = read_rig(target).skeleton
    hips = skeleton.names[find_hips(skeleton)]
    above = [hips]
    while (parent := parents[above[-1]]) is not None:
        above.append(parent)
    paths = {bone: (poses[bone][:, :3, 3] - poses[bone][0, :3, 3]) * (1, 1, 0) for bone in above}
    # The topmost bone that goes where the hips go carries the travel. Those above it stay where they are.
    reach = np.linalg.norm(paths[hips], axis=1).max()
    carrier = [bone for bone in above if np.linalg.norm(paths[bone], axis=1).max() >= 0.5 * reach][-1]
    path = paths[carrier]
    if carrier == hips and len(path) > 2:
        path = smooth(path, _PATH_SMOOTHING * fps)
        path += np.linspace(-path[0], paths[hips][-1] - path[-1], len(path))  # so that a cycle still closes
    back = affine(np.broadcast_to(np.eye(3), (len(path), 3, 3)), -path)
    still = above[above.index(carrier) + 1 :]
    return {bone: matrices if bone in still else back @ matrices for bone, matrices in poses.items()}


def _write(path: Path, character: _Character, space: Array, preset: Preset) -> None:
    target, name = character.target, character.target.name
    placement: Array = np.eye(4)
    if path.suffix == ".bvh":
        space = affine(Y_UP_TO_Z_UP.T) @ space  # the exporter does not turn back what the importer turned
    elif not preset.applies_transform:
        placement = space @ character.standing
    elif path.suffix == ".fbx":
        space = uniform(preset.fbx_units_per_metre) @ space
        if preset.fbx_y_up:
            placement = affine(Y_UP_TO_Z_UP)  # cancels the quarter turn that the exporter puts on the top node
        if preset.fbx_armature_name and list(character.parents.values()).count(None) == 1:
            name = preset.fbx_armature_name
        elif name == preset.fbx_armature_name:
            name = "root"  # several top bones need the node as their one root
    puppet = build_puppet(target, character.parents, character.standing, space, placement)
    clips = [(clip, puppet.key(clip, poses, scaled=path.suffix != ".bvh")) for clip, poses in character.clips.items()]
    if path.suffix == ".bvh":
        writers.write_bvh(path, puppet.rig, clips, target.data.get(BVH_ROTATION_ORDER, "ZXY"))
        return
    names = [(puppet.rig, name, bpy.data.objects), *((action, clip, bpy.data.actions) for clip, action in clips)]
    for part in character.parts:
        item = dress(puppet, part, target, character.standing, preset.applies_transform)
        names += [(item, part.item.name, bpy.data.objects), (item.data, part.item.data.name, bpy.data.meshes)]
    with borrowed_names([*names, (bpy.context.scene, "Scene", bpy.data.scenes)]):
        _WRITERS[path.suffix](path, puppet.rig, clips, preset)


def _expected(character: _Character, space: Array) -> Expected:
    rests = rest_matrices(character.target)
    return Expected(
        {bone: space @ character.standing @ rests[bone] for bone in character.parents},
        {bone: character.target.data.bones[bone].length for bone in character.parents},
        {name: {bone: space @ poses[bone] for bone in poses} for name, poses in character.clips.items()},
        character.fps,
    )
