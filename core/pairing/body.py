"""A skeleton divided into the parts that an animator would name."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..anatomy.anatomy import UP, Anatomy, analyse, onward, without_girdle
from ..maths.arrays import Array
from ..maths.rotation import length, unit, unrotate
from ..motion import gait
from ..rig.roles import ARM, LEG, Role, roles_of
from ..rig.skeleton import Motion, Skeleton
from .limb_joints import arm_joints, distances_along, leg_joints, up_to_hand

_SHORTEST_LIMB = 0.3  # in leg lengths; ears, horns and fangs are shorter
_INBOARD = 0.3  # a leg's first bone that starts this much nearer the midline than it ends is a pelvis
_GIRDLE = re.compile("pelvis|scapula|collar|clavicle", re.IGNORECASE)
_UPRIGHT = 0.6  # the sine of a slope at which horns and antennae stand, and no arm rests
_MIRRORED = 0.02  # in body sizes
_WING = 1.6  # in leg lengths; no arm is this long
_STILL = 1e-3  # radians
_MINOR_MOTION = 0.15  # against the legs' main swing; with less they could be made to fit anything
_END_MARKER = re.compile(r"(_end|_End|Nub|_leaf)(_[lrLR])?$")
_SERPENT_FRONT = 0.35  # the share of a limbless body that does a spine's work; the rest is tail


@dataclass(frozen=True)
class Part:
    kind: str  # leg, arm, wing, spine, head, tail
    side: int
    joints: tuple[int, ...]  # from base to tip
    main: tuple[int, ...]  # those worth pairing on any creature: hip, knee and ankle, or the like


@dataclass(frozen=True, eq=False)
class Body:
    skeleton: Skeleton
    anatomy: Anatomy
    roles: list[Role | None]
    parts: tuple[Part, ...]  # legs run from back to front
    motions: tuple[Motion, ...]
    turning: Array | None  # (joints,): how far each turns against its parent, in radians; None without motion

    def all(self, kind: str, side: int = 0) -> list[Part]:
        return [part for part in self.parts if (part.kind, part.side) == (kind, side)]

    def part_with(self, joint: int) -> Part | None:
        return next((part for part in self.parts if joint in part.joints), None)

    @cached_property
    def posing(self) -> Array:
        """(joints,): the furthest that each is turned from its rest pose, in radians. It needs motion."""
        return np.linalg.norm(_local(self.skeleton, self.motions) - np.eye(3), axis=(2, 3)).max(axis=0) / np.sqrt(2)

    @property
    def travels(self) -> bool:
        unit = gait.leg_length(self.skeleton, self.anatomy)
        return any(gait.travels(motion.positions[:, self.anatomy.body], unit) for motion in self.motions)

    def swing(self, part: Part) -> float:
        """How far the part's tip strays about its base, in its own lengths."""
        return max((float(length(self._strays(part, motion).std(axis=0))) for motion in self.motions), default=0.0)

    def swing_out_of_step(self, part: Part) -> float:
        """What is left of `swing` after all that keeps time with the legs."""
        found = [0.0]
        for motion in self.motions:
            legs = [self._strays(leg, motion) for leg in self.parts if leg.kind == "leg"]
            own, steps = self._strays(part, motion), np.hstack([np.zeros((len(motion), 1)), *legs])
            in_step = steps @ np.linalg.lstsq(steps, own, rcond=_MINOR_MOTION)[0]
            found.append(float(length((own - in_step).std(axis=0))))
        return max(found)

    def _strays(self, part: Part, motion: Motion) -> Array:
        """(frames, 3): the tip about its usual place, as the bone that holds the part sees it."""
        skeleton, base, tip = self.skeleton, part.main[0], part.joints[-1]
        holder = skeleton.parents[base] if skeleton.parents[base] >= 0 else base
        reach = max(distances_along(skeleton, part.joints[part.joints.index(base) :])[-1], 1e-12)
        end = motion.positions[:, tip] + motion.rotations[:, tip] @ (skeleton.tails[tip] - skeleton.heads[tip])
        spans = unrotate(motion.rotations[:, holder], end - motion.positions[:, base]) / reach
        return spans - spans.mean(axis=0)


def divide(skeleton: Skeleton, motions: Sequence[Motion] = (), facing: str = "AUTO") -> Body:
    anatomy = analyse(skeleton, motions, facing)
    roles = roles_of(skeleton.names)
    turning, bending = _movement(skeleton, motions) if motions else (None, None)
    limbs = _legs(skeleton, anatomy, roles, turning, bending)
    limbs += _arms(skeleton, anatomy, roles, limbs)
    axis = _trunk(skeleton, anatomy, roles, limbs, turning) if limbs else _serpent(skeleton, anatomy, roles)
    return Body(skeleton, anatomy, roles, (*limbs, *axis), tuple(motions), turning)


def _local(skeleton: Skeleton, motions: Sequence[Motion]) -> Array:
    """(frames, joints, 3, 3): each joint's turn against its parent."""
    rotations = np.concatenate([motion.rotations for motion in motions])
    local = rotations[:, np.maximum(skeleton.parents, 0)].swapaxes(-1, -2) @ rotations
    local[:, skeleton.parents < 0] = rotations[:, skeleton.parents < 0]
    return local


def _movement(skeleton: Skeleton, motions: Sequence[Motion]) -> tuple[Array, Array]:
    """How far each joint turns against its parent, and how far it does so other than about its own length."""
    local = _local(skeleton, motions).astype(np.float64)
    aims = np.einsum("fjab,jb->fja", local, unit(skeleton.tails - skeleton.heads))
    return np.linalg.norm(local.std(axis=0), axis=(1, 2)) / np.sqrt(2), length(aims.std(axis=0))


def _unmarked(skeleton: Skeleton, joints: Sequence[int]) -> list[int]:
    """The chain without the bones that exporters add to mark its end."""
    kept = list(joints)
    while len(kept) > 2 and _END_MARKER.search(skeleton.names[kept[-1]]):
        kept.pop()
    return kept


def _named(skeleton: Skeleton, roles: list[Role | None], parts: Sequence[str], side: int) -> tuple[int, ...]:
    """The joints with these roles, if they all exist and hang one from the other."""
    if Role(parts[-1], side) not in roles:
        return ()
    line = skeleton.lineage(roles.index(Role(parts[-1], side)))
    found = [next((joint for joint in line if roles[joint] == Role(part, side)), -1) for part in parts]
    return tuple(found) if -1 not in found and found == sorted(found) else ()


def _between(skeleton: Skeleton, base: int, tip: int) -> list[int]:
    line = skeleton.lineage(tip)
    return line[line.index(base) :]


def _legs(
    skeleton: Skeleton, anatomy: Anatomy, roles: list[Role | None], turning: Array | None, bending: Array | None
) -> list[Part]:
    legs = []
    for side in (1, -1):
        if named := _named(skeleton, roles, LEG[:3], side):
            joints = _between(skeleton, named[0], named[-1])[:-1] + onward(anatomy.main_child, named[-1])
            legs.append(Part("leg", side, tuple(_unmarked(skeleton, joints)), named))
    for leg in anatomy.legs:
        side = int(anatomy.sides[leg.joints[0]])
        if side and not any(set(leg.joints) & set(other.joints) for other in legs):
            joints = _without_girdles(skeleton, anatomy, _unmarked(skeleton, leg.joints), turning)
            main = _as_mirrored(skeleton, anatomy, joints, legs) or leg_joints(skeleton, joints, bending)
            legs.append(Part("leg", side, tuple(joints), main))
    return sorted(legs, key=lambda leg: skeleton.heads[[leg.joints[0], leg.joints[-1]]].sum(axis=0) @ anatomy.forward)


def _as_mirrored(skeleton: Skeleton, anatomy: Anatomy, joints: list[int], legs: list[Part]) -> tuple[int, ...]:
    """The joints chosen on the leg across from this one, so that uneven motion cannot make the two differ."""
    for other in (leg for leg in legs if len(leg.joints) == len(joints)):
        gaps = skeleton.heads[joints] - skeleton.heads[list(other.joints)]
        if np.abs(gaps - np.outer(gaps @ anatomy.left, anatomy.left)).max() < _MIRRORED * skeleton.size:
            return tuple(joints[other.joints.index(joint)] for joint in other.main)
    return ()


def _without_girdles(skeleton: Skeleton, anatomy: Anatomy, joints: list[int], turning: Array | None) -> list[int]:
    """The leg less any first bones that lie along it, but that an animator would not call its thigh."""
    if len(joints) <= 3:
        return joints
    if turning is None or turning[joints].max() < _STILL:
        across = np.abs((skeleton.heads[joints[:2]] - skeleton.heads[anatomy.body]) @ anatomy.left)
        is_girdle = across[0] < _INBOARD * across[1] or _GIRDLE.search(skeleton.names[joints[0]])
    else:
        # A horse's pelvis swings, but its thigh is fixed to it.
        if len(joints) > 5 and turning[joints[1]] < _STILL <= turning[joints[0]]:
            return joints[1:]
        is_girdle = turning[joints[0]] < _STILL
    return _without_girdles(skeleton, anatomy, joints[1:], turning) if is_girdle else joints


def _arms(skeleton: Skeleton, anatomy: Anatomy, roles: list[Role | None], legs: list[Part]) -> list[Part]:
    """The limbs that it does not stand on."""
    leg_length = max((distances_along(skeleton, leg.joints)[-1] for leg in legs), default=0.4 * skeleton.size)
    from_midline = np.abs((skeleton.heads - skeleton.heads[anatomy.body]) @ anatomy.left)
    in_legs = {joint for leg in legs for joint in skeleton.lineage(leg.joints[0])}
    found = []
    for root in skeleton.subtree(anatomy.body)[1:]:
        side, line = int(anatomy.sides[root]), skeleton.lineage(root)
        on_head = any(roles[joint] == Role("head", 0) for joint in line)
        if not side or anatomy.sides[line[-2]] or root in in_legs or on_head:
            continue
        named = _named(skeleton, roles, ARM[1:], side)
        if named and root in skeleton.lineage(named[0]):
            found.append((np.inf, Part("arm", side, tuple(_between(skeleton, root, named[-1])), named)))
            continue
        chain = _unmarked(skeleton, onward(anatomy.main_child, root))
        reach = distances_along(skeleton, chain)[-1]
        if len(chain) < 2 or reach < _SHORTEST_LIMB * leg_length:
            continue
        if reach > _WING * leg_length or any(roles[joint] == Role("wing", side) for joint in chain):
            joints = tuple(without_girdle(skeleton, chain, True))
            found.append((reach, Part("wing", side, joints, joints[:3])))
        elif unit(skeleton.tails[chain[-1]] - skeleton.heads[root])[2] < _UPRIGHT:
            joints = up_to_hand(skeleton, chain)
            found.append((reach, Part("arm", side, joints, arm_joints(skeleton, joints, from_midline))))
    # Coat tails and locks of hair are shorter than the arms of the same rig.
    longest: dict[tuple[str, int], Part] = {}
    for _, part in sorted(found, key=lambda item: -item[0]):
        longest.setdefault((part.kind, part.side), part)
    return list(longest.values())


def _trunk(
    skeleton: Skeleton, anatomy: Anatomy, roles: list[Role | None], limbs: list[Part], turning: Array | None
) -> list[Part]:
    hips = anatomy.body
    midline = [joint for joint in skeleton.subtree(hips) if not anatomy.sides[joint]] or [hips]
    reach = skeleton.tails - skeleton.heads[hips]
    named = next((joint for joint in midline if roles[joint] == Role("head", 0)), None)
    foremost = max(midline, key=lambda joint: reach[joint] @ (anatomy.forward + UP))
    line = _between(skeleton, hips, foremost if named is None else named)
    holders = {joint for limb in limbs for joint in skeleton.lineage(limb.joints[0])}
    chest = max(place for place, joint in enumerate(line) if joint in holders or joint == hips)
    if named is None:
        forks = [place for place in range(chest + 1, len(line)) if len(skeleton.children[line[place]]) > 1]
        line = line[: forks[0] + 1] if forks else line
        if turning is not None and len(line) > chest + 2 and turning[line[-1]] < _STILL:
            line.pop()  # a snout or an end marker
    if chest == 0 and len(line) > 2:  # some rigs hang every limb from one bone
        shoulders = max((skeleton.heads[limb.joints[0]] for limb in limbs), key=lambda at: at @ (anatomy.forward + UP))
        chest = int(length(skeleton.heads[line[:-1]] - shoulders).argmin())
    parts = [Part("spine", 0, tuple(line[: chest + 1]), (line[chest],))]
    if line[chest + 1 :]:
        parts.append(Part("head", 0, tuple(line[chest + 1 :]), (line[-1],)))
    end = min(midline, key=lambda joint: reach[joint] @ anatomy.forward)
    tail = [joint for joint in _between(skeleton, hips, end) if joint not in line and joint not in holders]
    if len(tail) >= 2 and reach[end] @ anatomy.forward < 0 and not set(line[chest + 1 :]) & set(skeleton.lineage(end)):
        parts.append(Part("tail", 0, tuple(tail), _spaced(tail)))
    return parts


def _serpent(skeleton: Skeleton, anatomy: Anatomy, roles: list[Role | None]) -> list[Part]:
    """A body with no limbs. Its hierarchy may start at the head, at the tail or in between."""
    members = skeleton.subtree(anatomy.body)

    def path(start: int, end: int) -> list[int]:
        up, down = skeleton.lineage(start), skeleton.lineage(end)
        shared = sum(a == b for a, b in zip(up, down, strict=False))
        return up[: shared - 1 : -1] + down[shared - 1 :]

    ahead = skeleton.heads @ (anatomy.forward + UP)
    head = next((j for j in members if roles[j] == Role("head", 0)), max(members, key=lambda joint: ahead[joint]))
    line = max((path(head, end) for end in members), key=len)
    if roles[head] != Role("head", 0):
        jaws = [place for place, joint in enumerate(line[: len(line) // 4]) if len(skeleton.children[joint]) > 1]
        line = line[jaws[-1] if jaws else 0 :]
    split = 1 + round(_SERPENT_FRONT * len(line))
    spine, tail = line[1:split][::-1], line[split:]
    chains = {"head": line[:1], "spine": spine, "tail": tail}
    return [Part(kind, 0, tuple(joints), _spaced(joints)) for kind, joints in chains.items() if joints]


def _spaced(joints: Sequence[int]) -> tuple[int, ...]:
    """Three joints that share out a chain's length."""
    return tuple(dict.fromkeys(joints[len(joints) * third // 3] for third in range(3)))
