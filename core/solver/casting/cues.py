"""The target's goals on some frames, and the weight of each."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...direction import Pin, Terrain
from ...maths import rotation as rot
from ...maths.arrays import Array
from ...maths.filters import lerp, ramp, smoothstep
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
    shifts: Array  # (frames, 3): the pelvis's offset in a procedural gait
    turns: Turns  # joint rotations from a procedural gait and from follow-through
    touches: TouchGoals | None


@dataclass(frozen=True, eq=False)
class FollowWeights:
    """Follow Source, as a weight from 0 to 1 for each kind of goal."""

    body: Array  # (frames,): the pelvis's sway and bounce
    posture: Array  # (frames,): the trunk's heights and tilt
    bounds: Array  # (frames,): the floor and self-collision, which apply in any gait
    links: Array  # (frames, links): each bone's rotation
    trust: Array  # (frames, links): how far that rotation may leave the examples' joint ranges
    chains: Array  # (frames, chains): each chain's tip
    footfalls: Array  # (frames, chains): each limb's contacts


def follow_weights(mapping: Mapping, proportions: Proportions, pairs: Sequence[Pair], cues: Cues) -> FollowWeights:
    """Split Follow Source and the pairs' weights into a weight for each goal.

    Similar parts copy the source's rotations. Dissimilar ones mostly follow by their tips.
    """
    target, shares = mapping.target, {pair.target: pair.weight for pair in reversed(pairs)}
    overall = shares.setdefault(target.hips, float(np.mean(list(shares.values()))))
    follow, likeness = cues.follow[:, None], proportions.link_likeness.astype(np.float32)
    means = [np.mean([shares[pair.target] for pair in chain.pairs]) for chain in mapping.chains]
    chains = follow * np.array(means, np.float32)
    links = follow * np.array([shares[link.owner] for link in mapping.links], np.float32)
    forced = smoothstep((links - _INSISTENT) / (1 - _INSISTENT))
    # Between dissimilar trunks, heights transfer the posture. Copying rotations too would twist the spine.
    rotation_share = 1 - np.maximum(cues.trunk.posture_weights.max(axis=1), cues.trunk.bent)[:, None] * (
        1 - mapping.trunk_likeness
    )
    if_unlike = links.copy()
    for number, link in enumerate(mapping.links):
        chain, asked = mapping.chains[link.chain] if link.chain >= 0 else None, links[:, number]
        if target.sides[link.target] and chain is None:
            if_unlike[:, number] = 0  # shoulder blades do not correspond between species
        elif target.sides[link.target] and chain and chain.bends:
            is_hand = link.target == chain.target.joints[-1] and not 0 <= chain.target.limb < len(target.legs)
            if_unlike[:, number] = asked if is_hand else forced[:, number]
        elif not target.sides[link.target]:
            is_last = chain is not None and link.target == chain.pairs[-1].target
            power = (_HEAD_RELUCTANCE if is_last else _SPINE_RELUCTANCE) if chain and chain.bends else 1
            if_unlike[:, number] = asked**power * rotation_share[:, 0]
    # Similar limbs can copy the source fully without looking wrong, so their weight reaches 1 early.
    if_like = lerp(links, 1, ramp(links, (_IN_FULL, _INSISTENT)))
    across = lerp(1, rotation_share, crosswise(mapping, proportions))
    # Chains that only swing with the source's steps stop following in the target's gait. All do in a slack body.
    slack = (1 - cues.tone[:, None]) * np.float32(1 - mapping.body_likeness)
    synchrony = np.append(np.broadcast_to(cues.synchrony, len(mapping.chains)), np.float32(1))
    kept = (1 - cues.gait_weight[:, None] * synchrony) * (1 - slack)
    kept_links, bounds = kept[:, [link.chain for link in mapping.links]], smoothstep(cues.follow * overall / _IN_FULL)
    return FollowWeights(
        body=cues.follow * overall * (1 - cues.gait_weight),
        posture=bounds * (1 - cues.gait_weight),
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
