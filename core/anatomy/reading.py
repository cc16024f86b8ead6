"""Reading a body from all the evidence: its joints in motion, its skin, its symmetry and its names."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..maths import rotation as rot
from ..maths.arrays import Array
from ..rig.hierarchy import find_hips, offsets
from ..rig.roles import LEG, roles_of
from ..rig.skeleton import Motion, Skeleton
from ..rig.skin import Skin
from . import facing, stance
from .anatomy import LEVEL, NO_OVERRIDES, UP, Anatomy, Overrides, Part, primary_joints
from .parts import Evidence, divide, leg_chains
from .probes import bone_probes, limb_of, outermost
from .secondary import find_dress, find_twists, solid_joints, without_twists
from .stance import Posed

_LAST_BONE = 0.5  # of the bone before it: the length of a last bone that has no skin
_ON_ORIGIN = 0.2  # in leg lengths: a bare rig whose feet are this near its origin stands on it
# In leg lengths, for a bare rig: how far its lowest joint is above its sole, and how long its foot is.
_TOE_HEIGHT, _ANKLE_HEIGHT, _FOOT_LENGTH = 0.02, 0.1, 0.15


def read_anatomy(
    rest: Skeleton,
    motions: Sequence[Motion] = (),
    skin: Skin | None = None,
    origin: Array | None = None,
    overrides: Overrides = NO_OVERRIDES,
) -> Anatomy:
    """`origin` is where the rig's object stands. Bone tails and rolls are not believed, since importers invent them."""
    hips = find_hips(rest)
    up = facing.find_up(rest, hips, motions, origin) if overrides.up == "AUTO" else facing.AXES[overrides.up]
    upright = facing.turn_upright(up)
    skin = skin if skin is not None and (skin.owners >= 0).any() else None
    given = [overrides.stance] if overrides.stance else []
    if upright[2, 2] < 0.5:
        rest = rest.turned(upright)
        skin = skin and replace(skin, points=skin.points @ upright.T)
        motions, given = ([motion.turned(upright) for motion in group] for group in (motions, given))
    frames = stance.some_frames(motions) if motions else None
    level = 0.0 if origin is None else float(origin @ up)

    def read(pose: Posed) -> tuple[Evidence, tuple[Part, ...]]:
        seen = _evidence(pose, hips, skin, frames, motions, upright, overrides)
        return seen, divide(seen)

    pose, stands = Posed.at_rest(rest), not given and not stance.is_folded(rest, hips)
    if stands or not (frames or given):
        seen, parts = read(pose)
        stands = stands and not (frames and _is_no_stance(seen, parts, frames))
    if not stands and (
        source := stance.some_frames(given) if given else frames and stance.tallest_frames(frames, rest, hips)
    ):
        pose = stance.mean_pose(rest, hips, source)
        seen, parts = read(pose)
    left = _across_hips(pose, parts, seen.left) if not stands and overrides.facing == "AUTO" else seen.left
    person = stance.personhood(pose.heads, parts, rest)
    if not (stands or given) and (person > 0.5 or _is_named_person(seen, parts)):
        stance.stand_up(pose, hips, parts, left, frames)
        person = 1.0
    if person and not given:
        stance.close_legs(pose, parts, left, person)
        if frames and not (stands and skin):
            stance.level_feet(pose, parts, left, frames, keeps_pitch=stands)
    return _described(pose, replace(seen, left=left), parts, skin, upright, level, stands)


def _flesh(pose: Posed, skin: Skin | None) -> list[Array] | None:
    """Each joint's vertices in the pose."""
    if skin is None:
        return None
    groups = zip(skin.by_owner(len(pose.rest)), pose.rest.heads, pose.rotations, pose.heads, strict=True)
    return [((points - rest) @ rotation.T + head).astype(np.float32) for points, rest, rotation, head in groups]


def _with_tails(pose: Posed, main_child: Array, flesh: list[Array] | None, ignored: Array) -> Skeleton:
    """Each bone ends at the joint that continues it. A last bone goes by its skin, or carries on as the one before."""
    rest, heads = pose.rest, pose.heads
    tails = heads + _LAST_BONE * (heads - heads[rest.parents]) * (rest.parents >= 0)[:, None]
    for joint in np.flatnonzero(main_child < 0).tolist():
        if flesh and len(flesh[joint]):
            tails[joint] = flesh[joint].min(axis=0) + flesh[joint].max(axis=0) - heads[joint]
        elif children := [child for child in rest.children[joint] if not ignored[child]]:
            tails[joint] = heads[max(children, key=lambda child: rot.length(heads[child] - heads[joint]))]
    return Skeleton(rest.names, rest.parents, heads, np.where((main_child >= 0)[:, None], heads[main_child], tails))


def _main_children(skeleton: Skeleton, sides: Array, solid: Array, parts: Sequence[Part] = ()) -> Array:
    """The next joint of each joint's part or, failing that, the child on its own side that leads farthest."""
    spans, reach = offsets(skeleton), np.zeros(len(skeleton))
    main = np.full(len(skeleton), -1)
    for joint in reversed(range(len(skeleton))):
        if children := [c for c in skeleton.children[joint] if sides[c] == sides[joint] and solid[c]]:
            main[joint] = children[int(np.argmax(reach[children] + spans[children]))]
            reach[joint] = reach[main[joint]] + spans[main[joint]]
    trunk = [joint for part in parts if part.kind in ("spine", "head") for joint in part.joints]
    for chain in (*(part.joints for part in parts), trunk):
        for joint, child in zip(chain, chain[1:], strict=False):
            if skeleton.parents[child] == joint:
                main[joint] = child
    return main


def _evidence(
    pose: Posed,
    hips: int,
    skin: Skin | None,
    frames: Motion | None,
    motions: Sequence[Motion],
    upright: Array,
    overrides: Overrides,
) -> Evidence:
    rest, flesh = pose.rest, _flesh(pose, skin)
    joints, roles = replace(rest, heads=pose.heads), roles_of(rest.names)
    solid = solid_joints(rest, flesh, roles, frames)
    left = facing.named_left(joints)
    if overrides.facing != "AUTO" and (ahead := upright @ facing.AXES[overrides.facing])[2] == 0:
        # It is given for the rest pose, and a stance may face another way.
        turned = pose.rotations[hips] @ rot.cross(UP, ahead)
        left = left if stance.is_folded(rest, hips) or abs(turned[2]) > 0.7 else facing.squared_up(turned)
    guessed = left is None
    left = facing.mirror_axis(joints, hips) if left is None else left
    sides = facing.find_sides(joints, hips, left)
    twists = find_twists(joints, sides, solid)
    solid, flesh = solid & ~twists, without_twists(rest, flesh, twists)
    skeleton = _with_tails(pose, _main_children(joints, sides, solid), flesh, twists)
    if not flesh:
        _trust_short_legs(pose, skeleton, sides)
    lows = np.minimum(skeleton.heads, skeleton.tails)[:, 2]
    if flesh:
        lows = np.array(
            [points[:, 2].min() if len(points) else head[2] for points, head in zip(flesh, pose.heads, strict=True)]
        )
    bending = None
    if frames is not None:
        local = rot.compose(rot.inverse(frames.rotations[:, np.maximum(rest.parents, 0)]), frames.rotations)
        bones = rot.unrotate(pose.rotations, rot.unit(skeleton.tails - skeleton.heads))
        bending = rot.length(rot.rotate(local, bones).std(axis=0))
    seen = Evidence(skeleton, hips, left, sides, roles, solid, twists, lows, bending, overrides)
    if guessed:
        posed = [Motion(m.positions, m.rotations[:, : hips + 1] @ pose.rotations[hips].T, m.fps) for m in motions]
        toed = skeleton if flesh else _with_own_toes(pose, skeleton)
        if facing.faces_backward(toed, hips, leg_chains(seen), seen.forward, posed):
            return replace(seen, left=-left, sides=facing.find_sides(joints, hips, -left))
    return seen


def _own_tails(pose: Posed) -> Array:
    return pose.heads + rot.rotate(pose.rotations, pose.rest.tails - pose.rest.heads)


def _with_own_toes(pose: Posed, skeleton: Skeleton) -> Skeleton:
    """For a bare rig with no names, whose legs end at the ankle. Nothing else shows which way its feet point."""
    steep = np.abs(rot.unit(skeleton.tails - skeleton.heads)[:, 2:]) > 0.9
    return replace(skeleton, tails=np.where(steep, _own_tails(pose), skeleton.tails))


def _trust_short_legs(pose: Posed, skeleton: Skeleton, sides: Array) -> None:
    """A bare limb of only two bones has no joint at its end, so its last tail is all there is to go by."""
    for joint, own in enumerate(_own_tails(pose)):
        if sides[joint] and not skeleton.children[joint]:
            line = [above for above in skeleton.lineage(joint) if sides[above]]
            if (
                len(line) == 2
                and 0.5 < rot.length(own - skeleton.heads[joint]) / max(skeleton.length_of(line), 1e-12) < 2
            ):
                skeleton.tails[joint] = own


def _is_no_stance(seen: Evidence, parts: Sequence[Part], frames: Motion) -> bool:
    """Whether the rest pose is a frame of an action, or lies down where the clips stand."""
    legs = [part for part in parts if part.kind == "leg"]
    spans = [seen.skeleton.heads[leg.joints[0]] - seen.skeleton.heads[leg.joints[-1]] for leg in legs]
    shown = [rot.unit(frames.positions[:, leg.joints[0]] - frames.positions[:, leg.joints[-1]])[:, 2] for leg in legs]
    lies = bool(legs) and np.mean(shown) > np.mean(rot.unit(np.array(spans))[:, 2]) + 0.4
    return lies or stance.is_lopsided(seen.skeleton, parts, seen.left)


def _is_named_person(seen: Evidence, parts: Sequence[Part]) -> bool:
    """For a known skeleton that never stands. A person's arms are shorter than their legs, and they have no tail."""
    legs, arms = ([part for part in parts if part.kind == kind] for kind in ("leg", "arm"))
    has_tail = any(role and role.part == "tail" for role in seen.roles)
    return (
        len(legs) == 2 and len(arms) in (0, 2) and not has_tail and all(seen.named(leg.joints, LEG[:3]) for leg in legs)
    )


def _across_hips(pose: Posed, parts: Sequence[Part], left: Array) -> Array:
    across = sum((part.side * pose.heads[part.main[0]] for part in parts if part.side), np.zeros(3)) * LEVEL
    if len(legs := [part.main[0] for part in parts if part.kind == "leg"]) > 3:
        # Hips and shoulders swing with each step, and the line between them does not.
        across = across + rot.cross(UP, pose.heads[legs[-2:]].sum(axis=0) - pose.heads[legs[:2]].sum(axis=0))
    is_even = sum(part.side for part in parts) == 0 and rot.unit(across) @ left > 0.7
    return rot.unit(across).astype(np.float32) if is_even else left


def _described(
    pose: Posed, seen: Evidence, parts: tuple[Part, ...], skin: Skin | None, upright: Array, level: float, stands: bool
) -> Anatomy:
    flesh = without_twists(pose.rest, _flesh(pose, skin), seen.twists)
    legs = [part for part in parts if part.kind == "leg"]
    joints = replace(pose.rest, heads=pose.heads)
    marked = [joint for joint, kind in seen.overrides.parts.items() if kind == "SECONDARY"]
    dress = find_dress(joints, primary_joints(joints, seen.hips, parts), seen.solid, marked)
    main_child = _main_children(joints, seen.sides, seen.solid, parts)
    main_child[dress[main_child] & ~dress] = -1
    skeleton = _with_tails(pose, main_child, flesh, dress)
    if not flesh:
        _trust_short_legs(pose, skeleton, seen.sides)
    feet = [joint for leg in legs for joint in skeleton.subtree(leg.main[-1]) if not dress[joint]] or seen.members
    leg_length = float(np.mean([skeleton.length_of(leg.joints) for leg in legs] or [0.35 * skeleton.size]))
    if flesh and len(soles := np.concatenate([flesh[joint] for joint in feet])):
        floor, knows_floor = float(soles[:, 2].min()), stands
    else:
        floor, knows_floor = _bare_floor(pose, skeleton, seen, legs, leg_length, level, stands)
    probes = bone_probes(skeleton, parts, floor, leg_length)
    if flesh:
        probes = [outermost(points - head) for points, head in zip(flesh, skeleton.heads, strict=True)]
    limbs = tuple(limb_of(skeleton, part, floor, seen.forward, flesh) for part in parts if part.side or part in legs)
    for limb in limbs:
        if not any(len(probes[joint]) for joint in skeleton.subtree(limb.end)):
            probes[limb.tip.joint] = limb.tip.offset[None]
    return Anatomy(
        pose.rest,
        skeleton,
        pose.rotations,
        upright,
        stands,
        seen.hips,
        seen.left,
        seen.sides,
        main_child,
        seen.roles,
        parts,
        limbs,
        floor,
        knows_floor,
        probes,
        skin,
        dress,
        seen.overrides.stance is not None,
    )


def _bare_floor(
    pose: Posed, skeleton: Skeleton, seen: Evidence, legs: list[Part], leg_length: float, level: float, stands: bool
) -> tuple[float, bool]:
    """The floor under a rig with no mesh, and whether its scene has one there. It also lays the toes flat."""
    lows, flat = [], []
    for leg in legs:
        last, before = leg.joints[-1], leg.joints[max(-2, -len(leg.joints))]
        step = skeleton.heads[last] - skeleton.heads[before]
        ends_at_ankle = last == leg.main[-1] and rot.unit(step)[2] < -0.8
        if len(leg.joints) < 3 or (skeleton.children[last] and not ends_at_ankle):
            lows.append(min(skeleton.heads[last, 2], skeleton.tails[last, 2]))
        else:
            lows.append(
                skeleton.heads[leg.joints[1:], 2].min() - leg_length * (_ANKLE_HEIGHT if ends_at_ankle else _TOE_HEIGHT)
            )
            flat.append((last, seen.forward * _FOOT_LENGTH * leg_length * ends_at_ankle))
    floor = float(min(lows or [skeleton.heads[seen.members, 2].min() - _TOE_HEIGHT * leg_length]))
    on_origin = stands and abs(floor - level) < _ON_ORIGIN * leg_length
    if on_origin and pose.rest.heads[seen.members, 2].min() >= level:
        floor = level + min(0.0, float((skeleton.heads - pose.rest.heads)[seen.members, 2].min()))
    for last, ahead in flat:
        skeleton.tails[last] = skeleton.heads[last] + ahead
        skeleton.tails[last, 2] = max(floor, skeleton.heads[last, 2] - 2 * _ANKLE_HEIGHT * leg_length)
    return floor, bool(on_origin)
