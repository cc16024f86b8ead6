"""What the terms of the objective share. `trunk_terms`, `limb_terms` and `floor_terms` make them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...maths.arrays import Array
from ...motion.sparse_keys import Spread
from ..casting.cues import Cues, FollowWeights
from ..casting.schedule import Footing
from ..correspondence.mapping import Mapping
from ..correspondence.proportions import Proportions
from ..terms.floor import Surface
from .body import Matched, PosableBody


@dataclass(frozen=True, eq=False)
class Objective:
    """All that the terms are made from, on some frames."""

    body: PosableBody
    mapping: Mapping
    proportions: Proportions
    matched: Matched
    cues: Cues
    follow: FollowWeights
    feet: Footing
    spread: Spread
    floor_offset: float
    fps: float

    @cached_property
    def on_floor(self) -> Array:
        """(frames,): 0 where the source or the match flies."""
        return np.maximum(self.matched.grounded, self.follow.bounds) * self.cues.grounded

    @cached_property
    def as_shown(self) -> Array:
        """(frames, 1): 1 where a body of another build sits or lies as an example does, which then knows best."""
        stays_down = (1 - self.matched.upright) * (1 - self.cues.support.stepping) * (1 - self.cues.trunk.tumbling)
        return (stays_down * (1 - self.mapping.trunk_likeness))[:, None]

    @cached_property
    def surface(self) -> Surface:
        return Surface(self.body.library.floor + self.lowest_step, self.cues.root, self.cues.terrain)

    @cached_property
    def lowest_step(self) -> Array:
        """(frames, 1): on the source's stairs, the floor is the lowest step that a foot is on."""
        return np.column_stack([self.cues.footing.levels, self.ground]).min(axis=1, keepdims=True).astype(np.float32)

    @cached_property
    def ground(self) -> Array:
        return (self.cues.support.ground * self.proportions.stride).astype(np.float32)

    @cached_property
    def slack(self) -> Array:
        """(frames,): how far gravity has the body."""
        return (1 - self.cues.tone) * self.follow.posture * self.on_floor * (1 - self.mapping.lies_alike)

    @cached_property
    def aimed(self) -> Array:
        """(frames, joints): how far the source's own pose is trusted."""
        trust = np.zeros((len(self.follow.body), len(self.body.tree.joints)), np.float32)
        trust[:, self.body.tree.indices[[link.target for link in self.mapping.links]]] = self.follow.trust
        return trust

    @property
    def trust(self) -> Array:
        """(frames, joints): how far the start pose may lie outside the ranges. A match is within them by right."""
        linked = np.isin(self.body.tree.joints, [link.target for link in self.mapping.links])
        return np.where(linked, self.aimed, self.body.library.has_examples).astype(np.float32)
