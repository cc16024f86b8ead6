"""The performer's skeleton, measured from the stream and stood in a T-pose."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..anatomy.anatomy import UP
from ..anatomy.stance import frame_of
from ..maths import rotation as rot
from ..maths.arrays import Array
from ..rig.skeleton import Skeleton
from . import humanoid
from .humanoid import HEAD, HIPS, INDEX, NAMES, OPTIONAL, PARENTS, SIDES, SPINE, STOCK_HEADS, both
from .receiver import Sample

_LEFT, _FORWARD = rot.IDENTITY[0], -rot.IDENTITY[1]
# The way that each long bone points in a T-pose, and the bone at its end.
_LONG_BONES = {
    INDEX[side + bone]: (-UP if "Leg" in bone else sign * _LEFT, INDEX[side + child])
    for side, sign in SIDES
    for bone, child in (
        ("UpperLeg", "LowerLeg"),
        ("LowerLeg", "Foot"),
        ("UpperArm", "LowerArm"),
        ("LowerArm", "Hand"),
    )
}
_CONTINUED = {bone: child for bone, (_, child) in _LONG_BONES.items()}
_CONTINUED |= zip(both("Hand"), both("MiddleProximal"), strict=True)
_STOCK_TRUNK = float(rot.length(STOCK_HEADS[HEAD] - STOCK_HEADS[HIPS]))
_SIZES = (0.02, 500)  # against the stock body: from a doll to a sender that counts in centimetres
_LONGEST_BONE = 3  # in trunk lengths
_IN_LINE = 0.5  # a bone whose cosine to its T-pose direction is greater is in a T-pose or an A-pose
_SOLE = 0.02  # of the stock body: the height of its lowest joint
_SHORTEST_BONE = 0.02  # the same. Blender deletes a bone with no length


@dataclass(frozen=True, eq=False)
class Build:
    """Arrays are by humanoid bone. A bone that the avatar lacks has a zero offset, so its children hang from above."""

    bones: Array  # those in the skeleton
    offsets: Array  # (bones, 3): from each one's parent, in the T-pose
    nodes: Array  # (bones, 3, 3): the world rotation of the sender's node for each bone, in the T-pose
    size: float  # against the stock body

    @staticmethod
    def of(sample: Sample) -> Build:
        sent, measured = sample.sent, _measured(sample)
        offsets = sample.offsets * measured[:, None]
        turns = humanoid.world_rotations(rot.from_quaternion(sample.quaternions))
        unturned = np.tile(rot.IDENTITY, (len(NAMES), 1, 1))
        if is_t_pose := not measured.any() or _stands(humanoid.world_heads(unturned, offsets), measured):
            turns = unturned
        else:  # a VRM 1.0 avatar's nodes may have rest rotations, which only the current pose reveals
            turns = frame_of(UP, _LEFT) @ frame_of(*_trunk_axes(humanoid.world_heads(turns, offsets))).T @ turns
        nodes = _straightened(turns, offsets, measured, is_t_pose)
        offsets = rot.rotate(nodes[PARENTS], offsets)
        size = float(rot.length(offsets[humanoid.LINEAGES[HEAD] > 0].sum(axis=0))) / _STOCK_TRUNK or 1.0
        is_present = sent | ~OPTIONAL | (not measured.any())
        for bone in np.flatnonzero(is_present & ~measured)[1:]:
            offsets[bone] = size * (STOCK_HEADS[bone] - STOCK_HEADS[_holder(bone, is_present)])
        return Build(np.flatnonzero(is_present), offsets.astype(np.float32), nodes, size)

    @property
    def sole(self) -> float:
        """The height of the lowest joint when standing."""
        return _SOLE * self.size

    @cached_property
    def heads(self) -> Array:
        """(bones, 3), on the floor."""
        heads = humanoid.LINEAGES[:, 1:] @ self.offsets[1:]
        return heads + (self.sole - heads[:, 2].min()) * UP

    @cached_property
    def skeleton(self) -> Skeleton:
        is_present, places = np.isin(np.arange(len(NAMES)), self.bones), self.bones.tolist()
        parents = np.array([-1] + [places.index(_holder(bone, is_present)) for bone in places[1:]])
        spans = np.array([self._span(bone, self.bones[parents == n].tolist()) for n, bone in enumerate(places)])
        spans[rot.length(spans) < _SHORTEST_BONE * self.size / 2] = _SHORTEST_BONE * self.size * UP
        heads = self.heads[self.bones]
        return Skeleton(tuple(NAMES[bone] for bone in places), parents, heads, heads + spans)

    def _span(self, bone: int, children: list[int]) -> Array:
        """From a bone's head to its tail."""
        if bone == HEAD:
            return 0.18 * self.size * UP
        if children:
            return self.heads[_CONTINUED.get(bone, children[0])] - self.heads[bone]
        if PARENTS[bone] == HEAD or bone in both("Toes"):
            return 0.06 * self.size * _FORWARD
        return 0.8 * self.offsets[bone]


def _holder(bone: int, is_present: Array) -> int:
    """Its nearest ancestor that is present."""
    while not is_present[bone := PARENTS[bone]]:
        pass
    return int(bone)


def _measured(sample: Sample) -> Array:
    """(bones,) bool: the bones whose streamed offset is plausible."""
    lengths, sent = rot.length(sample.offsets), sample.sent
    trunk = float(humanoid.LINEAGES[HEAD, 1:] @ lengths[1:])
    if not (sent[[HIPS, SPINE, HEAD]].all() and _SIZES[0] < trunk / _STOCK_TRUNK < _SIZES[1]):
        return np.zeros_like(sent)
    measured = sent & (lengths < _LONGEST_BONE * trunk)
    measured[HIPS] = False
    for bone in np.flatnonzero(measured).tolist():
        on_trunk = OPTIONAL[bone] or bone in (SPINE, HEAD)  # these may share a place with their parent
        measured[bone] = sent[_holder(bone, sent | ~OPTIONAL)] and (on_trunk or lengths[bone] > 1e-3 * trunk)
    return measured


def _trunk_axes(heads: Array) -> tuple[Array, Array]:
    """Up the spine, and toward the left."""
    across = sum(heads[left] - heads[right] for left, right in (both("UpperLeg"), both("UpperArm")))
    return heads[HEAD] - heads[HIPS], np.asarray(across)


def _stands(heads: Array, measured: Array) -> bool:
    """Whether the pose is a T-pose, or near one."""
    up, left = map(rot.unit, _trunk_axes(heads))
    cosines = [rot.unit(heads[end] - heads[bone]) @ way for bone, (way, end) in _LONG_BONES.items() if measured[end]]
    return bool(min(up @ UP, left @ _LEFT if left.any() else 1, *cosines) > _IN_LINE)


def _straightened(turns: Array, offsets: Array, measured: Array, has_flat_feet: bool) -> Array:
    """The nodes' world rotations, with each limb swung to where a T-pose has it."""
    swings = np.tile(rot.IDENTITY, (len(NAMES), 1, 1))
    for bone in range(1, len(NAMES)):
        swing = swings[PARENTS[bone]]
        if bone in _LONG_BONES and measured[_LONG_BONES[bone][1]]:
            way, end = _LONG_BONES[bone]
            swing = rot.between(swing @ turns[bone] @ offsets[end], way) @ swing
        elif has_flat_feet and bone in both("Foot"):
            swing = rot.from_vector(
                rot.to_vector(swing) * np.abs(_FORWARD)
            )  # keep only the sideways swing, so that the foot stays level
        swings[bone] = swing
    return (swings @ turns).astype(np.float32)
