"""All that follows from the two skeletons and the pairs, before any motion is looked at."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...maths import rotation as rot
from ...maths.arrays import Array
from ...motion.clip import Character
from ...motion.root_track import Track
from ...rig.skeleton import Motion
from ...settings import Pair
from . import likeness
from .limbs import Limb, Link, Span, find_limbs, find_links


@dataclass(frozen=True, eq=False)
class Reading:
    """What is measured on a body, in the ground frame of the target."""

    turns: Array  # (frames, links, 3, 3)
    bases: Array  # (frames, limbs, 3)
    tips: Array  # (frames, limbs, 3)
    hips: Array  # (frames, 3)

    @property
    def spans(self) -> Array:
        return self.tips - self.bases

    def cut(self, frames: Array | slice) -> Reading:
        return Reading(self.turns[frames], self.bases[frames], self.tips[frames], self.hips[frames])


@dataclass(frozen=True, eq=False)
class Mapping:
    source: Character
    target: Character
    limbs: tuple[Limb, ...]
    links: tuple[Link, ...]
    twins: bool
    similar: bool
    implied_hips: bool  # the hips are linked although the animator did not pair them

    @property
    def legs(self) -> list[int]:
        """The limbs that are a leg on both bodies."""
        return [number for number, limb in enumerate(self.limbs) if limb.source_leg >= 0]

    @property
    def turn(self) -> float:
        """How far the target's rest pose is turned from the source's."""
        return self.target.anatomy.yaw - self.source.anatomy.yaw

    @property
    def moves_hips(self) -> bool:
        return bool(self.legs) or any(link.target == self.target.anatomy.body for link in self.links)

    def read_source(self, motion: Motion, track: Track) -> Reading:
        align = likeness.alignment(self.source, self.target)
        turns = motion.rotations[:, [link.source for link in self.links]]
        if mixed := [number for number, link in enumerate(self.links) if link.share]:
            others = motion.rotations[:, [self.links[number].other for number in mixed]]
            shares = np.array([self.links[number].share for number in mixed])
            turns[:, mixed] = rot.mix(turns[:, mixed], others, shares)
        turned = Track(track.heading - self.turn, track.path)
        turns = rot.compose(turns, rot.inverse(align))
        return _read(self.source, motion, turned, turns, [limb.source for limb in self.limbs])

    def read_target(self, motion: Motion, track: Track) -> Reading:
        turns = motion.rotations[:, [link.target for link in self.links]]
        return _read(self.target, motion, track, turns, [limb.target for limb in self.limbs])


def _read(character: Character, motion: Motion, track: Track, turns: Array, spans: Sequence[Span]) -> Reading:
    ends = [span.joints[-1] for span in spans]
    reaches = np.array([span.reach(character.skeleton) for span in spans], np.float32).reshape(-1, 3)
    tips = motion.positions[:, ends] + rot.rotate(motion.rotations[:, ends], reaches)
    bases = motion.positions[:, [span.joints[0] for span in spans]]
    hips = motion.positions[:, character.anatomy.body]
    return Reading(track.local_turns(turns), *(track.local_points(points) for points in (bases, tips, hips)))


def map_pairs(source: Character, target: Character, pairs: Sequence[Pair], has_examples: bool) -> Mapping:
    hips = Pair(source.anatomy.body, target.anatomy.body)
    roots = target.skeleton.lineage(hips.target)[:-1]
    by_target: dict[int, Pair] = {}
    for pair in pairs:
        # Root bones get the travel, paired or not. Hips paired to one mean the body that it carries.
        if pair.target not in roots:
            by_target.setdefault(pair.target, Pair(pair.source, pair.target))
    chosen = list(by_target.values())
    twins = likeness.are_twins(source, target, chosen)
    similar = twins or likeness.are_similar(source, target)
    wants_hips = similar or not has_examples or any(p.source == hips.source and p.target in roots for p in pairs)
    implied = wants_hips and hips.target not in by_target
    limbs = find_limbs(source, target, chosen)
    links = find_links(source, target, [hips, *chosen] if implied else chosen, limbs)
    return Mapping(source, target, tuple(limbs), tuple(links), twins, similar, implied)
