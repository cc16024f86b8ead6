"""The bones of a rig with no mechanism, as its channels pose them, and the channels for another pose."""

from __future__ import annotations

import numpy as np

from ...maths import rotation as rot
from ...maths.arrays import Array
from ...maths.linear import split_linear
from ...rig.armature import Channels, Rig


class PosedBones:
    """In the rig's world, with its object at rest. Setting a bone changes `channels`, and moves its children."""

    def __init__(self, rig: Rig, bones: Array, channels: Channels) -> None:
        """The `channels` are of these `bones`. The others are at rest."""
        self._rig, self._columns = rig, {bone: column for column, bone in enumerate(bones.tolist())}
        self.channels = Channels(*(np.copy(values) for values in vars(channels).values()))
        self._posed: dict[int, tuple[Array, Array]] = {}

    def pose(self, bone: int) -> tuple[Array, Array]:
        """The bone's rotation and scale from rest (frames, 3, 3), and its head (frames, 3)."""
        if bone not in self._posed:
            rig, channels = self._rig, self.channels
            inherited, moving, head = self._spaces(bone)
            if (at := self._columns.get(bone)) is not None:
                basis = channels.rotations[:, at] * channels.scales[:, at, None]
                inherited = inherited @ rig.axes[bone] @ basis @ rig.axes[bone].T
                head = head + rot.rotate(moving, channels.locations[:, at])
            self._posed[bone] = inherited, head
        return self._posed[bone]

    def _spaces(self, bone: int) -> tuple[Array, Array, Array]:
        """The matrix that it inherits, the matrix of its location channels, and its head with no location."""
        rig, parent, count = self._rig, int(self._rig.bones.parents[bone]), len(self.channels)
        above, head = np.broadcast_to(rot.IDENTITY, (count, 3, 3)), np.tile(rig.bones.heads[bone], (count, 1))
        if parent >= 0:
            above, origin = self.pose(parent)
            head = origin + above @ (rig.bones.heads[bone] - rig.bones.heads[parent])
        moving = above @ rig.location_axes[bone] * rig.scale
        return self.turn(parent) if parent >= 0 and bone in rig.unscaled else above, moving, head

    def turn(self, bone: int) -> Array:
        """(frames, 3, 3): from rest, without its scale."""
        axes = self._rig.axes[bone] * [np.sign(np.linalg.det(self._rig.axes[bone])), 1, 1]
        return split_linear(self.pose(bone)[0] @ axes)[0] @ axes.T

    def set_linear(self, bone: int, linear: Array) -> None:
        axes, at = self._rig.axes[bone], self._columns[bone]
        basis = axes.T @ np.linalg.pinv(self._spaces(bone)[0]) @ linear @ axes
        self.channels.rotations[:, at], self.channels.scales[:, at] = split_linear(basis)
        self._forget(bone)

    def set_turn(self, bone: int, turn: Array) -> None:
        """Set the bone's world rotation, and keep its scale channels."""
        scales = self.channels.scales[:, self._columns[bone]].copy()
        self.set_linear(bone, turn)
        self.channels.scales[:, self._columns[bone]] = scales

    def move(self, bone: int, moves: Array) -> None:
        self.channels.locations[:, self._columns[bone]] += rot.rotate(np.linalg.pinv(self._spaces(bone)[1]), moves)
        self._forget(bone)

    def _forget(self, bone: int) -> None:
        for below in self._rig.bones.subtree(bone):
            self._posed.pop(below, None)
