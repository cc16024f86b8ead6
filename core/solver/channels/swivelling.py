"""Finding the controls that aim the elbow or knee of an IK limb with no pole."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from ...maths import rotation as rot
from .controls import ROOT
from .nudges import RIGID, SHIFT, TURN, Response, Survey
from .placing import Placing
from .swivel import Swivel

_LEAST_GAIN = 0.6  # of a control's rotation: a limb that turns this much about its axis is swivelled by it


def find_swivels(survey: Survey, placing: Placing, keyed: Collection[int]) -> list[Swivel]:
    """Searches the controls that can only twist about their length and are not `keyed` already."""
    skeleton, bones, points, sides = survey.skeleton, survey.bones, survey.posed.positions[0], survey.anatomy.sides
    turns, found = [response for response in survey.responses if response.is_turn], []
    if (torso := next((response for response in turns if response.bone == placing.torso), None)) is None:
        return []
    for response in (
        response for response in turns if survey.traits.only_twists[response.bone] and response.bone not in keyed
    ):
        for end in (ik_target.joint for ik_target in placing.ik_targets if sides[ik_target.joint]):
            line = skeleton.lineage(end)
            joint = line[int(survey.apart(response.bone)[line].argmin())]
            inner = line[line.index(joint) + 1 : -1]
            if not inner or not sides[joint]:
                continue
            way = rot.unit(skeleton.heads[end] - skeleton.heads[joint])
            middle = inner[int(rot.length(rot.cross(skeleton.heads[inner] - skeleton.heads[joint], way)).argmax())]
            gain = float(response.turns[bones[middle]] @ rot.unit(points[bones[end]] - points[bones[joint]]))
            if abs(gain) > _LEAST_GAIN and rot.length(response.heads[bones[end]]) < RIGID:
                spaces = (ROOT, int(skeleton.parents[joint]))
                options = [Swivel(response.bone, joint, middle, end, space, np.sign(gain)) for space in spaces]
                found.append(min(options, key=lambda swivel: _drift(survey, torso, swivel)))
    return found


def _drift(survey: Survey, nudge: Response, swivel: Swivel) -> float:
    """How far the swivel's angle changes when the torso is nudged. In the right space that is 0."""
    space, joint, middle, end = survey.bones[[max(swivel.space, 0), swivel.joint, swivel.middle, swivel.end]]
    posed = survey.posed
    turns = np.stack([posed.rotations[0], rot.from_vector(nudge.turns * TURN) @ posed.rotations[0]])
    points = posed.positions[0] + np.stack([0 * nudge.heads, nudge.heads]) * SHIFT * survey.skeleton.size
    spaces = turns[:, space] if swivel.space >= 0 else np.stack([rot.IDENTITY] * 2)
    uppers, spans = (points[:, bone] - points[:, joint] for bone in (middle, end))
    return float(np.ptp(swivel.angles(survey.skeleton, spaces, turns[:, middle], uppers, spans)))
