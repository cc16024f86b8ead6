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
from ..terms.limbs_apart import LimbsApart
from ..terms.prior import Prior
from ..terms.self_collision import SelfCollision, Volumes
from ..terms.term import Term
from ..terms.tips import Tips
from . import floor_terms, gauss_newton, limb_terms, start, trunk_terms
from .body import Matched, PosableBody
from .gauss_newton import minimise
from .objective import Objective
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
        return gauss_newton.margin(fps) + gaussian_reach(trunk_terms.LIFT_SECONDS * fps)

    def problem(
        self, matched: Matched, cues: Cues, follow: FollowWeights, feet: Footing, fps: float
    ) -> Steps[tuple[Pose, list[Term], Tips | None]]:
        """The start pose, the terms of the objective and, unless there is nothing to solve, the tips' goals."""
        body, mapping, interpolate = self.body, self.mapping, through_keys(cues.keyed)
        feet = self._in_offset_stance(feet)
        objective = Objective(
            body, mapping, self.proportions, matched, cues, follow, feet, interpolate, self.floor_offset, fps
        )
        standing = start.standing(body, mapping, matched, cues)
        pose = start.carried(body, standing, matched, cues, follow)
        pose = start.tilted(body, pose, cues, follow.posture * (1 - objective.example_posture[:, 0]))
        pose = start.aimed(body, mapping, pose, cues, follow, interpolate)
        pose = start.sagging(body, pose, objective.slack * (1 - matched.slack))
        pose, moved = self._with_offsets(pose)
        yield None

        if mapping.sameness == 1 and not (body.library.has_examples or body.anatomy.skin or cues.pins or cues.terrain):
            return trunk_terms.placed(objective, pose)[0], [], None  # rotations alone copy an identical bare skeleton
        pose, ranges = JointRanges.clamping(body, pose, objective.range_trust)
        pose, trunk = trunk_terms.placed(objective, pose)
        terms: list[Term] = [Prior(), ranges, *trunk, *trunk_terms.pins(objective, pose)]
        yield None
        tips = limb_terms.tips(objective, pose, moved)
        terms += [limb_terms.flat_feet(objective, pose, standing, tips)]
        terms += [*floor_terms.floor(objective, tips), *floor_terms.gravity(objective)]
        pose = start.arms_swung(body, pose, tips)
        offsets = rotation_offsets(self.pairs, body.anatomy.stance)
        touches = cues.touches and TouchTerms(body, pose, cues.touches, follow.footfalls, tips, offsets)
        terms += touches.terms(tips) if touches else [tips]
        pose = touches.reached(pose) if touches else pose
        if self.volumes is not None:
            collision = SelfCollision(self.volumes, follow.bounds[:, None] / np.float32(weights.COLLISION))
            terms.append(touches.relaxed(collision) if touches else collision)
            if self.volumes.limbs is not None:
                apart = LimbsApart.about(body, pose, self.volumes.limbs, collision.weights, fps)
                terms.append(touches.let_meet(apart) if touches else apart)
        return pose, terms, tips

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
        """The pose, valid on the `wanted` frames, and its unknowns as a guess for the next frame."""
        pose, terms, tips = yield from self.problem(matched, cues, follow, feet, fps)
        yield None
        if tips is not None:
            unknowns = start.unlock_knees(self.body, pose, tips) if guess is None else guess
            pose, guess = yield from minimise(
                self.body, pose, terms, cues.rows, fps, unknowns, wanted, is_near=guess is not None
            )
        return self.body.twist_bones.rolled(pose, matched.pose), guess

    def _with_offsets(self, pose: Pose) -> tuple[Pose, Array]:
        """The pose with the pairs' rotation offsets, and how far those move each tip from its base."""
        body, offsets = self.body, rotation_offsets(self.pairs, self.body.anatomy.stance)
        anchors, bases, _ = limb_terms.tip_anchors(body, self.mapping)
        if not offsets:
            return pose, np.zeros((len(pose), len(bases), 3), np.float32)
        turned = start.with_offsets(body, pose, offsets)
        before, after = (anchors.at(each) - each.points[:, bases] for each in (pose, turned))
        return turned, after - before

    def _in_offset_stance(self, feet: Footing) -> Footing:
        """The footing, moved horizontally as the pairs' rotation offsets move the feet in the stance."""
        body, offsets = self.body, rotation_offsets(self.pairs, self.body.anatomy.stance)
        if not offsets:
            return feet
        wider = body.tips.at(start.with_offsets(body, body.stance, offsets)) - body.tips.at(body.stance)
        return replace(feet, tips=feet.tips + wider * LEVEL)
