"""The target prepared for posing: its joints, their ranges, and the points that bound its skin."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from ...anatomy.anatomy import Anatomy, Anchor, PartKind
from ...anatomy.probes import outermost
from ...maths import rotation as rot
from ...maths.arrays import Array
from ...memo import once
from ...people.twists import find_twists
from ..channels.from_pose import Keying
from ..correspondence.mapping import Mapping
from ..matching.blend import BlendTable
from ..matching.library import Library
from ..matching.rounds import Mix
from ..matching.variation import leans_of, time_shifted
from ..weights import ROOT_SHIFT
from .freedom import JointRange, joint_range, root_range, unbounded
from .pose import JointTree, Pose, build_tree
from .twist import TwistBones, find_twist_bones

_ON_THE_FLOOR = 0.04  # in body sizes
_STIFFER = 0.3  # a spine or an arm varies by this share of what a tail does
_ROWS_SEEN = 500  # example rows that are sampled to measure a joint's range


@dataclass(frozen=True, eq=False)
class Anchors:
    """Points fixed to joints of a pose."""

    indices: Array
    offsets: Array  # (anchors, 3)

    def at(self, pose: Pose) -> Array:
        return pose.ends(self.indices, self.offsets)

    def cut(self, chosen: Array | slice | list[int]) -> Anchors:
        return Anchors(self.indices[chosen], self.offsets[chosen])


@dataclass(frozen=True, eq=False)
class Matched:
    """The blend of the examples, by frame."""

    pose: Pose
    down: Array  # (frames, limbs): the share of the examples in which each foot is down
    steps: Array  # (frames,): the share of the blend that walks or runs
    upright: Array  # the share that is on its feet
    grounded: Array  # the share that does not fly
    air: Array  # its ground clearance
    slack: Array  # the share that lies slack

    def cut(self, frames: slice) -> Matched:
        return Matched(self.pose.cut(frames), *(values[frames] for values in list(vars(self).values())[1:]))


@dataclass(frozen=True, eq=False)
class PosableBody:
    """Arrays are by index into the tree."""

    library: Library
    tree: JointTree
    local: Array  # (rows, joints, 3, 3), of the library
    offsets: Array  # (rows, joints, 3)
    ranges: JointRange
    fixed: frozenset[int]  # the joints that no channel can turn
    twist_bones: TwistBones
    free: Array  # the joints that no pair depends on, and that are no leg's
    is_robot: bool = False

    @property
    def anatomy(self) -> Anatomy:
        return self.library.anatomy

    @cached_property
    def hips(self) -> int:
        return int(self.tree.indices[self.anatomy.hips])

    @cached_property
    def carries(self) -> Array:
        """(joints + 1, joints) bool: [i, j] is true if j is i or an ancestor of i. The last row is the ground's."""
        count = len(self.tree.joints)
        carries = np.eye(count + 1, count, dtype=bool)
        for level in self.tree.levels:
            carries[level] |= carries[self.tree.parents[level]]
        return carries

    def anchors(self, anchors: Sequence[Anchor]) -> Anchors:
        heads, joints = self.anatomy.skeleton.heads, [anchor.joint for anchor in anchors]
        indices = self.tree.indices[joints]
        offsets = np.array([anchor.offset for anchor in anchors]).reshape(-1, 3) + heads[joints]
        return Anchors(indices, (offsets - heads[np.array(self.tree.joints)[indices]]).astype(np.float32))

    @cached_property
    def trunk(self) -> Anchors:
        return self.anchors([self.anatomy.pelvis, self.anatomy.chest, self.anatomy.head])

    @cached_property
    def tips(self) -> Anchors:
        """Of the limbs."""
        return self.anchors([limb.tip for limb in self.anatomy.limbs])

    @cached_property
    def ends(self) -> Array:
        """(limbs,): the joint at which each foot or hand starts."""
        return self.tree.indices[[limb.end for limb in self.anatomy.limbs]]

    @cached_property
    def joint_probes(self) -> list[Array]:
        """Each solved joint's probes, including those of the unsolved joints below it. Unsolved hair is left out."""
        anatomy, heads = self.anatomy, self.anatomy.skeleton.heads
        groups = [[np.zeros((0, 3), np.float32)] for _ in self.tree.joints]
        for joint in sorted({*anatomy.solid, *self.tree.joints}):
            index = self.tree.indices[joint]
            groups[index].append(anatomy.probes[joint] + heads[joint] - heads[self.tree.joints[index]])
        return [outermost(np.concatenate(group)) for group in groups]

    @cached_property
    def skinned(self) -> Array:
        """The indices of the joints that have probes."""
        return np.flatnonzero([len(points) for points in self.joint_probes])

    @cached_property
    def core(self) -> Array:
        """The indices into `skinned` of the trunk's joints."""
        joints = [self.anatomy.hips, *(joint for part in self.anatomy.all(PartKind.SPINE) for joint in part.joints)]
        return np.flatnonzero(np.isin(self.skinned, self.tree.indices[joints]))

    @cached_property
    def probes(self) -> Array:
        """(skinned joints, points, 3), padded with repeats."""
        most = max(1, *map(len, self.joint_probes))
        padded = [np.resize(self.joint_probes[index], (most, 3)) for index in self.skinned]
        return np.array(padded, np.float32).reshape(-1, most, 3)

    @cached_property
    def soles(self) -> Array:
        """(limbs, n): the indices into `skinned` of each foot or hand, padded with repeats."""
        groups = [np.flatnonzero(self.carries[self.skinned, end]) for end in self.ends]
        groups = [
            group if len(group) else np.array([np.abs(self.skinned - end).argmin()])
            for group, end in zip(groups, self.ends, strict=True)
        ]
        most = max(map(len, groups), default=1)
        return np.array([np.resize(group, most) for group in groups], int).reshape(-1, most)

    def lowest(self, pose: Pose) -> tuple[Array, Array]:
        """Each skinned joint's lowest probe: its height (frames, joints), and which probe it is."""
        upward = pose.rotations[:, :, 2].swapaxes(0, 1)[self.skinned]
        heights = np.ascontiguousarray(upward) @ self._probe_columns
        chosen = heights.argmin(axis=2)
        lowest = heights.take(chosen + np.arange(0, heights.size, heights.shape[2]).reshape(chosen.shape))
        return lowest.T + pose.points[:, self.skinned, 2], chosen.T

    @cached_property
    def _probe_columns(self) -> Array:
        return np.ascontiguousarray(self.probes.swapaxes(1, 2))

    @cached_property
    def compliance(self) -> Array:
        """(1 + joints, 3): the prior's tolerance for each unknown, and 0 for one that is fixed."""
        return np.vstack([np.full((1, 3), ROOT_SHIFT, np.float32), self.ranges.compliance])

    def shifted(self, pose: Pose, moves: Array) -> Pose:
        pose = pose.cut(slice(None))
        pose.offsets[:, self.hips] += moves
        pose.points[:] += np.multiply(rot.by_frame(moves)[:, None], self.carries[:, self.hips, None], order="F")
        return pose

    @cached_property
    def belly(self) -> Array:
        """The indices into `skinned` of the joints that the body lies on. Empty if it has legs or hovers."""
        heights = self.lowest(self.stance)[0][0]
        is_carried = bool(self.anatomy.legs) or self.anatomy.hovers
        return np.flatnonzero(
            (heights < heights.min(initial=np.inf) + _ON_THE_FLOOR * self.anatomy.size) & ~np.bool_(is_carried)
        )

    @cached_property
    def stance(self) -> Pose:
        """One frame: the examples' mean standing pose."""
        local, offsets = (self.library.standing(rows)[None] for rows in (self.local, self.offsets))
        return Pose(self.tree, rot.average(local)[None], offsets)

    @cached_property
    def _table(self) -> BlendTable:
        library, support = self.library, self.library.support
        state = np.stack(
            [support.stepping * library.grounded, library.upright, library.grounded, support.air, 1 - library.tone],
            axis=1,
        )
        fields = {"local": self.local, "offsets": self.offsets, "down": support.touches & library.grounded[:, None]}
        return BlendTable(library, fields | {"state": state})

    @cached_property
    def _in_step(self) -> Array:
        """(free joints,) bool: those in a limb or above one, which must keep time with the legs."""
        return self.carries[self.tips.indices].any(axis=0)[self.free]

    @cached_property
    def _leans(self) -> Array:
        leans = leans_of(self.local[:: 1 + len(self.local) // _ROWS_SEEN, self.free])
        return leans * np.where(self._in_step, _STIFFER, 1).astype(np.float32)[:, None]

    def blend(self, mix: Mix, wander: Array | None = None) -> Matched:
        """Blend the examples' poses by `mix`. `wander` is the noise from `variation_noise`."""
        values = self._table.blend(mix)
        if wander is not None and len(self.free):
            late = self._table.blend(time_shifted(self.library, mix, wander[:, 0]))["local"][:, self.free]
            late[:, self._in_step] = values["local"][:, self.free[self._in_step]]
            values["local"][:, self.free] = rot.compose(late, rot.from_vector(wander[:, :1, 1:] * self._leans))
        return Matched(Pose(self.tree, values["local"], values["offsets"]), values["down"], *values["state"].T)


def moved_joints(mapping: Mapping, pinned: Collection[int]) -> set[int]:
    """The joints that the solver rotates on purpose, as opposed to those that only yield to other goals."""
    target = mapping.target
    reaching = [target.skeleton.lineage(pin) for pin in pinned] + [list(leg.joints) for leg in target.legs]
    return {target.hips, *(link.target for link in mapping.links)}.union(*reaching)


def build_body(
    mapping: Mapping, library: Library, keying: Keying, pinned: Collection[int], sprung: Collection[int] = ()
) -> PosableBody:
    """Choose the joints to solve and measure their ranges. `sprung` are the joints with follow-through."""
    anatomy, bones = mapping.target, library.rig.joint_bones.tolist()
    linked = [link.target for link in mapping.links]
    twisting = find_twist_bones(anatomy, mapping.links, bool(keying.wiring.keyable[bones].all()))
    ends = [limb.tip.joint for limb in anatomy.limbs] + [max(part.joints) for part in anatomy.parts if not part.side]
    ends += [chain.target.tip.joint for chain in mapping.chains]
    needed, guided = {*ends, *linked, *pinned, *sprung, *twisting}, {*linked, *pinned}
    return _measured_body(library, keying, needed, guided, moved_joints(mapping, pinned), twisting)


@once
def _measured_body(
    library: Library, keying: Keying, needed: set[int], guided: set[int], moved: set[int], twisting: set[int]
) -> PosableBody:
    """It depends on no source, so the clips of a set share it. `guided` joints have a link or a pin."""
    anatomy, bones = library.anatomy, library.rig.joint_bones.tolist()
    tree = build_tree(anatomy, needed)
    # A joint takes the limits of the control that rotates it.
    turning = [c for c in keying.wiring.controls if c.turn_space is not None and c.carrier >= 0]
    turning = [c for c in turning if c.is_sure or c.carrier in moved]
    limiting = [c for c in reversed(turning) if c.bone == bones[c.carrier] or c.place_space is None]
    limits = {c.carrier: keying.limits[c.bone] for c in limiting if c.bone in keying.limits}
    movable = {control.carrier for control in turning} | keying.wiring.bent
    fixed = frozenset(joint for joint, bone in enumerate(bones) if keying.excluded[bone] or joint not in movable)

    local, offsets = tree.rows(library)
    offsets = _with_feet_attached(library, tree, offsets)
    neutral = library.usual_rotations(local)
    seen = np.flatnonzero(library.upright > 0.5) if (library.upright > 0.5).any() else np.arange(len(local))
    seen = np.union1d(seen[:: 1 + len(seen) // _ROWS_SEEN], np.arange(0, len(local), 1 + len(local) // _ROWS_SEEN * 4))
    shown = rot.to_vector(rot.compose(rot.inverse(neutral), local[seen]))
    ranges = [
        unbounded(rot.IDENTITY, (0, 0, 0))
        if joint in fixed or joint in twisting
        else root_range(anatomy)
        if joint == anatomy.hips and joint not in limits
        else joint_range(anatomy, joint, neutral[index], shown[:, index], limits.get(joint))
        for index, joint in enumerate(tree.joints)
    ]
    held = fixed.union(twisting, *map(anatomy.skeleton.lineage, [*guided, anatomy.pelvis.joint]))
    held = held.union(*(anatomy.skeleton.subtree(leg.part.joints[0]) for leg in anatomy.legs))
    free = np.flatnonzero([joint not in held for joint in tree.joints])
    twist_bones = TwistBones(tree, tuple(twist for twist in find_twists(anatomy) if twist.joint in twisting))
    stacked = JointRange.stacked(ranges)
    return PosableBody(library, tree, local, offsets, stacked, fixed, twist_bones, free, keying.robot is not None)


def _with_feet_attached(library: Library, tree: JointTree, offsets: Array) -> Array:
    """`offsets` with each root-parented foot kept at the end of its leg, which it may leave in an example."""
    rig, skeleton = library.rig, library.anatomy.skeleton
    hips, offsets = rig.joint_bones[library.anatomy.hips], np.copy(offsets)
    for leg in library.anatomy.legs:
        for parent, joint in pairwise(leg.joints):
            above = rig.bones.lineage(rig.joint_bones[joint])[:-1]
            if hips not in above and rig.joint_bones[parent] not in above[-1:] and joint in tree.joints:
                offsets[:, tree.indices[joint]] = skeleton.heads[joint] - skeleton.heads[parent]
    return offsets
