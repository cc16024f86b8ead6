"""All that follows from the two bodies and the pairs, before any motion is looked at."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...anatomy import likeness
from ...anatomy.anatomy import Anatomy, PartKind
from ...maths import rotation as rot
from ...maths.arrays import Array, ByFrame
from ...maths.filters import smoothstep
from ...memo import once
from ...motion.clip import Clip
from ...motion.root_track import Track
from ...rig.skeleton import Motion
from ...settings import Pair
from .links import Chain, ChainPair, Link, find_chains, find_links, pair_above, route

_JAW = 3  # joints: a longer branch of the head is a trunk or a tongue, and swings by itself
_SAME_PROPORTIONS = 0.02  # bones whose ratios spread by less are one skeleton's, and by three times this are not
_SHORT_TRUNK = 0.2  # in leg lengths: a shorter trunk has no reliable direction


@dataclass(frozen=True, eq=False)
class LimbPoses(ByFrame):
    """The paired parts of one body, in the target's ground frame. Heights are above that body's floor."""

    rotations: Array  # (frames, links, 3, 3)
    tilts: Array  # (frames, 1, 3, 3): the trunk's rotation
    bases: Array  # (frames, chains, 3)
    tips: Array  # (frames, chains, 3)
    trunk: Array  # (frames, 3, 3): pelvis, chest and head

    def __len__(self) -> int:
        return len(self.trunk)

    @property
    def spans(self) -> Array:
        return self.tips - self.bases

    def mean(self, weights: Array) -> LimbPoses:
        """The weighted mean pose, as one frame."""
        shares = (weights / weights.sum()).astype(np.float32)
        means = (np.tensordot(shares, rows, 1)[None] for rows in vars(self).values())
        return LimbPoses(*(rot.average(mean)[None] if mean.ndim == 4 else mean for mean in means))

    @staticmethod
    def joined(parts: Sequence[LimbPoses]) -> LimbPoses:
        return LimbPoses(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))


@dataclass(frozen=True, eq=False)
class Mapping:
    source: Anatomy
    target: Anatomy
    chains: tuple[ChainPair, ...]
    links: tuple[Link, ...]
    sameness: float  # 1 if the paired parts are one skeleton, at any size and in any rest pose
    implied_hips: bool  # the hips are linked although the animator did not pair them
    effort_pairs: tuple[Pair, ...] = ()  # pairs from a limb to the head or trunk, which transfer no rotation

    @cached_property
    def trunk_likeness(self) -> float:
        return max(self.sameness, likeness.trunk_likeness(self.source, self.target))

    @cached_property
    def body_likeness(self) -> float:
        return max(self.sameness, likeness.body_likeness(self.source, self.target))

    @cached_property
    def slack_likeness(self) -> float:
        """1 between people and between identical skeletons, where a slack target can copy the source's pose."""
        is_upright = smoothstep(4 * likeness.trunk_direction(self.target)[2] - 2.6)
        return max(self.sameness, self.body_likeness * float(is_upright))

    @cached_property
    def chain_likeness(self) -> Array:
        """(chains,)"""
        by_chain = [
            likeness.part_likeness(self.source, chain.pairs[-1].source, self.target, chain.pairs[-1].target)
            for chain in self.chains
        ]
        return np.maximum(self.sameness, self.body_likeness * np.array(by_chain, np.float32))

    @cached_property
    def legs(self) -> list[int]:
        """The chains that are a leg on both bodies."""
        return [
            number
            for number, chain in enumerate(self.chains)
            if 0 <= chain.source.limb < len(self.source.legs) and 0 <= chain.target.limb < len(self.target.legs)
        ]

    @cached_property
    def drives_pelvis(self) -> bool:
        """Whether any pair places the pelvis."""
        return bool(self.legs) or any(link.target == self.target.hips for link in self.links)

    @cached_property
    def has_forelegs(self) -> bool:
        """Whether both bodies carry their chests on legs that are paired."""
        source, target, legs = self.source, self.target, [self.chains[number] for number in self.legs]
        ends = [(source.limbs[chain.source.limb], target.limbs[chain.target.limb]) for chain in legs]
        return any(source_leg in source.fore and target_leg in target.fore for source_leg, target_leg in ends)

    @cached_property
    def chain_of_limb(self) -> dict[int, int]:
        return {chain.target.limb: number for number, chain in enumerate(self.chains) if chain.target.limb >= 0}

    @cached_property
    def swung_legs(self) -> list[int]:
        """The target's legs that are paired only at the top.

        Such a pair swings the leg, but does not place the foot.
        """
        linked = {link.target for link in self.links}
        legs = enumerate(self.target.legs)
        return [n for n, leg in legs if n not in self.chain_of_limb and linked.intersection(leg.joints)]

    @property
    def can_collide(self) -> bool:
        """False for an identical skeleton with no mesh, where the source's motion is taken to be free of collisions."""
        return self.target.skin is not None or self.sameness < 1

    @property
    def yaw(self) -> float:
        """How far the target's stance is turned from the source's."""
        return self.target.yaw - self.source.yaw

    def read_source(self, motion: Motion, track: Track, floor: float) -> LimbPoses:
        rotations = motion.rotations[:, [link.source for link in self.links]]
        if mixed := [number for number, link in enumerate(self.links) if link.share]:
            others = motion.rotations[:, [self.links[number].other for number in mixed]]
            shares = np.array([self.links[number].share for number in mixed])
            rotations[:, mixed] = rot.mix(rotations[:, mixed], others, shares)
        turned = Track(track.heading - self.yaw, track.path)
        return _read(self.source, motion, turned, floor, rotations, self.yaw, [chain.source for chain in self.chains])

    def read_target(self, motion: Motion, track: Track, floor: float) -> LimbPoses:
        rotations = motion.rotations[:, [link.target for link in self.links]]
        chains = [chain.target for chain in self.chains]
        return _read(self.target, motion, track, floor, rotations, 0.0, chains)

    def read_clip(self, clip: Clip, floor: float, of_source: bool) -> LimbPoses:
        read = self.read_source if of_source else self.read_target
        whole = read(clip.motion, clip.track.at(np.arange(len(clip.motion))), floor)
        return LimbPoses(*map(clip.rows, vars(whole).values()))

    def standing(self, of_source: bool) -> LimbPoses:
        body, read = (self.source, self.read_source) if of_source else (self.target, self.read_target)
        return read(body.standing, Track(np.zeros(1), np.array([body.home])), body.floor)


def trunk_tilt(body: Anatomy, motion: Motion) -> Array:
    """(frames, 3, 3): the pelvis's rotation, swung so that its stance direction to the chest points at the chest."""
    rotations, trunk = motion.rotations[:, body.pelvis.joint], _trunk_in_stance(body)
    if not body.limbs:
        return np.broadcast_to(rot.IDENTITY, rotations.shape)
    if rot.length(trunk) < _SHORT_TRUNK * body.leg_length:
        return rotations
    return rot.compose(rot.between(rotations @ trunk, body.chest.at(motion) - body.pelvis.at(motion)), rotations)


@once
def _trunk_in_stance(body: Anatomy) -> Array:
    pelvis, chest, _ = body.trunk_points(body.standing)[0]
    return chest - pelvis


def _read(
    body: Anatomy, motion: Motion, track: Track, floor: float, rotations: Array, yaw: float, chains: Sequence[Chain]
) -> LimbPoses:
    """`yaw` turns the body's stance to face as the target's does."""
    anchors = [chain.tip for chain in chains] + [body.pelvis, body.chest, body.head]
    joints, offsets = [anchor.joint for anchor in anchors], np.array([anchor.offset for anchor in anchors], np.float32)
    points = motion.positions[:, [chain.joints[0] for chain in chains] + joints]
    points[:, len(chains) :] += rot.rotate(motion.rotations[:, joints], offsets)
    points = track.local_points(points)
    points[..., 2] -= floor
    rotations = np.concatenate([rotations, trunk_tilt(body, motion)[:, None]], axis=1)
    rotations = track.local_rotations(rot.compose(rotations, rot.about_z(-yaw)) if yaw else rotations)
    tilts = rotations[:, -1:] if body.limbs else np.broadcast_to(rot.IDENTITY, rotations[:, -1:].shape)
    return LimbPoses(rotations[:, :-1], tilts, points[:, : len(chains)], points[:, len(chains) : -3], points[:, -3:])


def map_pairs(source: Anatomy, target: Anatomy, pairs: Sequence[Pair], has_examples: bool) -> Mapping:
    """Group the pairs into chains and links.

    The hips are linked too if the bodies are alike or there are no examples.
    """
    hips, roots = Pair(source.hips, target.hips), target.skeleton.lineage(target.hips)[:-1]
    by_target: dict[int, Pair] = {}
    for pair in pairs:
        # Root bones take the travel, paired or not. Pairing the hips with one counts as pairing the two hips.
        if pair.target not in roots:
            by_target.setdefault(pair.target, Pair(pair.source, pair.target))
    effort_pairs = tuple(pair for pair in by_target.values() if _is_effort_pair(source, target, pair))
    chosen = [pair for pair in by_target.values() if pair not in effort_pairs]
    sameness = _sameness(source, target, chosen)
    wants_hips = sameness or likeness.body_likeness(source, target) or not has_examples
    wants_hips = wants_hips or any(pair.source == hips.source and pair.target in roots for pair in pairs)
    implied = bool(wants_hips) and all(pair.target != hips.target for pair in chosen)
    chains = find_chains(source, target, chosen)
    links = find_links(source, target, [hips, *chosen] if implied else chosen, chains)
    return Mapping(source, target, tuple(chains), tuple(links), sameness, implied, effort_pairs)


def limb_with(body: Anatomy, joint: int) -> int:
    """Which of the body's limbs the joint is on, or -1."""
    line = body.skeleton.lineage(joint)
    return next((number for number, limb in enumerate(body.limbs) if limb.joints[0] in line), -1)


def _is_effort_pair(source: Anatomy, target: Anatomy, pair: Pair) -> bool:
    """Whether the pair goes from a limb of the source to the target's head or trunk."""
    part = target.part_with(pair.target)
    is_trunk = bool(target.limbs) and (pair.target == target.hips or (part is not None and part.kind == PartKind.SPINE))
    is_head = (part is not None and part.kind == PartKind.HEAD) or (
        bool(target.all(PartKind.HEAD))
        and target.skeleton.parents[pair.target] == target.head.joint
        and not target.sides[pair.target]
        and len(target.skeleton.subtree(pair.target)) <= _JAW
    )
    return limb_with(source, pair.source) >= 0 and (is_trunk or is_head)


def _sameness(source: Anatomy, target: Anatomy, pairs: Sequence[Pair]) -> float:
    """1 if the paired bones have the same topology and proportions on both rigs, fading to 0 as they differ."""
    by_target, hips = {pair.target: pair for pair in pairs}, Pair(source.hips, target.hips)
    lengths = []
    for pair in pairs:
        above = pair_above(target, by_target, pair.target) or hips
        lines = route(source.skeleton, above.source, pair.source), route(target.skeleton, above.target, pair.target)
        if len(lines[0]) != len(lines[1]):
            return 0.0
        if len(lines[0]) > 1:
            steps = [np.diff(body.rest.heads[line], axis=0) for body, line in zip((source, target), lines, strict=True)]
            lengths += list(zip(rot.length(steps[0]), rot.length(steps[1]), strict=True))
    ratios = [to / max(of, 1e-12) for of, to in lengths if to > 0.01 * target.size]
    if len({round(float(to / target.size), 3) for _, to in lengths} - {0.0}) < 2 or not ratios:
        return 0.0
    return float(1 - smoothstep((max(ratios) / min(ratios) - 1 - _SAME_PROPORTIONS) / (2 * _SAME_PROPORTIONS)))
