"""An engine plays bones relative to the root. So where a clip meets another's first pose, their roots must agree."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ....core.maths import rotation as rot
from ....core.maths.filters import lerp, smoothstep
from ....core.motion.root_track import yaw_of
from ..plain_rig import affine
from .clips import SampledClip


def with_root_at_joins(
    clip: SampledClip, start: SampledClip | None, end: SampledClip | None, root: str, hips: str
) -> SampledClip:
    """`start` and `end` are the clips whose first poses it leaves and reaches. All three have their root motion."""
    travel, body = clip.moves[root], clip.moves[hips]
    gaps = np.array(
        [
            np.linalg.inv(travel[frame]) @ body[frame] @ np.linalg.inv(other.moves[hips][0]) @ other.moves[root][0]
            for frame, other in ((0, start), (-1, end))
            if other is not None
        ]
    )
    shares, turns = smoothstep(np.linspace(0, 1, len(clip))), np.unwrap(np.angle(yaw_of(gaps[:, :3, :3])))
    heading, shift = lerp(turns[0], turns[-1], shares), lerp(gaps[0, :3, 3], gaps[-1, :3, 3], shares[:, None])
    moved = travel @ affine(rot.about_z(heading), shift)
    back = np.linalg.inv(moved[0])
    back[2, 3] = 0  # a root that starts on raised ground stays there
    riders = [bone for bone, move in clip.moves.items() if np.array_equal(move, travel) and bone != hips]
    return replace(clip, moves={bone: back @ (moved if bone in riders else move) for bone, move in clip.moves.items()})
