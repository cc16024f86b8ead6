"""The target's prop bones, kept in its hands as the source's are."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ...anatomy.anatomy import Anatomy
from ...maths import rotation as rot
from ...maths.arrays import Array
from ...people.props import CARRIERS, IN_HAND, Grips, Prop, carrier_joints, grips_of, loose_bones, sounds_like_prop
from ...people.surfaces import Hand, arms_of
from ...rig.armature import Rig
from ...rig.names import BoneFinder
from ...rig.sides import side_of
from ..channels.from_pose import Keying
from ..matching.library import Library
from .frames import BoneFrames
from .posed_bones import PosedBones

_STILL = 1e-3  # in body sizes, or of a rotation matrix


@dataclass(frozen=True, eq=False)
class Holding:
    bone: int
    carriers: Array  # the bones of the two hands and the hips
    grips: Grips  # with a row for each of the source's frames, or one for all

    def key(self, posed: PosedBones, rows: Array) -> None:
        grips, carriers = self.grips.cut(rows % len(self.grips.weights)), self.carriers.tolist()
        linears, heads = (np.stack(parts, axis=1) for parts in zip(*map(posed.pose, carriers), strict=True))
        turns = np.stack([posed.turn(bone) for bone in carriers], axis=1) @ grips.turns
        wanted = np.einsum("fc,fci->fi", grips.weights, heads + rot.rotate(linears, grips.offsets))
        posed.set_turn(self.bone, rot.from_6d(np.einsum("fc,fci->fi", grips.weights, rot.to_6d(turns))))
        posed.move(self.bone, wanted - posed.pose(self.bone)[1])


def _resting_side(body: Anatomy, head: Array) -> int:
    """The side of the hand that a bone's `head` lies in at rest, or 0."""
    apart = {side: rot.length(head - body.rest.heads[arm.end]) / arm.length for side, arm in arms_of(body).items()}
    return min((side for side in apart if apart[side] < IN_HAND[0]), key=apart.__getitem__, default=0)


def match_props(
    props: Sequence[Prop], rig: Rig, body: Anatomy, paired: dict[str, str], mirror: bool
) -> dict[int, Prop | None]:
    """For each prop bone of the target, the source's prop that it follows, or None: by pair, by name or by hand."""
    bones, free = rig.bones, loose_bones(rig, body)
    finder, found = BoneFinder([bones.names[bone] for bone in free]), dict[int, Prop | None]()
    for prop in () if mirror else props:
        names = [paired[prop.name]] if prop.name in paired else finder.matches(prop.name)
        if len(names) == 1 and bones.names.index(names[0]) in free:
            found[bones.names.index(names[0])] = prop
    for bone in [bone for bone in free if sounds_like_prop(bones.names[bone])]:
        if found.keys().isdisjoint(bones.lineage(bone)):
            side = _resting_side(body, bones.heads[bone]) or side_of(bones.names[bone])
            left_over = [prop for prop in props if prop not in found.values() and sounds_like_prop(prop.name)]
            is_worn = not side and rig.joint_bones[body.hips] in bones.lineage(bone)  # a holster, or a hat's socket
            fitting = (prop for prop in left_over if side in (0, -prop.side if mirror else prop.side) and not is_worn)
            found[bone] = next(fitting, None)
    return found


def cast_props(props: Sequence[Prop], frames: BoneFrames, library: Library, keying: Keying) -> Iterator[Holding]:
    """A holding for each prop bone of the target that would not stay in its hand without keys."""
    source, target, rig = frames.mapping.source, frames.mapping.target, library.rig
    carriers, controls = rig.joint_bones[carrier_joints(target)], {c.bone: c for c in keying.wiring.controls}
    paired = {source.rest.names[link.source]: target.rest.names[link.target] for link in frames.mapping.links}
    for bone, prop in match_props(props, rig, target, paired, frames.mirror).items():
        if keying.excluded[bone] or bone not in controls:
            continue
        on_hand = bool(set(carriers[:2]) & set(rig.bones.lineage(bone)))
        if prop is None:
            shown = grips_of(rig, target, library.takes[0], bone, rot.IDENTITY)
            if not on_hand and shown.weights[:, 2].min() == 0:
                yield Holding(bone, carriers, shown.cut(shown.weights[:, 2].argmin(keepdims=True)))
        elif sounds_like_prop(prop.name) or controls[bone].carrier not in carrier_joints(target)[:2]:
            grips = _grips(prop, frames, rig.bones.heads[bone], rig.axes[bone])
            is_turned = np.abs(np.einsum("fc,fcij->fij", grips.weights, grips.turns) - rot.IDENTITY).max() > _STILL
            if (
                is_turned
                or not on_hand
                or np.ptp(grips.offsets[:, CARRIERS.index(prop.side)], axis=0).max() > _STILL * source.size
            ):
                yield Holding(bone, carriers, grips)


def _grips(prop: Prop, frames: BoneFrames, head: Array, axes: Array) -> Grips:
    """The source's grips, scaled to the target. If both props rest in a hand, the target's keeps its rest offset."""
    source, target = frames.mapping.source, frames.mapping.target
    order = [1, 0, 2] if frames.mirror else [0, 1, 2]
    models, joints = np.array(carrier_joints(source))[order], carrier_joints(target)
    maps = np.array([frames.at_rest(model, joint) for model, joint in zip(models, joints, strict=True)])
    sizes = [[_hand_size(body)] * 2 + [body.leg_length] for body in (source, target)]
    scaled = maps * np.divide(sizes[1], sizes[0])[:, None, None]
    offsets, side = rot.rotate(scaled, prop.grips.offsets[:, order]), _resting_side(target, head)
    if side and _resting_side(source, prop.head) == (-side if frames.mirror else side):
        hand = CARRIERS.index(side)
        at_rest = scaled[hand] @ (prop.head - source.rest.heads[models[hand]])
        offsets[:, hand] += head - target.rest.heads[joints[hand]] - at_rest
        between = maps[hand]
    else:
        between = axes * [np.sign(np.linalg.det(axes @ prop.axes @ maps[0])), 1, 1] @ prop.axes.T
    return Grips(offsets, maps @ prop.grips.turns[:, order] @ between.T, prop.grips.weights[:, order])


def _hand_size(body: Anatomy) -> float:
    return Hand(body, next(iter(arms_of(body).values()))).size
