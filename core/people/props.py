"""The bones that hold weapons and tools, and where a clip has them in the hand."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np

from ..anatomy.anatomy import Anatomy
from ..maths import rotation as rot
from ..maths.arrays import Array, ByFrame
from ..maths.filters import ramp, slope, soften
from ..rig.armature import Rig, Take
from .surfaces import arms_of

CARRIERS = (1, -1, 0)  # the left hand, the right hand, and the hips for a prop that is put away or thrown
IN_HAND = (0.45, 0.8)  # in arm lengths from the wrist: up to the first a prop is held, and from the second it is not
_PROP = re.compile(r"weapon|wpn|(?<![a-z])(prop|gun|item)(?![a-z])|sword|shield|rifle|pistol|slot|socket|attach|equip")
_SECONDS = 0.15  # a prop's motion relative to a hand over this long is added to its distance from that hand
_RIVAL = 0.03  # in arm lengths: of two hands, one that is this much farther counts a third as much


@dataclass(frozen=True, eq=False)
class Grips(ByFrame):
    """A bone's pose relative to each of the `CARRIERS`, in the carrier's rest axes."""

    offsets: Array  # (frames, carriers, 3)
    turns: Array  # (frames, carriers, 3, 3), from rest
    weights: Array  # (frames, carriers): how far each holds it


@dataclass(frozen=True, eq=False)
class Prop:
    """In the upright world."""

    name: str
    head: Array  # (3,), at rest
    axes: Array  # (3, 3), at rest
    grips: Grips

    @property
    def side(self) -> int:
        return CARRIERS[int(self.grips.weights[:, :2].sum(axis=0).argmax())]


def sounds_like_prop(name: str) -> bool:
    """An engine's IK bones, such as `ik_hand_gun`, only mark the hand, and a mechanism's sockets hold limbs."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()
    return bool(_PROP.search(words)) and not words.startswith(("ik", "mch", "org-"))


def carrier_joints(body: Anatomy) -> list[int]:
    arms = arms_of(body)
    return [arms[side].end if side in arms else body.hips for side in CARRIERS]


def loose_bones(rig: Rig, body: Anatomy) -> list[int]:
    """The bones that are neither primary joints nor their ancestors. Empty for a body with no arms."""
    frame = {bone for joint in body.primary for bone in rig.bones.lineage(int(rig.joint_bones[joint]))}
    return [bone for bone in range(len(rig.bones)) if bone not in frame] if arms_of(body) else []


def grips_of(rig: Rig, body: Anatomy, take: Take, bone: int, upright: Array) -> Grips:
    """`upright` turns the take's world so that Z is up."""
    carriers, bones, arms = rig.joint_bones[carrier_joints(body)], take.bones, arms_of(body)
    frames = bones.rotations[:, carriers]
    offsets = rot.unrotate(frames, bones.positions[:, bone, None] - bones.positions[:, carriers])
    offsets = offsets / take.stretch[:, carriers].mean(axis=2, keepdims=True).clip(1e-3) @ upright.T
    turns = upright @ rot.compose(rot.inverse(frames), bones.rotations[:, bone, None]) @ upright.T
    length = np.mean([arm.length for arm in arms.values()])
    apart = np.where([side in arms for side in CARRIERS[:2]], rot.length(offsets[:, :2]) / length, 10)
    slips = rot.length(slope(offsets[:, :2])) / length + rot.length(slope(rot.to_6d(turns[:, :2]))) / 4
    doubts = apart + soften(slips * bones.fps * _SECONDS, _SECONDS * bones.fps)
    doubts -= np.isin(carriers[:2], rig.bones.lineage(bone)) * IN_HAND[0] / 2
    hands = np.exp((doubts.min(axis=1, keepdims=True) - doubts) / _RIVAL)
    held = 1 - ramp(apart.min(axis=1, keepdims=True), IN_HAND)
    return Grips(offsets, turns, np.hstack([held * hands / hands.sum(axis=1, keepdims=True), 1 - held]))


def read_props(rig: Rig, body: Anatomy, take: Take) -> list[Prop]:
    """The bones that are in a hand at some time, and that are named as props or are moved to keep up with it."""
    bones, upright = rig.bones, body.upright
    hands = {bone for arm in arms_of(body).values() for bone in bones.subtree(int(rig.joint_bones[arm.end]))}
    travels = np.ptp(take.channels.locations, axis=0).max(axis=1) * rig.scale > 0.05 * body.size
    found, taken = [], set[int]()
    for bone in loose_bones(rig, body):
        is_named = sounds_like_prop(bones.names[bone])
        if bone not in taken and (is_named or (travels[bone] and bone not in hands)):
            grips = grips_of(rig, body, take, bone, upright)
            if not grips.weights[:, 2].all() and (is_named or grips.weights[:, 2].mean() < 0.5):
                found.append(Prop(bones.names[bone], upright @ bones.heads[bone], upright @ rig.axes[bone], grips))
                taken.update(bones.subtree(bone))
    return found
