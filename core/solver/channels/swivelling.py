"""Finding the controls that point the elbow or knee of an IK limb that has no pole."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from ...maths import rotation as rot
from .controls import ROOT
from .placing import Placing
from .probes import RIGID, SHIFT, TURN, Probe, Survey
from .swivel import Swivel


def find_swivels(survey: Survey, placing: Placing, keyed: Collection[int]) -> list[Swivel]:
    """Among the controls that are locked to turning about their length, and are not `keyed` already."""
    skeleton, bones, points, sides = survey.skeleton, survey.bones, survey.posed.positions[0], survey.anatomy.sides
    turns, found = [probe for probe in survey.probes if probe.is_turn], []
    if (torso := next((probe for probe in turns if probe.bone == placing.torso), None)) is None:
        return []
    for probe in (probe for probe in turns if survey.traits.only_twists[probe.bone] and probe.bone not in keyed):
        for end in (pin.joint for pin in placing.pins if sides[pin.joint]):
            line = skeleton.lineage(end)
            joint = line[int(survey.apart(probe.bone)[line].argmin())]
            inner = line[line.index(joint) + 1 : -1]
            if not inner or not sides[joint]:
                continue
            way = rot.unit(skeleton.heads[end] - skeleton.heads[joint])
            middle = inner[int(rot.length(rot.cross(skeleton.heads[inner] - skeleton.heads[joint], way)).argmax())]
            gain = float(probe.turns[bones[middle]] @ rot.unit(points[bones[end]] - points[bones[joint]]))
            if abs(gain) > 0.6 and rot.length(probe.heads[bones[end]]) < RIGID:
                spaces = (ROOT, int(skeleton.parents[joint]))
                options = [Swivel(probe.bone, joint, middle, end, space, np.sign(gain)) for space in spaces]
                found.append(min(options, key=lambda swivel: _drift(survey, torso, swivel)))
    return found


def _drift(survey: Survey, nudge: Probe, swivel: Swivel) -> float:
    """Measured in the right space, a swivel's angle does not change when the torso turns."""
    space, joint, middle, end = survey.bones[[max(swivel.space, 0), swivel.joint, swivel.middle, swivel.end]]
    posed = survey.posed
    turns = np.stack([posed.rotations[0], rot.from_vector(nudge.turns * TURN) @ posed.rotations[0]])
    points = posed.positions[0] + np.stack([0 * nudge.heads, nudge.heads]) * SHIFT * survey.skeleton.size
    spaces = turns[:, space] if swivel.space >= 0 else np.stack([rot.IDENTITY] * 2)
    uppers, spans = (points[:, bone] - points[:, joint] for bone in (middle, end))
    return float(np.ptp(swivel.angles(survey.skeleton, spaces, turns[:, middle], uppers, spans)))
