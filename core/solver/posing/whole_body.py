"""One solve for the whole body. The preview, the bake and live input all come through here."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...anatomy.anatomy import LEVEL
from ...maths.arrays import Array
from ...maths.filters import gaussian_reach
from ...motion.sparse_keys import through_keys
from ...settings import Pair
from ...steps import Steps
from .. import weights
from ..casting.cues import Cues, FollowWeights, rotation_offsets
from ..casting.schedule import Footing
from ..correspondence.mapping import Mapping
from ..correspondence.proportions import Proportions
from ..people.touch_terms import TouchTerms
from ..terms.joint_ranges import JointRanges
from ..terms.prior import Prior
from ..terms.self_collision import SelfCollision, Volumes
from ..terms.term import Term
from . import gauss_newton, start
from .body import Matched, PosableBody
from .gauss_newton import minimise
from .objective import LIFT_SECONDS, Objective, tip_anchors
from .pose import Pose


@dataclass(frozen=True, eq=False)
class WholeBody:
    body: PosableBody
    volumes: Volumes | None
    mapping: Mapping
    proportions: Proportions
    pairs: Sequence[Pair]
    floor_offset: float

    def margin(self, fps: float) -> int:
        """How many frames to each side a frame's pose depends on."""
        return gauss_newton.margin(fps) + gaussian_reach(LIFT_SECONDS * fps)

    def problem(
        self, matched: Matched, cues: Cues, follow: FollowWeights, feet: Footing, fps: float
    ) -> Steps[tuple[Pose, list[Term], Array | None]]:
        """The start pose, the terms of the objective, and a first guess at the unknowns."""
        body, mapping, spread = self.body, self.mapping, through_keys(cues.keyed)
        standing = start.stand_still(body, mapping, matched, cues)
        pose = standing.cut(slice(None))
        start.tilt(body, pose, cues, follow.posture * (1 - start.own_way(mapping, matched, cues)))
        start.carry(body, pose, matched, cues, follow)
        start.aim(body, mapping, pose, cues, follow, spread)
        moved, feet = self._offset(pose, feet)
        yield None

        objective = Objective(
            body, mapping, self.proportions, matched, cues, follow, feet, spread, self.floor_offset, fps
        )
        if mapping.sameness == 1 and not (body.library.has_examples or body.anatomy.skin or cues.pins or cues.terrain):
            objective.trunk(pose)
            return pose, [], None  # one bare skeleton onto itself needs no more than its rotations
        ranges = JointRanges.entering(body, pose, objective.trust)
        terms: list[Term] = [Prior(), ranges, *objective.trunk(pose), *objective.pins(pose)]
        yield None
        tips = objective.tips(pose, moved)
        terms += [objective.flat_feet(pose, standing, tips), *objective.floor(tips), *objective.gravity()]
        start.swing_arms(body, pose, tips)
        offsets = rotation_offsets(self.pairs, body.anatomy.stance)
        touches = cues.touches and TouchTerms(body, pose, cues.touches, follow.footfalls, tips, offsets)
        terms += touches.reach(pose, tips) if touches else [tips]
        if self.volumes is not None:
            collision = SelfCollision(self.volumes, follow.bounds[:, None] / np.float32(weights.COLLISION))
            terms.append(touches.relaxed(collision) if touches else collision)
        return pose, terms, start.unlock_knees(body, pose, tips)

    def solve(
        self,
        matched: Matched,
        cues: Cues,
        follow: FollowWeights,
        feet: Footing,
        fps: float,
        guess: Array | None = None,
        wanted: slice = slice(None),
    ) -> Steps[tuple[Pose, Array | None]]:
        """The pose, which is finished on the `wanted` frames, and a guess for the frame after."""
        pose, terms, first = yield from self.problem(matched, cues, follow, feet, fps)
        yield None
        if first is not None:
            unknowns = first if guess is None else guess
            guess = yield from minimise(
                self.body, pose, terms, cues.rows, fps, unknowns, wanted, is_near=guess is not None
            )
        self.body.twist_bones.roll(pose, matched.pose)
        return pose, guess

    def _offset(self, pose: Pose, feet: Footing) -> tuple[Array, Footing]:
        """Add the pairs' rotation offsets. Returns how far that moves each tip, and the feet in their new stance."""
        body, offsets = self.body, rotation_offsets(self.pairs, self.body.anatomy.stance)
        anchors, bases, _ = tip_anchors(body, self.mapping)
        if not offsets:
            return np.zeros((len(pose), len(bases), 3), np.float32), feet
        before, stance = anchors.at(pose) - pose.points[:, bases], body.stance.cut(slice(None))
        for own in (pose, stance):
            start.add_offsets(body, own, offsets)
        wider = (body.tips.at(stance) - body.tips.at(body.stance)) * LEVEL
        return anchors.at(pose) - pose.points[:, bases] - before, replace(feet, tips=feet.tips + wider)
