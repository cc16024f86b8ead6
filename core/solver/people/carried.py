"""Scale keys, sliding joints and props, which are copied to the target outside the solve."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ...anatomy.stance import hinge_axis, some_frames
from ...maths.arrays import Array
from ...maths.filters import ramp
from ...memo import Memo
from ...people.extras import Extras
from ...people.props import sounds_like_prop
from ...rig.armature import Channels
from ...settings import Method, Pair, Settings
from ..channels.from_pose import LOCATION, ROTATION, SCALE, Keying
from ..correspondence.alignment import direction_corrections
from ..correspondence.mapping import Mapping
from ..matching.library import Library
from ..posing.pose import Pose
from .frames import BoneFrames
from .holding import Holding, cast_props
from .posed_bones import PosedBones
from .stretching import Stretching, cast_stretch

_IN_FULL = 0.7  # of Follow Source times a pair's weight


@dataclass(frozen=True, eq=False)
class CarryOver:
    keying: Keying  # including the channels that are written here
    stretching: Stretching | None = None
    holdings: tuple[Holding, ...] = ()

    def shifted(self, pose: Pose, rows: Array) -> Pose:
        return self.stretching.shifted(pose, rows) if self.stretching else pose

    def over(self, channels: Channels, bones: Array, rows: Array) -> Channels:
        """The solved `channels` of these `bones`, with the stretch and the props of these `rows` of the clip added."""
        if self.stretching is None:
            return channels
        posed = PosedBones(self.stretching.rig, bones, channels)
        self.stretching.key(posed, rows)
        for holding in self.holdings:
            holding.key(posed, rows)
        return posed.channels


def carry(
    memo: Memo,
    extras: Extras | None,
    mapping: Mapping,
    library: Library,
    keying: Keying,
    pairs: Sequence[Pair],
    settings: Settings,
) -> CarryOver:
    """Empty unless the bodies are similar and the target is a plain rig, whose channels alone pose it."""
    shares = [pair.weight for pair in pairs], min(settings.follow, _IN_FULL), settings.mirror, settings.method
    cast = partial(_cast, extras, mapping, library, keying, pairs, settings)
    return memo.keep("carried", (extras, mapping, keying, shares), cast)


def _cast(
    extras: Extras | None, mapping: Mapping, library: Library, keying: Keying, pairs: Sequence[Pair], settings: Settings
) -> CarryOver:
    rig = library.rig
    is_plain = keying.wiring.keyable[rig.joint_bones[mapping.target.primary]].all()
    if extras is None or not (is_plain and mapping.body_likeness) or settings.method == Method.PAPER:
        return CarryOver(keying)
    if not (extras.stretch.joints or extras.props or any(map(sounds_like_prop, rig.bones.names))):
        return CarryOver(keying)
    shown = some_frames([clip.motion for clip in library.clips])
    corrections = direction_corrections(mapping, lambda joints: hinge_axis(shown, joints) * (len(joints) == 3))
    frames, follow = BoneFrames(mapping, corrections, settings.mirror), settings.follow if library.has_examples else 1
    weights = {mapping.target.hips: 1.0} | {pair.target: pair.weight for pair in pairs}
    shares = {
        joint: float(ramp(follow * weight, (0, _IN_FULL))) * mapping.body_likeness for joint, weight in weights.items()
    }
    stretching = cast_stretch(extras.stretch, frames, rig, keying, shares)
    holdings = tuple(cast_props(extras.props, frames, library, keying))
    written = np.zeros_like(keying.also_written)
    written[rig.joint_bones[list(stretching.tensors), None], [ROTATION, SCALE]] = True
    written[rig.joint_bones[list(stretching.slides)], LOCATION] = True
    for holding in holdings:
        written[holding.bone, [LOCATION, ROTATION]] = True
    written &= keying.wiring.keyable[:, None]
    if not written.any():
        return CarryOver(keying)
    return CarryOver(replace(keying, also_written=keying.also_written | written), stretching, holdings)
