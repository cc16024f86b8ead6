"""Whether a game should loop a clip. Matching ends are not enough, since an attack also ends as it starts."""

from __future__ import annotations

import re

import numpy as np

from ..maths import rotation as rot
from ..rig.skeleton import Motion, Skeleton
from ..settings import LoopMode
from .cycles import cycle_period, whole_poses

_SAYS_LOOP = re.compile(r"loop|cycle|idle", re.IGNORECASE)
_SAYS_ONCE = re.compile(
    r"attack|punch|kick|bite|slash|shoot(?!ing)|throw|jump|death|dodge|reload|pick.?up"
    r"|(?<![a-z])(hit|die|roll|enter|exit|start|stop|land)",
    re.IGNORECASE,
)
_SAYS_GAIT = re.compile(r"walk|jog|sprint|trot|gallop|swim|fly|flap|crawl|sneak|strafe|(?<![a-z])run", re.IGNORECASE)
_NEARLY_CLOSED = 0.03  # body sizes between the first pose and the last, on the joint that is farthest off
_NEARLY_CLOSED_ANGLE = np.radians(15)  # a head that turns moves no joint
_FRAMES_SHORT = 1.5  # a cycle may leave out its last frame
_GENTLE = 0.6  # body sizes a second: no joint of a body that idles moves faster
_AT_REST = 0.25  # of its top speed: a clip that is slower than this at its ends sets out from rest
_STRIDE_SECONDS = 2.0  # a walk or run that is longer than this is a take, and may end near its start by chance
_SEAM_SECONDS = 0.05
_MOST_FRAMES = 600


def named_as_loop(name: str) -> bool | None:
    """None for a name that does not tell."""
    if _SAYS_LOOP.search(name):
        return True
    return False if _SAYS_ONCE.search(name) else True if _SAYS_GAIT.search(name) else None


def repeats(name: str, skeleton: Skeleton, motion: Motion) -> bool:
    """True if the clip returns to about its first pose, and its name or else its speed marks it as a loop."""
    if len(motion) < 4 or (named := named_as_loop(name)) is False:
        return False
    if not cycle_period(skeleton, motion):
        is_meant = bool(_SAYS_LOOP.search(name) or (named and len(motion) < _STRIDE_SECONDS * motion.fps))
        if is_meant:
            allowed = _NEARLY_CLOSED + _FRAMES_SHORT * _speeds(skeleton, motion)[0] / motion.fps
            return bool(_gap(skeleton, motion) < allowed or cycle_period(skeleton, motion, LoopMode.ROUGH))
        turns = rot.length(rot.to_vector(rot.compose(rot.inverse(motion.rotations[0]), motion.rotations[-1])))
        is_near = _gap(skeleton, motion) < _NEARLY_CLOSED and turns.max() < _NEARLY_CLOSED_ANGLE
        return bool(is_near and (named or _speeds(skeleton, motion).max() < _GENTLE))
    if named:
        return True
    speeds, seam = _speeds(skeleton, motion), max(1, round(_SEAM_SECONDS * motion.fps))
    return bool(speeds.max() < _GENTLE or np.r_[speeds[:seam], speeds[-seam:]].mean() > _AT_REST * speeds.max())


def _gap(skeleton: Skeleton, motion: Motion) -> float:
    first, last = whole_poses(skeleton, motion.cut(np.array([0, -1])))
    return float(np.linalg.norm(last - first, axis=-1).max())


def _speeds(skeleton: Skeleton, motion: Motion) -> np.ndarray:
    """The speed of the fastest joint relative to the hips, in body sizes a second, on evenly spaced frames."""
    step = 1 + len(motion) // _MOST_FRAMES
    poses = whole_poses(skeleton, motion.cut(slice(None, None, step)))
    return np.linalg.norm(np.diff(poses, axis=0), axis=-1).max(axis=1) * motion.fps / step
