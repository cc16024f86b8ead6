"""The target's goals on some frames, and the weight of each."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ...direction import Pin, Terrain
from ...maths import rotation as rot
from ...maths.arrays import Array, ByFrame
from ...maths.filters import lerp, ramp, smoothstep
from ...memo import once
from ...motion.clip import Support
from ...motion.root_track import Track
from ...motion.sparse_keys import KeyedFrames
from ...settings import Pair
from ..correspondence.mapping import Mapping
from ..correspondence.proportions import Proportions
from ..people.touching import TouchGoals
from .carriage import Turns
from .effort import Effort
from .limbs import LimbGoals, crosswise
from .schedule import Footing
from .trunk import TrunkGoals

_IN_FULL = 0.7  # of Follow Source: from here posture, tilt and footfalls apply fully. Half a flip is useless
_INSISTENT = 0.85  # of Follow Source: a dissimilar limb copies the source's rotations only above this
# Exponents on Follow Source. A dissimilar spine is placed by its tip, and copies only part of the source's rotation.
_SPINE_RELUCTANCE, _HEAD_RELUCTANCE = 20, 4


@dataclass(frozen=True, eq=False)
class Cues:
    """By frame, in the ground frame."""

    trunk: TrunkGoals
    limbs: LimbGoals
    footing: Footing
    support: Support  # the source's
    follow: Array  # (frames,)
    root: Track
    floor_track: Track  # as `Cast.floor_track`
    edits: Array  # (frames, limbs): the animator's changes to the contacts
    grounded: Array  # (frames,): 0 where the source or the target flies
    rows: Array  # (frames,): each frame's row in the clip
    is_live: bool  # as the clip's
    keyed: KeyedFrames | None
    pins: tuple[Pin, ...]
    terrain: Terrain | None
    effort: Effort
    tone: Array  # (frames,)
    gait_weight: Array  # (frames,): 1 where the target takes its gait, and 0 where it takes the source's steps
    lacks_example: Array  # (frames,): 1 where no example has the footfall order for this speed
    synchrony: Array  # (chains,): how far each stops following the source in the target's gait
    touches: TouchGoals | None
    # From `Cast.with_secondary_motion`.
    shifts: Array = field(default_factory=lambda: np.zeros((1, 3), np.float32))  # of the pelvis, in a procedural gait
    turns: Turns = field(default_factory=dict)  # joint rotations from a procedural gait and from follow-through


@dataclass(frozen=True, eq=False)
class FollowWeights(ByFrame):
    """Follow Source, as a weight from 0 to 1 for each kind of goal."""

    body: Array  # (frames,): the pelvis's sway and bounce
    posture: Array  # (frames,): the trunk's heights and tilt
    bounds: Array  # (frames,): the floor and self-collision, which apply in any gait
    links: Array  # (frames, links): each bone's rotation
    trust: Array  # (frames, links): how far that rotation may leave the examples' joint ranges
    chains: Array  # (frames, chains): each chain's tip
    footfalls: Array  # (frames, chains): each limb's contacts


class _Following(NamedTuple):
    """How each link and each chain responds to Follow Source. Arrays are by link, unless they say otherwise."""

    overall: float  # the weight of the hips' pair, or else the mean of all
    chain_weights: Array  # (chains,)
    link_weights: Array
    chains: Array  # each link's chain, or -1
    # What a dissimilar link copies of the source's rotation, at a weight w.
    powers: Array  # it copies w to this power,
    on_midline: Array  # less what the trunk's heights transfer;
    by_tip: Array  # or it is placed by its limb's tip, and copies only when `_INSISTENT`;
    is_girdle: Array  # or nothing, since shoulder blades do not correspond between species


@once
def _following(mapping: Mapping, pairs: Sequence[Pair]) -> _Following:
    target, shares = mapping.target, {pair.target: pair.weight for pair in reversed(pairs)}
    overall = shares.setdefault(target.hips, float(np.mean(list(shares.values()))))
    powers, by_tip = np.ones(len(mapping.links), np.float32), np.zeros(len(mapping.links), bool)
    for number, link in enumerate(mapping.links):
        if link.chain < 0 or not (chain := mapping.chains[link.chain]).bends:
            continue
        if target.sides[link.target]:
            by_tip[number] = link.target != chain.target.joints[-1] or 0 <= chain.target.limb < len(target.legs)
        else:
            powers[number] = _HEAD_RELUCTANCE if link.target == chain.pairs[-1].target else _SPINE_RELUCTANCE
    chains = np.array([link.chain for link in mapping.links], int)
    on_midline = target.sides[[link.target for link in mapping.links]] == 0
    return _Following(
        overall,
        np.array([np.mean([shares[pair.target] for pair in chain.pairs]) for chain in mapping.chains], np.float32),
        np.array([shares[link.owner] for link in mapping.links], np.float32),
        chains,
        powers,
        on_midline,
        by_tip,
        ~on_midline & (chains < 0),
    )


def follow_weights(mapping: Mapping, proportions: Proportions, pairs: Sequence[Pair], cues: Cues) -> FollowWeights:
    """Split Follow Source and the pairs' weights into a weight for each goal.

    Similar parts copy the source's rotations. Dissimilar ones mostly follow by their tips.
    """
    rules, likeness = _following(mapping, pairs), proportions.link_likeness.astype(np.float32)
    chains, links = cues.follow[:, None] * rules.chain_weights, cues.follow[:, None] * rules.link_weights
    # Between dissimilar trunks, heights transfer the posture. Copying rotations too would twist the spine.
    by_heights = np.maximum(cues.trunk.posture_weights.max(axis=1), cues.trunk.bent) * (1 - mapping.trunk_likeness)
    if_unlike = links**rules.powers * (1 - by_heights[:, None] * rules.on_midline) * ~rules.is_girdle
    if_unlike = np.where(rules.by_tip, ramp(links, (_INSISTENT, 1)), if_unlike)
    # Similar limbs can copy the source fully without looking wrong, so their weight reaches 1 early.
    if_like = lerp(links, 1, ramp(links, (_IN_FULL, _INSISTENT)))
    across = 1 - by_heights[:, None] * crosswise(mapping, proportions)
    # Chains that only swing with the source's steps stop following in the target's gait. All do in a slack body.
    slack = (1 - cues.tone[:, None]) * np.float32(1 - mapping.body_likeness)
    kept = (1 - cues.gait_weight[:, None] * np.concatenate([cues.synchrony, [1]], dtype=np.float32)) * (1 - slack)
    kept_links, whole = kept.take(rules.chains, 1), cues.follow * rules.overall
    bounds, source_steps = smoothstep(whole / _IN_FULL), 1 - cues.gait_weight
    return FollowWeights(
        body=whole * source_steps,
        posture=bounds * source_steps,
        bounds=bounds,
        links=lerp(if_unlike, if_like, likeness) * kept_links,
        trust=likeness * smoothstep(links / _INSISTENT) * kept_links,
        chains=chains * across * kept[:, :-1],
        footfalls=smoothstep(chains / _IN_FULL),
    )


def rotation_offsets(pairs: Sequence[Pair], stance: Array) -> dict[int, Array]:
    """Each pair's Rotation Offset (3, 3) in the stance's axes, by target joint."""
    return {
        pair.target: rot.from_vector(stance[pair.target] @ np.array(pair.offset)) for pair in pairs if any(pair.offset)
    }
