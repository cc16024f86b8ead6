"""The frames that a live source's proportions and usual pose are measured on."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...anatomy.anatomy import Anatomy
from ...motion.clip import Clip
from ...motion.mirror import mirrored
from ...motion.root_track import Track
from ...rig.skeleton import Motion

# A lesson is taken again as it passes each of these lengths. Then it is kept, so that a held pose stays held.
_SECONDS = (0.05, 0.4, 1.2)


class Lessons:
    """The first second or so, until there has been a walk of that length. A briefer walk counts only while it lasts."""

    def __init__(self, anatomy: Anatomy) -> None:
        self._anatomy = anatomy
        self._opening: Clip | None = None
        self._walk: Clip | None = None
        self._opening_stage = self._walk_stage = 0  # how many of `_SECONDS` each has passed

    def learn(self, clip: Clip, is_fixed: bool) -> Clip:
        """The same object for as long as nothing more is learnt. If the pose `is_fixed`, it is the first frame's."""
        stage = int(np.searchsorted(_SECONDS, (clip.first + len(clip)) / clip.fps))
        if self._opening is None or (stage > self._opening_stage and not is_fixed):
            self._opening, self._opening_stage = clip, stage
        walked = len(clip) - 1 - np.flatnonzero(clip.support.stepping < 0.5).max(initial=-1)
        stage = int(np.searchsorted(_SECONDS, walked / clip.fps)) * (not is_fixed)
        if self._walk_stage not in (stage, len(_SECONDS)):
            self._walk = _with_mirror_image(self._anatomy, clip, slice(-walked, None)) if stage else None
            self._walk_stage = stage
        return self._walk or self._opening


def _with_mirror_image(anatomy: Anatomy, clip: Clip, frames: slice) -> Clip:
    """Those frames on the spot, and again with left and right exchanged. Any part of a stride then gives its middle."""
    track, motion, support = clip.track.at(frames), clip.motion.cut(frames), clip.support.cut(frames)
    halves = [Motion(track.local_points(motion.positions), track.local_rotations(motion.rotations), clip.fps)]
    if all(anatomy.twins[limb.end] != limb.end for limb in anatomy.limbs):
        halves.append(mirrored(anatomy, halves[0]))
    both = Motion(
        np.vstack([half.positions for half in halves]), np.vstack([half.rotations for half in halves]), clip.fps
    )
    still = Track(np.zeros(len(both)), np.zeros(len(both), complex))
    return replace(clip, motion=both, track=still, support=support.cut(np.arange(len(both)) % len(motion)))
