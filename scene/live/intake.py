"""What a live source's frames go through before they are solved."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from ...core.anatomy.anatomy import Anatomy
from ...core.errors import UserError
from ...core.live.jumps import JumpGate
from ...core.live.smoothing import Smoother
from ...core.maths import rotation as rot
from ...core.motion.mirror import mirrored
from ...core.rig.armature import Rig
from ...core.rig.skeleton import Motion

_OPENING_FRAMES = 2  # many captures open on a T-pose, which says nothing of what follows
_SNAP = 0.04  # of its size: how far its joints then move about the hips in one frame


@dataclass(frozen=True, eq=False)
class SourcePose:
    bones: Motion  # one frame of every bone, in the world
    face: Mapping[str, float] = field(default_factory=dict)
    presence: float = 1.0  # 0 leaves the target to its idle


class Intake:
    def __init__(self, rig: Rig, anatomy: Anatomy) -> None:
        self._rig, self._anatomy, self._gate = rig, anatomy, JumpGate()
        self._frames = 0
        self._latest: SourcePose | None = None
        self._start: Motion | None = None
        self._smoother: Smoother | None = None

    def was_only_opening(self, pose: SourcePose) -> bool:
        """Whether the frames before this one were a pose that the motion does not start from."""
        if self._latest is None or self._frames > _OPENING_FRAMES:
            return False
        moves = (pose.bones.positions - self._latest.bones.positions)[0, self._rig.joint_bones]
        return bool(rot.length(moves - moves[self._anatomy.hips]).mean() > _SNAP * self._anatomy.size)

    def admit(self, pose: SourcePose) -> SourcePose:
        """The last good frame stands in for a glitch."""
        bones, anatomy, self._frames = pose.bones, self._anatomy, self._frames + 1
        hips, shift = anatomy.upright @ bones.positions[0, self._rig.joint_bones[anatomy.hips]], None
        if np.isfinite(bones.positions.sum() + bones.rotations.sum()):
            shift = self._gate.admit(hips, self._frames / bones.fps, anatomy.leg_length)
        if shift is not None:
            moved = bones.positions + (shift @ anatomy.upright).astype(np.float32)
            self._latest = replace(pose, bones=replace(bones, positions=moved))
        if self._latest is None:
            raise UserError(f'"{self._rig.name}" is in a pose that is not a number.')
        return self._latest

    def joints(self, pose: SourcePose, smoothing: float, mirror: bool) -> Motion:
        """Of a pose that was admitted, measured from the stance."""
        bones, joints, anatomy = pose.bones, self._rig.joint_bones, self._anatomy
        frame = anatomy.measure(Motion(bones.positions[:, joints], bones.rotations[:, joints], bones.fps))
        start = self._start = self._start or frame
        self._smoother = (self._smoother or Smoother(frame, anatomy.leg_length)) if smoothing else None
        if self._smoother:
            frame = self._smoother.smooth(frame, smoothing)
        if not mirror:
            return frame
        both = np.vstack([start.positions, frame.positions]), np.vstack([start.rotations, frame.rotations])
        return mirrored(anatomy, Motion(*both, frame.fps)).cut(slice(1, None))
