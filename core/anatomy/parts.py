"""Dividing a standing skeleton into legs, arms, wings, spine, head and tail. All else is secondary."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..maths.arrays import Array
from ..maths.rotation import length, unit
from ..rig.names import sounds_secondary
from ..rig.roles import ARM, LEG, Role
from ..rig.skeleton import Skeleton
from .anatomy import UP, Overrides, Part
from .joints import arm_joints, distances_along, leg_joints, up_to_hand, without_girdle

_NEAR_FLOOR = 0.2  # of a limb's length: how high a foot may hang in the stance
_DESCENDS = 0.14  # of its length: a sprawling leg comes down at least this far, and a drooping wing does not
_OWN_SHARE = 0.55  # of a chain's length: with less to itself it is a toe or a finger, and no limb
_SHORTEST_LIMB = 0.3  # in leg lengths; ears, horns and fangs are shorter
_UPRIGHT = 0.8  # the sine of a trunk's slope above which it has room for one pair of legs only
_HORN = 0.6  # the sine of a slope at which horns and antennae stand, and no arm rests
_WING = 1.6  # times the legs and the trunk; no arm is this long
_MIRRORED = 0.02  # in body sizes
_STILL = 1e-3  # radians
_SERPENT_FRONT = 0.35  # the share of a limbless body that does a spine's work; the rest is tail


@dataclass(frozen=True, eq=False)
class Evidence:
    """What is known of a body before its parts are."""

    skeleton: Skeleton  # standing, with Z up
    hips: int
    left: Array
    sides: Array
    roles: list[Role | None]
    solid: Array  # (joints,) bool: off for end markers and helpers, which carry no skin, and for twist bones
    twists: Array  # (joints,) bool
    lows: Array  # (joints,): the lowest point of each joint's own skin or bone
    bending: Array | None  # (joints,): how far each swings against its parent in motion, in radians
    overrides: Overrides

    @cached_property
    def from_midline(self) -> Array:
        return np.abs((self.skeleton.heads - self.skeleton.heads[self.hips]) @ self.left)

    @cached_property
    def forward(self) -> Array:
        return np.cross(self.left, UP)

    @cached_property
    def members(self) -> list[int]:
        """The solid joints of the body, less all that the animator has marked as secondary."""
        marked = {j for j, kind in self.overrides.parts.items() if kind == "SECONDARY"}
        ignored = {joint for top in marked - {self.hips} for joint in self.skeleton.subtree(top)}
        return [j for j in self.skeleton.subtree(self.hips) if j == self.hips or (self.solid[j] and j not in ignored)]

    def marked(self, joints: Sequence[int]) -> str:
        """The part that the animator has given to any of these joints."""
        return next((self.overrides.parts[joint].lower() for joint in joints if joint in self.overrides.parts), "")

    def named(self, chain: Sequence[int], parts: Sequence[str]) -> tuple[int, ...]:
        """The chain's joints with these roles, if it has them all, in order."""
        roles = [role.part if (role := self.roles[joint]) else "" for joint in chain]
        found = [roles.index(part) if part in roles else -1 for part in parts]
        return tuple(chain[index] for index in found) if -1 not in found and found == sorted(found) else ()

    def length_of(self, chain: Sequence[int]) -> float:
        return float(distances_along(self.skeleton, chain)[-1])

    def merit(self, chain: Sequence[int], as_leg: bool = False) -> float:
        """A limb has few, long bones that move. Hair and cloth have many short ones."""
        merit = self.length_of(chain) / (1 + 0.1 * len(chain))
        is_named = self.named(chain, LEG[:3]) or (self.named(chain, ARM[1:]) and not as_leg)
        is_given = self.marked(chain) or set(chain) & set(self.overrides.feet)
        hint = 0.3 if sounds_secondary(self.skeleton.names[chain[-1]]) else 1
        return merit * hint * (3 if is_named else 1) * (10 if is_given else 1)

    @cached_property
    def chains(self) -> list[list[int]]:
        """Each side chain that could be a limb, from where it leaves the midline. The likeliest come first."""
        skeleton, members = self.skeleton, set(self.members)
        ends = [j for j in self.members if self.sides[j] and not members.intersection(skeleton.children[j])]
        paths = [[joint for joint in skeleton.lineage(end) if self.sides[joint]] for end in ends]
        chains: list[list[int]] = []
        taken: set[int] = set()
        for path in sorted(paths, key=self.merit, reverse=True):
            own = [joint for joint in path if joint not in taken]
            is_long = len(own) >= 2 and self.length_of(own) > _OWN_SHARE * self.length_of(path)
            if is_long or self.marked(own) or set(own) & set(self.overrides.feet):
                chains.append(path)
                taken.update(path)
        return chains


def leg_chains(seen: Evidence) -> list[list[int]]:
    """The chains that the body stands on."""
    if seen.overrides.feet:
        feet = [
            [c for c in seen.chains if foot in c][:1] or [_from_midline(seen, foot)] for foot in seen.overrides.feet
        ]
        return [list(chain) for chain in dict.fromkeys(tuple(chain) for (chain,) in feet if chain)]
    chains = [chain for chain in seen.chains if seen.marked(chain) in ("", "leg")]
    lows = [seen.lows[chain[len(chain) // 2 :]].min() for chain in chains]
    legs, merits = [], np.array([seen.merit(chain, as_leg=True) for chain in chains])
    for chain, low, merit in zip(chains, lows, merits, strict=True):
        reach = seen.length_of(chain)
        descends = seen.skeleton.heads[chain, 2].max() > low + _DESCENDS * reach
        floor = np.min(lows, where=merits >= 0.5 * merit, initial=low)
        if seen.marked(chain) or seen.named(chain, LEG[:3]) or (descends and low < floor + _NEAR_FLOOR * reach):
            legs.append(chain)
    if seen.bending is not None and any(seen.bending[chain].max() > 100 * _STILL for chain in legs):
        # Legs take turns, and a saddle cloth hangs there. One leg may be idle, so its twin counts too.
        moving = [seen.length_of(chain) for chain in legs if seen.bending[chain].max() > _STILL]
        legs = [c for c in legs if seen.marked(c) or np.abs(np.array(moving) / seen.length_of(c) - 1).min() < 0.35]
    best = max(map(seen.merit, legs), default=0)
    best_length = max(map(seen.length_of, legs), default=0)
    return [
        c for c in legs if seen.marked(c) or (seen.length_of(c) > 0.3 * best_length and not _is_cloth(seen, c, best))
    ]


def _is_cloth(seen: Evidence, chain: list[int], best: float) -> bool:
    return sounds_secondary(seen.skeleton.names[chain[-1]]) and seen.merit(chain) < 0.5 * best


def _from_midline(seen: Evidence, foot: int) -> list[int]:
    return seen.skeleton.between(seen.hips, foot)[1:][-3:] if seen.hips in seen.skeleton.lineage(foot) else []


def divide(seen: Evidence) -> tuple[Part, ...]:
    """The legs from back to front, the other limbs, and then the parts on the midline."""
    skeleton, line = seen.skeleton, _line_to_head(seen)
    chains = leg_chains(seen)
    if chains and not seen.overrides.feet:
        chains = _that_carry(seen, chains, line)
    legs: list[Part] = []
    for chain in chains:
        shared = {joint for other in chains if other is not chain for joint in other}
        if own := [joint for joint in chain if joint not in shared]:
            legs.append(_leg(seen, own, legs))
    legs.sort(key=lambda leg: skeleton.heads[[leg.joints[0], leg.joints[-1]]].sum(axis=0) @ seen.forward)
    limbs = legs + _arms(seen, legs, line)
    return (*limbs, *(_trunk(seen, limbs, line) if limbs else _serpent(seen)))


def _line_to_head(seen: Evidence) -> list[int]:
    midline = [joint for joint in seen.members if not seen.sides[joint]]
    heads = [j for j in midline if seen.marked([j]) == "head"][-1:] or [
        j for j in midline if seen.roles[j] == Role("head", 0)
    ]
    reach = (seen.skeleton.heads - seen.skeleton.heads[seen.hips]) @ (seen.forward + UP)
    return seen.skeleton.between(seen.hips, heads[0] if heads else max(midline, key=lambda joint: reach[joint]))


def _that_carry(seen: Evidence, chains: list[list[int]], line: list[int]) -> list[list[int]]:
    """Without hair that reaches the floor, and without a coat round the legs of a body that stands upright."""
    heads = seen.skeleton.heads
    lowest = min(heads[chain[0], 2] - seen.lows[chain].min() for chain in chains)
    from_head = [c for c in chains if len(line) > 2 and line[-1] in seen.skeleton.lineage(c[0]) and not seen.marked(c)]
    chains = [chain for chain in chains if chain not in from_head] or chains
    trunk = heads[line[-1]] - heads[line[0]]
    if unit(trunk)[2] < _UPRIGHT or length(trunk) < 0.3 * lowest:
        return chains

    def merit(chain: list[int]) -> float:
        return seen.merit(chain) / max(heads[chain[0], 2] - seen.lows[chain].min(), lowest, 1e-9) ** 2

    is_corrected = any(seen.marked(chain) for chain in chains)
    best = [max((c for c in chains if seen.sides[c[0]] == side), key=merit, default=[]) for side in (1, -1)]
    return [
        chain for chain in chains if chain in best or seen.marked(chain) or seen.named(chain, LEG[:3]) and is_corrected
    ]


def _leg(seen: Evidence, chain: list[int], others: list[Part]) -> Part:
    skeleton, side = seen.skeleton, int(seen.sides[chain[-1]])
    if named := seen.named(chain, LEG[:3]):
        return Part("leg", side, tuple(chain[chain.index(named[0]) :]), named)
    joints = without_girdle(skeleton, chain, seen.from_midline)
    # The joints chosen on the leg across from this one, so that uneven motion cannot make the two differ.
    for other in (leg for leg in others if len(leg.joints) == len(joints)):
        gaps = skeleton.heads[joints] - skeleton.heads[list(other.joints)]
        if np.abs(gaps - np.outer(gaps @ seen.left, seen.left)).max() < _MIRRORED * skeleton.size:
            return Part("leg", side, tuple(joints), tuple(joints[other.joints.index(joint)] for joint in other.main))
    return Part("leg", side, tuple(joints), leg_joints(skeleton, joints, seen.bending))


def _arms(seen: Evidence, legs: list[Part], line: list[int]) -> list[Part]:
    """The limbs that it does not stand on: at most an arm and a wing on each side, but for those marked."""
    skeleton = seen.skeleton
    leg_length = max((seen.length_of(leg.joints) for leg in legs), default=0.4 * skeleton.size)
    in_legs = {joint for leg in legs for joint in skeleton.lineage(leg.joints[0])[:-1] + list(leg.joints)}
    trunk = skeleton.heads[line[-1]] - skeleton.heads[line[0]]
    # A last joint beyond the shoulders is a head, whatever it is called.
    holders = [
        skeleton.common_ancestor([chain[0], line[-1]]) for chain in seen.chains if _is_long(seen, chain, leg_length)
    ]
    has_shoulders = bool(set(holders) & set(line[1:-1])) or sum(holder != line[-1] for holder in holders) > 3
    has_head = len(line) > 2 and (seen.roles[line[-1]] == Role("head", 0) or has_shoulders)
    # On a beast the last joint may be a snout, and the one before it the skull.
    has_snout = len(legs) > 2 and len(line) > 3 and seen.roles[line[-1]] != Role("head", 0)
    skull = line[-2] if has_snout and not in_legs & set(line[-3:]) else line[-1]
    found: list[Part] = []
    for chain in (chain for chain in seen.chains if chain[0] not in in_legs):
        side, marked, reach = int(seen.sides[chain[0]]), seen.marked(chain), seen.length_of(chain)
        named = seen.named(chain, ARM[1:])
        # How far along the trunk it starts. A coat starts at the hips, and hair at the head.
        start = (
            (skeleton.heads[chain[min(1, len(chain) - 1)]] - skeleton.heads[line[0]])
            @ trunk
            / max(trunk @ trunk, 1e-12)
        )
        on_head = has_head and skull in skeleton.lineage(chain[0])
        is_wing = reach > _WING * max(leg_length, float(length(trunk))) or any(
            seen.roles[joint] == Role("wing", side) for joint in chain
        )
        is_horn = unit(skeleton.tails[chain[-1]] - skeleton.heads[chain[0]])[2] > _HORN and not is_wing
        is_coat = unit(trunk)[2] > _UPRIGHT and not 0.3 < start < 1
        is_dress = on_head or is_horn or is_coat or sounds_secondary(skeleton.names[chain[-1]])
        if not (named or marked in ("arm", "wing")) and (marked or is_dress or not _is_long(seen, chain, leg_length)):
            continue
        if marked == "wing" or (is_wing and not named and not marked):
            joints = tuple(without_girdle(skeleton, chain, seen.from_midline) if _has_collar(seen, chain) else chain)
            joints = joints[len(joints) > 3 and "shoulder" in skeleton.names[joints[0]].lower() :]
            part = Part("wing", side, joints, joints[:3])
        elif named:
            part = Part("arm", side, tuple(chain[: chain.index(named[-1]) + 1]), named)
        else:
            joints = up_to_hand(skeleton, chain, seen.twists)
            free = without_girdle(skeleton, joints, seen.from_midline)
            is_whole = len(free) == 3 and skeleton.length_of(free[:2]) < 2 * skeleton.length_of(free[1:])
            main = arm_joints(skeleton, free if is_whole else joints, seen.from_midline, seen.bending)
            part = Part("arm", side, joints[: joints.index(main[-1]) + 1], main)
        rivals = [o for o in found if (o.kind, o.side) == (part.kind, side) or set(o.joints) & set(chain)]
        if marked or not rivals:
            found.append(part)
    return sorted(found, key=lambda part: part.kind)


def _is_long(seen: Evidence, chain: list[int], leg_length: float) -> bool:
    return seen.length_of(chain) >= _SHORTEST_LIMB * leg_length


def _has_collar(seen: Evidence, chain: list[int]) -> bool:
    return seen.skeleton.length_of(chain[:2]) < 0.12 * seen.length_of(chain)


def _trunk(seen: Evidence, limbs: list[Part], line: list[int]) -> list[Part]:
    skeleton, heads = seen.skeleton, seen.skeleton.heads
    holders = {joint for limb in limbs for joint in skeleton.lineage(limb.joints[0])}
    chest = max(index for index, joint in enumerate(line) if joint in holders or joint == seen.hips)
    if seen.roles[line[-1]] != Role("head", 0) and seen.marked(line[-1:]) != "head":
        forks = [index for index in range(chest + 1, len(line)) if len(skeleton.children[line[index]]) > 1]
        line = line[: forks[0] + 1] if forks else line
        if seen.bending is not None and len(line) > chest + 2 and seen.bending[line[-1]] < _STILL:
            line = line[:-1]  # a snout
    shoulders = max((heads[limb.main[0]] for limb in limbs), key=lambda point: point @ (seen.forward + UP))
    shoulders = shoulders - seen.left * ((shoulders - heads[seen.hips]) @ seen.left)  # or either side might decide
    if chest == 0 and len(line) > 2:  # some rigs hang every limb from one bone
        is_neck = np.array([seen.roles[joint] == Role("neck", 0) for joint in line[:-1]])
        chest = int(np.where(is_neck, np.inf, length(heads[line[:-1]] - shoulders)).argmin())
    elif chest > 1 and (seen.roles[line[chest]] == Role("neck", 0) or _is_neck(skeleton, line, chest, shoulders)):
        chest -= 1
    if seen.marked(line[-1:]) == "head":
        chest = max(0, min(chest, len(line) - 2))
    parts = [Part("spine", 0, tuple(line[: chest + 1]), (line[chest],))]
    if line[chest + 1 :]:
        parts.append(Part("head", 0, tuple(line[chest + 1 :]), (line[-1],)))
    rear = [
        joint
        for joint in seen.members
        if not seen.sides[joint] and joint not in line and joint not in holders
        if skeleton.common_ancestor([joint, line[-1]]) in line[: max(1, chest // 2)]
        if not sounds_secondary(skeleton.names[joint])
    ]
    marked = [joint for joint in seen.members if seen.marked(skeleton.lineage(joint)) == "tail"]
    behind = (heads[seen.hips] - skeleton.tails) @ seen.forward
    if marked or rear:
        named = [j for j in rear if any(seen.roles[above] == Role("tail", 0) for above in skeleton.lineage(j))]
        end = max(
            marked or named or rear,
            key=lambda joint: (len(skeleton.lineage(joint)) * bool(marked or named), behind[joint]),
        )
        tail = [joint for joint in skeleton.between(seen.hips, end) if joint not in line and joint not in holders]
        if tail and (marked or (len(tail) >= 2 and behind[end] > 0)):
            parts.append(Part("tail", 0, tuple(tail), _spaced(tail)))
    return parts


def _is_neck(skeleton: Skeleton, line: list[int], index: int, shoulders: Array) -> bool:
    """Whether the joint that carries the collar bones lies beyond the shoulders, with only the head after it."""
    along = unit(skeleton.heads[line[index]] - skeleton.heads[line[0]])
    return bool(index == len(line) - 2 and (skeleton.heads[line[index]] - shoulders) @ along > 0)


def _serpent(seen: Evidence) -> list[Part]:
    """A body with no limbs. Its hierarchy may start at the head, at the tail or in between."""
    skeleton, members = seen.skeleton, seen.members

    def path(start: int, end: int) -> list[int]:
        fork = skeleton.common_ancestor([start, end])
        return skeleton.between(fork, start)[:0:-1] + skeleton.between(fork, end)

    ahead = skeleton.heads @ (seen.forward + UP)
    named = [j for j in members if seen.marked([j]) == "head"] or [
        j for j in members if seen.roles[j] == Role("head", 0)
    ]
    head = named[0] if named else max(members, key=lambda joint: ahead[joint])
    line = max((path(head, end) for end in members), key=skeleton.length_of)
    if not named:
        jaws = [index for index, joint in enumerate(line[: len(line) // 3 + 1]) if len(skeleton.children[joint]) > 1]
        line = line[jaws[-1] if jaws else 0 :]
    split = 1 + round(_SERPENT_FRONT * len(line))
    chains = {"head": line[:1], "spine": line[1:split][::-1], "tail": line[split:]}
    return [Part(kind, 0, tuple(joints), _spaced(joints)) for kind, joints in chains.items() if joints]


def _spaced(joints: Sequence[int]) -> tuple[int, ...]:
    """Three joints that share out a chain's length."""
    return tuple(dict.fromkeys(joints[len(joints) * third // 3] for third in range(3)))
