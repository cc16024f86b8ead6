"""From a body's parts to its anatomy: its bones' ends, its floor, its probes and its limbs."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..maths import rotation as rot
from ..rig.skeleton import Skeleton
from .anatomy import LEGLESS_LENGTH, Anatomy, Part, PartKind, PartMark, primary_joints
from .bone_ends import main_children, with_tails
from .figure import Figure
from .probes import bone_probes, limb_of, outermost
from .secondary import find_dress, without_twists

_ON_ORIGIN = 0.2  # in leg lengths: a bare rig whose feet are this near its origin stands on it
_ALOFT = 0.3  # in body sizes: a body with no legs that rests this far over its origin keeps that height
# In leg lengths, for a bare rig: how far its lowest joint is above its sole, and how long its foot is.
_TOE_HEIGHT, _ANKLE_HEIGHT, _FOOT_LENGTH = 0.02, 0.1, 0.15


def describe(figure: Figure, parts: tuple[Part, ...], stands: bool) -> Anatomy:
    """The anatomy in the figure's current pose, which may have been stood up since its parts were read."""
    pose, sample = figure.pose, figure.sample
    joint_skins = without_twists(pose.rest, sample.joint_skins(pose), figure.twists)
    legs = [part for part in parts if part.kind == PartKind.LEG]
    joints = replace(pose.rest, heads=pose.heads)
    marked = [joint for joint, kind in figure.overrides.parts.items() if kind == PartMark.SECONDARY]
    dress = find_dress(joints, primary_joints(joints, figure.hips, parts), figure.solid, marked)
    main_child = main_children(joints, figure.sides, figure.solid, parts)
    main_child[dress[main_child] & ~dress] = -1
    skeleton = with_tails(pose, main_child, joint_skins, dress, figure.sides)
    feet = [joint for leg in legs for joint in skeleton.subtree(leg.main[-1]) if not dress[joint]] or figure.members
    leg_length = float(np.mean([skeleton.length_of(leg.joints) for leg in legs] or [LEGLESS_LENGTH * skeleton.size]))
    if joint_skins and len(soles := np.concatenate([joint_skins[joint] for joint in feet])):
        floor, knows_floor = float(soles[:, 2].min()), stands
    else:
        skeleton, floor, knows_floor = _on_bare_floor(figure, skeleton, legs, leg_length, stands)
    has_only_free_limbs = not legs and any(part.side for part in parts)
    if has_only_free_limbs and stands and floor - sample.origin[2] > _ALOFT * skeleton.size:
        floor, knows_floor = float(sample.origin[2]), True
    probes = bone_probes(skeleton, parts, floor, leg_length)
    if joint_skins:
        probes = [outermost(points - head) for points, head in zip(joint_skins, skeleton.heads, strict=True)]
    limbs = tuple(
        limb_of(skeleton, part, floor, figure.forward, joint_skins) for part in parts if part.side or part in legs
    )
    for limb in limbs:
        if not any(len(probes[joint]) for joint in skeleton.subtree(limb.end)):
            probes[limb.tip.joint] = limb.tip.offset[None]
    # Sides come from the geometry, even where the names say the opposite.
    roles = [
        role and replace(role, side=int(side) if role.side else 0)
        for role, side in zip(figure.roles, figure.sides, strict=True)
    ]
    return Anatomy(
        pose.rest,
        skeleton,
        pose.rotations,
        sample.upright,
        stands,
        figure.hips,
        figure.left,
        figure.sides,
        main_child,
        roles,
        parts,
        limbs,
        floor,
        knows_floor,
        probes,
        sample.skin,
        dress,
        figure.overrides.stance is not None,
    )


def _on_bare_floor(
    figure: Figure, skeleton: Skeleton, legs: list[Part], leg_length: float, stands: bool
) -> tuple[Skeleton, float, bool]:
    """For a rig with no mesh: its skeleton with the toes laid flat, its floor, and whether its scene has one there."""
    pose, level = figure.pose, float(figure.sample.origin[2])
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
            flat.append((last, figure.forward * _FOOT_LENGTH * leg_length * ends_at_ankle))
    floor = float(min(lows or [skeleton.heads[figure.members, 2].min() - _TOE_HEIGHT * leg_length]))
    on_origin = stands and abs(floor - level) < _ON_ORIGIN * leg_length
    if on_origin and pose.rest.heads[figure.members, 2].min() >= level:
        floor = level + min(0.0, float((skeleton.heads - pose.rest.heads)[figure.members, 2].min()))
    tails = skeleton.tails.copy()
    for last, ahead in flat:
        tails[last] = skeleton.heads[last] + ahead
        tails[last, 2] = max(floor, skeleton.heads[last, 2] - 2 * _ANKLE_HEIGHT * leg_length)
    return replace(skeleton, tails=tails), floor, bool(on_origin)
