"""The clips of an export: which were asked for, and how they move the skin."""

from __future__ import annotations

from collections.abc import Container, Sequence
from dataclasses import dataclass, replace

import bpy
import numpy as np

from ....core.errors import UserError
from ....core.maths.arrays import Array
from ....core.maths.filters import smooth
from ....core.motion.looping import named_as_loop
from ....core.settings import LoopMode
from ...animation.actions import curves_of, scene_fps
from ...animation.bake_record import is_bake, record_of
from ...animation.world_poses import world_poses
from ..importers.contents import fits
from ..plain_rig import affine
from .skeleton import ExportSkeleton

_PATH_SMOOTHING = 0.25  # seconds: the hips' sway within a step stays, and their travel goes
_LONGEST_NAME = 63  # bytes: an action's name in Blender


@dataclass(frozen=True)
class ChosenClip:
    action: bpy.types.Action
    name: str = ""  # in the file, if not the action's
    loop: LoopMode = LoopMode.AUTO
    fps: float = 0.0  # the rate that its keys are timed for, if not the scene's


@dataclass(frozen=True, eq=False)
class SampledClip:
    name: str
    # For each bone, (frames, 4, 4): what takes its skin from the rest pose to each frame. Bone axes play no part.
    moves: dict[str, Array]
    loop: LoopMode  # AUTO until an engine preset has settled it
    is_bake: bool
    ground_speed: float | None = None  # of a cycle, in the scene's units a second

    def __len__(self) -> int:
        return len(next(iter(self.moves.values())))

    def moved(self, space: Array) -> SampledClip:
        """The same clip on a rest pose that was moved by `space`."""
        back = np.linalg.inv(space)
        return replace(self, moves={bone: space @ move @ back for bone, move in self.moves.items()})


def check_clips(target: bpy.types.Object, clips: Sequence[ChosenClip], suffix: str, layered: bool) -> None:
    actions = [clip.action for clip in clips]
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


def exported_name(name: str, taken: Container[str] = ()) -> str:
    """Importers take "|" as the end of an object's name, and engines refuse it in an asset's."""
    endings = ("_" * count for count in range(_LONGEST_NAME))
    whole = name.replace("|", "_").encode()
    names = (whole[: _LONGEST_NAME - len(ending)].decode(errors="ignore") + ending for ending in endings)
    return next(name for name in names if name not in taken)


def sample_clip(
    target: bpy.types.Object,
    clip: ChosenClip,
    name: str,
    skeleton: ExportSkeleton,
    scene: bpy.types.Scene,
    layered: bool,
) -> SampledClip:
    """If `layered`, it is all that the target plays, and the clip only lends its name."""
    action, loop = clip.action, clip.loop
    poses = world_poses(target, None if layered else action, scene, clip.fps / scene_fps(scene) or 1.0)
    if loop == LoopMode.AUTO and not layered:
        if action.use_frame_range and action.use_cyclic:
            loop = LoopMode.ON
        elif is_bake(action):
            loop = LoopMode.ON if record_of(action).loop else LoopMode.OFF
        elif named_as_loop(action.name) is False:
            loop = LoopMode.OFF
    moves = {bone: poses[bone] @ np.linalg.inv(rest) for bone, rest in skeleton.rests.items()}
    speed = None if layered else record_of(action).ground_speed
    return SampledClip(name, moves, loop, is_bake(action), speed and speed / scene.unit_settings.scale_length)


def held_in_place(clip: SampledClip, skeleton: ExportSkeleton, fps: float) -> SampledClip:
    """The clip without its travel over the ground. Turns, jumps and sway stay."""
    hips, above = skeleton.hips, skeleton.lineage(skeleton.hips)[::-1]
    heads = {bone: (clip.moves[bone] @ skeleton.rests[bone][:, 3])[:, :3] for bone in above}
    paths = {bone: (head - head[0]) * (1, 1, 0) for bone, head in heads.items()}
    # The topmost bone that goes where the hips go carries the travel. Those above it stay where they are.
    reach = np.linalg.norm(paths[hips], axis=1).max()
    carrier = [bone for bone in above if np.linalg.norm(paths[bone], axis=1).max() >= 0.5 * reach][-1]
    path = paths[carrier]
    if carrier == hips and len(path) > 2:
        path = smooth(path, _PATH_SMOOTHING * fps)
        path += np.linspace(-path[0], paths[hips][-1] - path[-1], len(path))  # so that a cycle still closes
    back = affine(np.broadcast_to(np.eye(3), (len(path), 3, 3)), -path)
    still = above[above.index(carrier) + 1 :]
    return replace(clip, moves={bone: move if bone in still else back @ move for bone, move in clip.moves.items()})
