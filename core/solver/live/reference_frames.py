"""The frames of live input on which the source's proportions and neutral pose are measured."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...anatomy.anatomy import Anatomy
from ...motion.clip import Clip
from ...motion.mirror import mirrored
from ...motion.root_track import Track
from ...rig.skeleton import Motion

# Seconds. The reference frames are retaken at each of these lengths, then kept, so that a held pose does not drift.
_SECONDS = (0.05, 0.4, 1.2)


class ReferenceFrames:
    """The first 1.2 s of input, until a walk of that length replaces it. A shorter walk is used only while it lasts."""

    def __init__(self, anatomy: Anatomy) -> None:
        self._anatomy = anatomy
        self._opening: Clip | None = None
        self._walk: Clip | None = None
        self._opening_stage = self._walk_stage = 0  # how many of `_SECONDS` each has passed

    def update(self, clip: Clip, is_fixed: bool) -> Clip:
        """The reference clip, which is the same object until it changes. If `is_fixed`, it stays the first one."""
        stage = int(np.searchsorted(_SECONDS, (clip.first + len(clip)) / clip.fps))
        if self._opening is None or (stage > self._opening_stage and not is_fixed):
            self._opening, self._opening_stage = clip, stage
        walk_frames = len(clip) - 1 - np.flatnonzero(clip.support.stepping < 0.5).max(initial=-1)
        stage = int(np.searchsorted(_SECONDS, walk_frames / clip.fps)) * (not is_fixed)
        if self._walk_stage not in (stage, len(_SECONDS)):
            self._walk = _with_mirror_image(self._anatomy, clip, slice(-walk_frames, None)) if stage else None
            self._walk_stage = stage
        return self._walk or self._opening


def _with_mirror_image(anatomy: Anatomy, clip: Clip, frames: slice) -> Clip:
    """Those frames in place, plus their mirror image, so that the mean of any part of a stride is mid-stride."""
    track, motion, support = clip.track.at(frames), clip.motion.cut(frames), clip.support.cut(frames)
    halves = [Motion(track.local_points(motion.positions), track.local_rotations(motion.rotations), clip.fps)]
    if all(anatomy.twins[limb.end] != limb.end for limb in anatomy.limbs):
        halves.append(mirrored(anatomy, halves[0]))
    both = Motion(
        np.vstack([half.positions for half in halves]), np.vstack([half.rotations for half in halves]), clip.fps
    )
    still = Track(np.zeros(len(both)), np.zeros(len(both), complex))
    return replace(clip, motion=both, track=still, support=support.cut(np.arange(len(both)) % len(motion)))
