"""The tips of limbs: placed on the ground when near it, and relative to their base when free."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...maths.arrays import HALF, ONE, Array
from ...maths.filters import lerp
from ..posing.body import Anchors
from .term import ROOT_ONLY, Rows, State, Term, by_axis, world_axes


@dataclass(frozen=True, eq=False)
class Tips(Term):
    """The first of the anchors are the body's limbs, in order."""

    anchors: Anchors
    bases: Array  # (anchors,): the joint that each chain starts at
    places: Array  # (frames, anchors, 3): the tip's x and y, and the height of the sole's lowest point
    spans: Array  # (frames, anchors, 3): from the base
    near: Array  # (frames, anchors): the share of `places`
    weights: Array  # (frames, anchors)

    def rows(self, state: State) -> Rows:
        pose, soles, count = state.pose, state.body.soles, len(state.pose)
        places, spans, near = self.places[state.frames], self.spans[state.frames], self.near[state.frames]
        tips, limbs = self.anchors.at(pose), len(soles)
        lowest = soles[np.arange(limbs), state.lowest_heights[:, soles].argmin(axis=2)]
        bottoms, joints = tips.copy(), by_axis(self.anchors.indices)[None].repeat(count, 0)
        bottoms[:, :limbs] = state.lowest_points[np.arange(count)[:, None], lowest]
        np.copyto(joints[:, 2 : 3 * limbs : 3], state.body.skinned[lowest], where=near[:, :limbs] > HALF)
        grounded = places - tips
        grounded[..., 2] = places[..., 2] - bottoms[..., 2]
        residuals = lerp(spans - (tips - pose.points[:, self.bases]), grounded, near[..., None]).reshape(count, -1)
        points = tips.repeat(3, 1)
        points[:, 2::3] = lerp(tips, bottoms, near[..., None])
        weights = by_axis(self.weights[state.frames])
        bases = by_axis(np.where(self.bases == state.body.hips, ROOT_ONLY, pose.tree.parents[self.bases]))
        return Rows(residuals, weights, world_axes(len(self.bases)), points, joints, bases, by_axis(ONE - near))
