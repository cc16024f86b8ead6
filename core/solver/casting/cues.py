"""All that is asked of the target on some frames, and how firmly."""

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

_IN_FULL = 0.7  # of Follow Source: from here posture, tilt and footfalls arrive whole, since half a flip is no flip
_INSISTENT = 0.85  # a limb built another way takes the source's rotations only above this
# Powers of Follow Source. An unlike spine is placed by its tip, and takes only a part of the source's twist and nod.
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
    walked: Track  # the frame in which feet stand still
    edits: Array  # (frames, limbs): the animator's changes to the contacts
    grounded: Array  # (frames,): 0 where the source flies, or the target does in its place
    rows: Array  # (frames,): which of the clip's they are
    goes_on: bool  # as the clip's
    keyed: KeyedFrames | None
    pins: tuple[Pin, ...]
    terrain: Terrain | None
    effort: Effort
    tone: Array  # (frames,)
    pacing: Array  # (frames,): 1 where the target takes its gait
    unshown: Array  # (frames,): 1 where no example shows the order of its legs at this speed
    riding: Array  # (chains,): how far each lets the source go in the target's gait
    shifts: Array  # (frames, 3): of the pelvis, by a made gait
    turns: Turns  # by a made gait, and by follow-through
    touches: TouchGoals | None


@dataclass(frozen=True, eq=False)
class FollowWeights:
    """Follow Source, for each thing that follows."""

    body: Array  # (frames,)
    posture: Array  # (frames,)
    bounds: Array  # (frames,): how far the floor and the skin hold, whoever's steps are taken
    links: Array  # (frames, links): how far each bone turns as its source does
    trust: Array  # (frames, links): how far that overrules the ranges of the examples
    chains: Array  # (frames, chains)
    footfalls: Array  # (frames, chains)


def follow_weights(mapping: Mapping, proportions: Proportions, pairs: Sequence[Pair], cues: Cues) -> FollowWeights:
    target, shares = mapping.target, {pair.target: pair.weight for pair in reversed(pairs)}
    overall = shares.setdefault(target.hips, float(np.mean(list(shares.values()))))
    follow, likeness = cues.follow[:, None], proportions.link_likeness.astype(np.float32)
    means = [np.mean([shares[pair.target] for pair in chain.pairs]) for chain in mapping.chains]
    chains = follow * np.array(means, np.float32)
    links = follow * np.array([shares[link.owner] for link in mapping.links], np.float32)
    insistence = smoothstep((links - _INSISTENT) / (1 - _INSISTENT))
    # A posture is carried by heights, and would only wring a spine that lies across the source's.
    yields = 1 - np.maximum(cues.trunk.postured.max(axis=1), cues.trunk.bent)[:, None] * (1 - mapping.trunk_likeness)
    unlike = links.copy()
    for number, link in enumerate(mapping.links):
        chain, own = mapping.chains[link.chain] if link.chain >= 0 else None, links[:, number]
        if target.sides[link.target] and chain is None:
            unlike[:, number] = 0  # another species' shoulder blade says nothing about this one's
        elif target.sides[link.target] and chain and chain.bends:
            is_hand = link.target == chain.target.joints[-1] and not 0 <= chain.target.limb < len(target.legs)
            unlike[:, number] = own if is_hand else insistence[:, number]
        elif not target.sides[link.target]:
            is_last = chain is not None and link.target == chain.pairs[-1].target
            power = (_HEAD_RELUCTANCE if is_last else _SPINE_RELUCTANCE) if chain and chain.bends else 1
            unlike[:, number] = own**power * yields[:, 0]
    # Between like limbs the source's pose is never out of character, so nothing of the match need remain.
    like = lerp(links, 1, ramp(links, (_IN_FULL, _INSISTENT)))
    across = lerp(1, yields, crosswise(mapping, proportions))
    # What only goes along with the source's steps lets go with them, and so does what a slack body cannot hold up.
    slack = (1 - cues.tone[:, None]) * np.float32(1 - mapping.body_likeness)
    riding = np.append(np.broadcast_to(cues.riding, len(mapping.chains)), np.float32(1))
    kept = (1 - cues.pacing[:, None] * riding) * (1 - slack)
    kept_links, bounds = kept[:, [link.chain for link in mapping.links]], smoothstep(cues.follow * overall / _IN_FULL)
    return FollowWeights(
        body=cues.follow * overall * (1 - cues.pacing),
        posture=bounds * (1 - cues.pacing),
        bounds=bounds,
        links=lerp(unlike, like, likeness) * kept_links,
        trust=likeness * smoothstep(links / _INSISTENT) * kept_links,
        chains=chains * across * kept[:, :-1],
        footfalls=smoothstep(chains / _IN_FULL),
    )


def rotation_offsets(pairs: Sequence[Pair], stance: Array) -> dict[int, Array]:
    """By joint: (3, 3)."""
    return {
        pair.target: rot.from_vector(stance[pair.target] @ np.array(pair.offset)) for pair in pairs if any(pair.offset)
    }
