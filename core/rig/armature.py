"""A whole armature, including its mechanism bones, and its samples over a clip."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..errors import UserError
from ..maths import rotation as rot
from ..maths.arrays import Array, ByFrame
from .skeleton import Motion, Skeleton

MAX_FRAMES = 200_000  # nearly two hours at 30 frames a second
MAX_BONES = 4_000
MAX_BONE_FRAMES = 250_000_000  # about 27 GB of samples


def no_bone(rig: str, bone: str) -> str:
    return f'"{rig}" has no bone named "{bone}".'


def check_size(name: str, frames: int, bones: int) -> None:
    """Called before anything is allocated."""
    if bones > MAX_BONES:
        raise UserError(f'"{name}" has {bones:,} bones, and the limit is {MAX_BONES:,}.')
    if frames > MAX_FRAMES:
        raise UserError(f'"{name}" is {frames:,} frames long, and the limit is {MAX_FRAMES:,}.')
    if frames * bones > MAX_BONE_FRAMES:
        raise UserError(f'"{name}" has {frames:,} frames of {bones:,} bones, over the limit of {MAX_BONE_FRAMES:,}.')


@dataclass(frozen=True, eq=False)
class Rig:
    """Every bone at rest, in world space.

    An object's non-uniform scale is left out, and applies on top of the result.
    """

    name: str
    bones: Skeleton  # with the armature's parenting
    axes: Array  # (bones, 3, 3): each bone's orientation, which its rotation channels turn about
    location_axes: Array  # (bones, 3, 3): the directions its location channels move along
    placement: Array  # (4, 4): armature space to world space, evenly scaled
    skeleton: Skeleton  # the deforming bones, with anatomical parents
    joint_bones: Array  # (joints,): each joint's index in `bones`
    unscaled: frozenset[int] = frozenset()  # the bones that do not inherit their parent's scale

    @property
    def scale(self) -> float:
        return float(np.linalg.norm(self.placement[:3, 0]))

    def bone_index(self, name: str) -> int:
        if name not in self.bones.names:
            raise UserError(no_bone(self.name, name))
        return self.bones.names.index(name)

    def turned(self, rotation: Array) -> Rig:
        """About the world's origin."""
        bones, skeleton = self.bones.turned(rotation), self.skeleton.turned(rotation)
        placement = np.vstack([rotation @ self.placement[:3], self.placement[3:]])
        axes, location_axes = rotation @ self.axes, rotation @ self.location_axes
        return replace(
            self, bones=bones, axes=axes, location_axes=location_axes, placement=placement, skeleton=skeleton
        )


@dataclass(frozen=True, eq=False)
class Channels(ByFrame):
    """Pose channels as Blender has them, but with every rotation mode as a matrix."""

    locations: Array  # (frames, bones, 3)
    rotations: Array  # (frames, bones, 3, 3)
    scales: Array  # (frames, bones, 3)
    properties: Array  # (frames, properties)

    def __len__(self) -> int:
        return len(self.locations)

    def matrices(self) -> Array:
        """(frames, bones, 4, 4), as `matrix_basis`."""
        out = np.zeros((*self.locations.shape[:2], 4, 4), np.float32, order="F")
        out[..., :3, :3] = self.rotations * self.scales[..., None, :]
        out[..., :3, 3] = self.locations
        out[..., 3, 3] = 1
        return out


@dataclass(frozen=True, eq=False)
class Take:
    """A rig playing one clip."""

    name: str
    channels: Channels
    bones: Motion  # every bone, evaluated
    stretch: Array  # (frames, bones, 3): each bone's evaluated scale, along its local axes

    def cut(self, frames: slice) -> Take:
        return Take(self.name, self.channels.cut(frames), self.bones.cut(frames), self.stretch[frames])

    def joints(self, rig: Rig) -> Motion:
        if np.array_equal(rig.joint_bones, np.arange(len(rig.bones))):
            return self.bones
        return Motion(
            self.bones.positions[:, rig.joint_bones], self.bones.rotations[:, rig.joint_bones], self.bones.fps
        )


def similarity(matrices: Array) -> Array:
    """`[..., 4, 4]` with any non-uniform scale replaced by its geometric mean."""
    left, sizes, right = np.linalg.svd(matrices[..., :3, :3])
    out = np.array(matrices, np.float64)
    out[..., :3, :3] = left @ right * np.cbrt(sizes.prod(axis=-1))[..., None, None]
    return out


def world_matrices(channels: Channels, links: Array, parents: Array, connected: Array, objects: Array) -> Array:
    """(frames, bones, 3, 4): forward kinematics under plain parenting.

    `links` (bones, 4, 4) is each bone's rest pose in its parent's space, and `objects` (frames or 1, 4, 4) carries the
    roots. As in Blender, a `connected` bone ignores its location.
    """
    # Indexed by bone, column, row and frame, so that every product runs along frames that lie side by side.
    basis = np.empty((len(parents), 4, 3, len(channels)), np.float32)
    basis[:, :3] = channels.rotations.transpose(1, 3, 2, 0) * channels.scales.transpose(1, 2, 0)[:, :, None]
    basis[:, 3] = channels.locations.transpose(1, 2, 0) * ~connected[:, None, None]
    local, world = np.ascontiguousarray(links[:, None, :3, :3]) @ basis, basis
    local[:, 3] += links[:, :3, 3, None]
    carrier = np.broadcast_to(objects[:, :3].T, world.shape[1:])
    for bone, parent in enumerate(parents.tolist()):
        above = world[parent] if parent >= 0 else carrier
        np.einsum("kif,jkf->jif", above[:3], local[bone], out=world[bone])
        world[bone, 3] += above[3]
    return world.transpose(3, 0, 2, 1)


def split_world(rig: Rig, world: Array) -> tuple[Array, Array, Array]:
    """Bones' world matrices `[..., bones, 3 or 4, 4]` as positions, rotations from rest, and scales."""
    columns = rot.inverse(world[..., :3, :3])
    stretch = rot.length(columns) / np.float32(rig.scale)
    if np.abs(stretch - 1).max() < 1e-4:
        turns = rot.compose(world[..., :3, :3], rot.inverse(rig.axes) / np.float32(rig.scale))
    else:
        # The bone's direction (Y) is kept exactly where scale has sheared its axes.
        frames = rot.from_6d(columns[..., 1:, :].reshape(*columns.shape[:-2], 6))[..., [2, 0, 1], :]
        frames[..., 0, :] *= np.sign(np.linalg.det(rig.placement))
        turns = rot.compose(rot.inverse(frames), rot.inverse(rig.axes))
    return world[..., :3, 3], turns, stretch
