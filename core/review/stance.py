"""Between people: heels, elbows and twist bones that move against the way the target is built."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..anatomy.anatomy import PartKind
from ..anatomy.likeness import body_likeness
from ..maths import rotation as rot
from ..maths.arrays import Array
from ..people.twists import find_twists, roll_of
from . import limits
from .findings import Finding
from .intervals import held_for
from .performance import Origin, Performance


def lost_stance(played: Performance, origin: Origin) -> Iterator[Finding]:
    if body_likeness(origin.source.anatomy, played.anatomy) < 1 or len(played.anatomy.legs) != 2:
        return
    for check, measure, message in (
        (limits.ON_HEELS, _heel_angles, 'The source\'s foot is flat, and "{}" rocks back on its heel by {:.0f}°.'),
        (limits.ELBOW_SIDEWAYS, _elbow_angles, '"{}" bends {:.0f}° across the way that it rests bent.'),
        (limits.TWIST_LAG, _twist_lags, 'The twist bone "{}" lags its share of the roll by {:.0f}°.'),
    ):
        for joint, radians in measure(played, origin):
            degrees = held_for(np.degrees(radians) * origin.followed, limits.HELD_SECONDS * played.fps)
            for frames, angle, _ in check.stretches(degrees[:, None], played.fps):
                bones = played.character.names([joint])
                yield check.finding(
                    angle, f"{message.format(bones[0], angle)} Check its pair, or bake again.", bones, frames
                )


def _heel_angles(played: Performance, origin: Origin) -> Iterator[tuple[int, Array]]:
    source = origin.source
    for model, limb, _ in origin.limb_pairs(played.anatomy) if played.terrain is None else ():
        if model < len(source.anatomy.legs) and limb < len(played.anatomy.legs):
            wanted, got = (
                clip.motion.rotations[:, clip.anatomy.limbs[leg].end, 2] @ clip.anatomy.forward
                for clip, leg in ((source, model), (played, limb))
            )
            is_flat = (
                source.contacts.holds[:, model]
                & source.on_its_feet
                & (np.abs(wanted) < np.sin(np.radians(limits.FLAT_FOOT)))
            )
            yield played.anatomy.limbs[limb].end, np.arcsin((got - np.maximum(wanted, 0)).clip(0, 1)) * is_flat


def _elbow_angles(played: Performance, origin: Origin) -> Iterator[tuple[int, Array]]:
    motion, source = played.motion, origin.source
    for model, limb, _ in origin.limb_pairs(played.anatomy):
        arms = [(clip, clip.anatomy.limbs[arm].part) for clip, arm in ((played, limb), (source, model))]
        if all(part.kind == PartKind.ARM and len(part.main) == 3 for _, part in arms):
            main = list(arms[0][1].main)
            hinge = rot.cross(*rot.unit(np.diff(played.anatomy.skeleton.heads[main], axis=0)))
            if rot.length(hinge) > np.sin(np.radians(limits.CLEAR_HINGE)):
                forearm = rot.unit(motion.positions[:, main[2]] - motion.positions[:, main[1]])
                across = rot.unrotate(motion.rotations[:, played.anatomy.skeleton.parents[main[1]]], forearm)
                yield main[1], np.arcsin(np.abs(across @ rot.unit(hinge)).clip(0, 1))


def _twist_lags(played: Performance, origin: Origin) -> Iterator[tuple[int, Array]]:
    rotations, paired = played.motion.rotations, {pair.target for pair in origin.pairs}
    for twist in find_twists(played.anatomy):
        if twist.share > 0 and twist.roller in paired and twist.joint not in paired:
            whole, taken = (
                roll_of(rot.compose(rot.inverse(rotations[:, twist.base]), rotations[:, joint]), twist.axis)
                for joint in (twist.roller, twist.joint)
            )
            yield twist.joint, (twist.share * np.abs(whole) - np.abs(taken)) * (np.abs(whole) < np.radians(150))
