"""From the matched pose toward the source's: the hips, then each linked bone, then each limb's tip."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...maths import rotation as rot
from ...maths.arrays import Array
from ...maths.filters import saturate, smoothstep
from ...motion.sparse_keys import Spread
from ...settings import Pair
from ..posing.body import Body, from_trunk
from ..posing.pose import Pose
from .calibration import Calibration
from .mapping import Mapping, Reading

_INSISTENT = 0.85  # a limb built another way takes the source's rotations only above this much Follow Source
# Powers of Follow Source. An unlike spine is placed by its tip, and takes only a part of the source's twist and nod.
_SPINE_RELUCTANCE, _HEAD_RELUCTANCE = 20, 4
_CORE = 0.4  # of a trunk's girth
_GIVE = 0.08  # of a limb's length: how far it is still pressed down after it meets the floor
_SWAY = np.radians(25)
_OPPOSED = np.radians(110)  # from here to a half turn, a mix gives way to its stronger side, or it would flip


@dataclass(frozen=True, eq=False)
class Pull:
    """Follow Source, for each thing that follows."""

    hips: float
    links: Array  # (links,)
    limbs: Array  # (limbs,)
    exact: Array  # (limbs,): how far the source's pose overrules the examples' hinges
    exact_legs: Array  # the same for each of the target's legs
    offsets: dict[int, Array]  # by place: (3, 3)


def pull_of(mapping: Mapping, calibration: Calibration, body: Body, pairs: Sequence[Pair], follow: float) -> Pull:
    # On the source's own skeleton its pose is never out of character, so little of the match need remain.
    follow = follow + (1 - follow) * follow**3 * mapping.twins
    weights = {pair.target: follow * pair.weight for pair in reversed(pairs)}
    limbs = np.array([np.mean([weights[pair.target] for pair in limb.pairs]) for limb in mapping.limbs], np.float32)
    hips = weights.setdefault(mapping.target.anatomy.body, float(np.mean(list(weights.values()))))
    links = np.array([weights[link.owner] for link in mapping.links], np.float32)
    for number, link in enumerate(mapping.links):
        limb = mapping.limbs[link.limb] if link.limb >= 0 else None
        if link.target in body.fixed:
            links[number] = 0
        elif limb and limb.bends and mapping.target.anatomy.sides[link.target] and not calibration.alike[link.limb]:
            is_hand = limb.leg < 0 and link.target == limb.target.joints[-1] and not limb.target.on_tail
            links[number] = links[number] if is_hand else smoothstep((links[number] - _INSISTENT) / (1 - _INSISTENT))
        elif limb and limb.bends and not calibration.alike[link.limb]:
            links[number] **= _HEAD_RELUCTANCE if link.target == limb.pairs[-1].target else _SPINE_RELUCTANCE
        elif limb is None and mapping.target.anatomy.sides[link.target] and not calibration.true_links[number]:
            links[number] = 0  # another species' shoulder blade says nothing about this one's
    offsets = {
        int(body.puppet.places[pair.target]): rot.from_vector(np.array(pair.offset))
        for pair in pairs
        if any(pair.offset) and pair.target in body.puppet.joints
    }
    exact = calibration.alike * smoothstep((limbs - _INSISTENT) / (1 - _INSISTENT))
    exact_legs = np.zeros(len(body.feet), np.float32)
    exact_legs[[mapping.limbs[number].leg for number in mapping.legs]] = exact[mapping.legs]
    hips = float(limbs[mapping.legs].mean()) if mapping.legs else hips * mapping.moves_hips
    return Pull(hips, links, limbs, exact, exact_legs, offsets)


def aim(pose: Pose, mapping: Mapping, wanted: Reading, pull: Pull, spread: Spread) -> None:
    """Turn each linked bone, from the hips outward. Leaves the pose up to date."""
    links = np.full(len(pose.puppet.joints), -1)
    links[pose.puppet.places[[link.target for link in mapping.links]]] = np.where(
        pull.links > 0, np.arange(len(pull.links)), -1
    )
    if links.max() < 0:
        return
    for level in pose.puppet.levels:
        pose.update_level(level)
        if len(places := level[links[level] >= 0]):
            turns, weights = pose.turns[:, places], pull.links[links[places]]
            gaps = spread(rot.to_vector(rot.compose(rot.inverse(turns), wanted.turns[:, links[places]])))
            opposed = smoothstep((rot.length(gaps) - _OPPOSED) / (np.pi - _OPPOSED))
            steps = rot.from_vector(gaps * (weights + (np.round(weights) - weights) * opposed)[..., None])
            pose.local[:, places] = rot.compose(pose.local[:, places], steps)
            pose.turns[:, places] = rot.compose(turns, steps)


def steady(pose: Pose, places: Array, matched: Array) -> None:
    """Let an unpaired spine and tail soak up the sway of the hips, as real ones do. They still go with a big turn."""
    gaps = rot.to_vector(rot.compose(rot.inverse(pose.turns[:, places]), matched))
    angles = np.maximum(rot.length(gaps), 1e-9)
    shares = np.exp(-np.square(angles / np.float32(_SWAY)))
    pose.local[:, places] = rot.compose(pose.local[:, places], rot.from_vector(gaps * shares[..., None]))


def reach(
    pose: Pose, body: Body, calibration: Calibration, wanted: Reading, pull: Pull, spread: Spread, grounded: Array
) -> None:
    """Bring the tip of each limb that is not a leg toward the source's, and put its hinges back on their axes."""
    for limbs, chains in body.waves:
        tips, bases, last = chains.tips(pose), pose.points[:, chains.bases], chains.places[:, -1]
        gaps = spread(wanted.spans[:, limbs] - (tips - bases))
        held = pose.turns[:, chains.ends]
        goals = tips + gaps * (pull.limbs[limbs] * ~calibration.alike[limbs])[:, None]
        for column, limb in enumerate(limbs):
            if limb in body.girths and calibration.alike[limb]:
                goals[:, column] += (1 - pull.exact[limb]) * _out_of_trunk(pose, body, limb, goals[:, column])
            if limb in body.extremities:
                beyond, floor = body.extremities[limb]
                sunk = floor - goals[:, column, 2] - np.minimum(rot.rotate(held[:, column], beyond)[:, 2], 0)
                goals[:, column, 2] += (
                    grounded * (1 - pull.exact[limb]) * (sunk - saturate(sunk, 0, _GIVE * chains.longest[column]))
                )
        chains.reach(pose, goals, pull.exact[limbs])
        pose.update(chains.bases)
        # A paired hand or head keeps the angle that it was given. The rest of a wing swings, but does not fold.
        is_paired = np.isin(chains.ends, body.linked)
        levers = np.isin(chains.ends, body.levers) & ~is_paired
        if levers.any():
            held[:, levers] = rot.between(tips - bases, chains.tips(pose) - bases)[:, levers] @ held[:, levers]
        if (kept := (is_paired | levers) & (chains.ends != last)).any():
            pose.local[:, chains.ends[kept]] = rot.inverse(pose.turns[:, last[kept]]) @ held[:, kept]
            pose.update(chains.ends[kept])


def _out_of_trunk(pose: Pose, body: Body, limb: int, goals: Array) -> Array:
    """How far to move a hand so that it clears a body that is thicker than the source's."""
    chest, girth = body.girths[limb]
    ways = from_trunk(pose, body.hips, chest, goals)
    apart = rot.length(ways)
    # It fades out at the middle, where the way out would flip.
    return ways * (np.maximum(girth - apart, 0) / np.maximum(apart, _CORE * girth + 1e-12))[:, None]


def apply_offsets(pose: Pose, pull: Pull) -> None:
    for place, turn in pull.offsets.items():
        pose.local[:, place] = pose.local[:, place] @ turn
    if pull.offsets:
        pose.update()
