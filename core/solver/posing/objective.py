"""The inputs from which `trunk_terms`, `limb_terms` and `floor_terms` build the objective's terms."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...maths.arrays import Array
from ...memo import once
from ...motion.sparse_keys import Interpolator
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
    interpolate: Interpolator
    floor_offset: float
    fps: float

    @cached_property
    def on_floor(self) -> Array:
        """(frames,): 0 where the source or the match flies."""
        return np.maximum(self.matched.grounded, self.follow.bounds) * self.cues.grounded

    @cached_property
    def example_posture(self) -> Array:
        """(frames, 1): 1 where a dissimilar body is matched to a sitting or lying example, whose pose is then kept."""
        stays_down = (1 - self.matched.upright) * (1 - self.cues.support.stepping) * (1 - self.cues.trunk.tumbling)
        return (stays_down * (1 - self.mapping.trunk_likeness))[:, None]

    @cached_property
    def surface(self) -> Surface:
        return Surface(self.body.library.floor + self.lowest_step, self.cues.root, self.cues.terrain)

    @cached_property
    def lowest_step(self) -> Array:
        """(frames, 1): on the source's stairs, the floor is the lowest step that a foot is on."""
        return np.minimum(self.cues.footing.levels.min(axis=1, initial=np.inf), self.ground, dtype=np.float32)[:, None]

    @cached_property
    def ground(self) -> Array:
        return (self.cues.support.ground * self.proportions.path_scale).astype(np.float32)

    @cached_property
    def slack(self) -> Array:
        """(frames,): the weight of gravity."""
        return (1 - self.cues.tone) * self.follow.posture * self.on_floor * (1 - self.mapping.slack_likeness)

    @cached_property
    def source_trust(self) -> Array:
        """(frames, joints): `FollowWeights.trust`, by solved joint."""
        trust = np.zeros((len(self.follow.body), len(self.body.tree.joints)), np.float32)
        trust[:, link_indices(self.body, self.mapping)] = self.follow.trust
        return trust

    @property
    def range_trust(self) -> Array:
        """(frames, joints): how far the start pose may exceed the joint ranges.

        Unlinked joints from examples always may.
        """
        trust = np.full(self.source_trust.shape, self.body.library.has_examples, np.float32)
        trust[:, link_indices(self.body, self.mapping)] = self.follow.trust
        return trust


@once
def link_indices(body: PosableBody, mapping: Mapping) -> Array:
    """(links,): the tree's index of each link's joint."""
    return body.tree.indices[[link.target for link in mapping.links]]
