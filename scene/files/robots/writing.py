"""A robot's actions as CSV and NPZ files."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import bpy
import numpy as np

from ....core.errors import UserError
from ....core.rig.armature import check_size
from ....core.robot.trajectory import (
    CSV_RATE,
    ROOT_COLUMNS,
    Trajectory,
    column_names,
    travelling,
    write_motion,
)
from ....core.steps import Steps, within
from ... import preview
from ...animation.actions import scene_fps
from ...animation.sampling import frame_range
from ...robot.playing import STRAY, played_steps
from ...robot.stored import stored_robot
from ..exporters.clips import ChosenClip, check_clips
from ..paths import atomic, is_among, legible
from .clip_files import clip_paths

MAX_RATE = 1000.0


@dataclass(frozen=True)
class Written:
    paths: list[Path]
    rows: int
    fps: float
    columns: tuple[str, ...]
    error: float  # the farthest that a bone is from where the file puts its link, in leg lengths
    worst: str  # that bone

    @property
    def matches(self) -> bool:
        return self.error < STRAY

    @property
    def message(self) -> str:
        first = f'"{legible(self.paths[0].name)}"'
        files = first if len(self.paths) == 1 else f"{len(self.paths)} files, from {first} on"
        wrote = f"Wrote {self.rows} rows at {self.fps:g} a second to {files}"
        if self.matches:
            return f"{wrote}."
        return f'{wrote}, but "{self.worst}" moves as its joint cannot, and is off by {self.error:.1%} of a leg.'


def write_steps(
    rig: bpy.types.Object,
    clips: Sequence[ChosenClip],
    path: Path,
    scene: bpy.types.Scene,
    rate: float = CSV_RATE,
    in_place: bool = False,
    layered: bool = False,
    inputs: Sequence[Path | None] = (),
) -> Steps[Written]:
    """A file for each clip, at `rate` rows a second. A cycle on the spot is given its travel, unless `in_place`.

    If `layered`, the one clip is all that the rig plays. No file of `inputs` is written over.
    """
    if not 0 < rate <= MAX_RATE:
        raise UserError(f"The rate must be above 0, and at most {MAX_RATE:g} rows a second.")
    columns = (*ROOT_COLUMNS, *column_names(stored_robot(rig)))
    check_clips(rig, clips, path.suffix, layered)
    clips = clips[-1:] if layered else clips
    paths, rows, error, worst = clip_paths(path, [clip.name or clip.action.name for clip in clips]), 0, 0.0, ""
    if taken := [file for file in paths if is_among(file, inputs)]:
        raise UserError(f'The output "{taken[0]}" is also an input, so choose another name.')
    with preview.paused():
        for number, (clip, file) in enumerate(zip(clips, paths, strict=True)):
            action, fps = None if layered else clip.action, clip.fps or scene_fps(scene)
            first, last = map(round, frame_range(rig, action, scene))
            check_size(clip.action.name, round((last - first) * max(rate / fps, 1)) + 1, len(rig.data.bones))
            sampling = played_steps(rig, action, scene, np.arange(first, max(last, first + 1) + 1.0), fps)
            played = yield from within(sampling, number / len(clips), (number + 1) / len(clips))
            motion = _on_the_spot(played.motion) if in_place else travelling(played.robot, played.motion)
            motion = motion.resampled(rate)
            with atomic(file) as draft:
                write_motion(draft, played.robot, motion)
            rows += len(motion)
            error, worst = max((error, worst), (float(played.strays.max()), played.first_astray))
    return Written(paths, rows, rate, columns, error, worst)


def _on_the_spot(motion: Trajectory) -> Trajectory:
    travel = np.linspace(0, 1, len(motion))[:, None] * (motion.points[-1] - motion.points[0]) * (1, 1, 0)
    return Trajectory(motion.turns, motion.points - travel, motion.values, motion.fps)
