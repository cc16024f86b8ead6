"""Chest and hip controls that spread their rotation along the spine, from a torso control in its middle."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ...anatomy.anatomy import PartKind
from ...maths import rotation as rot
from ...maths.arrays import Array
from .frames import Blend
from .nudges import RIGID, Binding, Response, Survey

_NONE, _WHOLE = 0.1, 0.9  # of a control's rotation


@dataclass(eq=False)
class Spine:
    spreads: list[Binding] = field(default_factory=list)  # the hips' control and the chest's
    backward: list[Binding] = field(default_factory=list)  # FK controls that run from the torso to the pelvis
    bent: dict[int, int] = field(default_factory=dict)  # for each joint that these controls bend, the control's bone
    torso: Blend | None = None  # the frame that the torso control follows, if not the pelvis


def trunk_line(survey: Survey) -> list[int]:
    """From the hips to the head, or to the chest."""
    anatomy = survey.anatomy
    return survey.skeleton.between(anatomy.hips, anatomy.head.joint) if anatomy.limbs else [anatomy.hips]


def find_spine(survey: Survey, turns: Sequence[Response], wanted: Mapping[int, int]) -> Spine:
    """`turns` are the responses to rotations, best first. `wanted` is the animator's choice of bone, by joint."""
    line, found = trunk_line(survey), Spine()
    length = sum(joint in part.joints for part in survey.anatomy.all(PartKind.SPINE) for joint in line)
    if length < 2:
        return found
    gains = {
        p: p.turns[survey.bones[line]] @ p.turns[p.bone] / rot.dot(p.turns[p.bone], p.turns[p.bone]) for p in turns
    }
    chest = line[length - 1]

    def is_allowed(response: Response, joints: Sequence[int]) -> bool:
        return all(wanted.get(joint, response.bone) == response.bone for joint in joints)

    for response, shares in gains.items():
        first, last = int(np.argmax(shares > _NONE)), int(np.argmax(shares > _WHOLE))
        if 0 < first < min(last, length) and is_allowed(response, line[first : last + 1]):
            found.spreads.append(Binding(response, chest := line[last]))
            found.bent |= dict.fromkeys(line[first : last + 1], response.bone)
            break

    backward = [p for p, shares in gains.items() if shares[0] > _WHOLE and abs(shares[length - 1]) < _NONE]
    spreading = [response for response in backward if _is_partial(gains[response]).any()]
    hips = next(iter([p for p in backward if p.bone == wanted.get(line[0])] + spreading + backward), None)
    if hips is None or not (pivots := [j for j in line if rot.length(hips.heads[survey.bones[j]]) < RIGID / 2]):
        return found
    found.torso = Blend(line[0], pivots[0], hips.bone, line[0], chest, (0.5, 0.5, 0.5))
    found.spreads.insert(0, Binding(hips, line[0], is_share=True))
    if hips in spreading:
        turned = [joint for joint, share in zip(line, gains[hips], strict=True) if share > _NONE]
        # The first joint that stays still bends too, relative to its parent.
        found.bent = dict.fromkeys(line[: len(turned) + 1], hips.bone) | found.bent
        ends = {line[int(np.argmin(gains[p] > _WHOLE)) - 1]: p for p in backward[::-1] if p not in spreading}
        found.backward = [
            Binding(response, joint, is_share=joint == line[0])
            for joint, response in ends.items()
            if hips.bone not in wanted.values()
        ]
    return found


def _is_partial(shares: Array) -> Array:
    return (shares > _NONE) & (shares < _WHOLE)
