"""For similar limbs: the rotations that make the target's bones point where the source's do."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from ...anatomy.anatomy import Anatomy, PartKind
from ...anatomy.likeness import alignment
from ...anatomy.stance import frame_of, is_folded
from ...maths import rotation as rot
from ...maths.arrays import Array
from ...maths.filters import smoothstep
from ...people.surfaces import arms_of
from ...rig.roles import FINGERS
from .links import Link
from .mapping import Mapping

_BENT = np.sin(np.radians(20))  # an elbow bent this far in a stance starts to define its upper arm's twist
_PALM = 0.02  # in body sizes: the side of the smallest palm
_SPREAD = 0.2  # the second singular value of unit bones: below it they lie in a line, and fix no roll


def direction_corrections(mapping: Mapping, hinge_of: Callable[[Sequence[int]], Array]) -> Array:
    """(links, 3, 3): rotates each target bone from the target's stance into the source's.

    `hinge_of` gives the axis about which the middle one of three target joints bends.
    """
    source, target = mapping.source, mapping.target
    found = _of_limbs(mapping, hinge_of)
    if mapping.sameness and not any(
        body.has_given_stance or is_folded(body.rest, body.hips) for body in (source, target)
    ):
        shares = mapping.sameness * ~np.isin([link.target for link in mapping.links], _heeled_feet(mapping))
        found = rot.mix(found, _of_one_skeleton(mapping, hinge_of), shares)
    return found


def _heeled_feet(mapping: Mapping) -> list[int]:
    """The target's foot joints, if both rigs rest on the balls of their feet.

    A difference in the feet's pitch then comes from a high heel, and must not be corrected.
    """
    bodies = mapping.source, mapping.target
    if not all(body.knows_floor and body.legs and body.legs[0].end != body.legs[0].joints[-1] for body in bodies):
        return []
    balls = [(body.rest.heads[body.legs[0].joints[-1], 2] - body.floor) / body.leg_length for body in bodies]
    ankles = [(body.rest.heads[body.legs[0].end, 2] - body.floor) / body.leg_length for body in bodies]
    if abs(balls[0] - balls[1]) > abs(ankles[0] - ankles[1]) / 2:
        return []
    return [joint for leg in mapping.target.legs for joint in mapping.target.skeleton.subtree(leg.end)]


def _above(target: Anatomy, links: Sequence[Link]) -> dict[int, int]:
    """For each linked joint, the nearest linked one that it hangs from, or -1."""
    linked = {link.target for link in links}
    return {joint: max(linked.intersection(target.skeleton.lineage(joint)[:-1]), default=-1) for joint in linked}


def _of_limbs(mapping: Mapping, hinge_of: Callable[[Sequence[int]], Array]) -> Array:
    """The corrections between different skeletons. Only long bones are aligned, since rigs draw the others freely."""
    source, target, align = mapping.source, mapping.target, alignment(mapping.source, mapping.target)
    above, found = _above(target, mapping.links), {-1: rot.IDENTITY}
    heads = source.skeleton.heads, target.skeleton.heads
    for link in mapping.links:
        source_part, part = source.part_with(link.source), target.part_with(link.target)
        inherited, is_leg = found[above[link.target]], part is not None and part.kind == PartKind.LEG
        correction = inherited if target.sides[link.target] and not is_leg else rot.IDENTITY
        ends = _end_of_long_bone(source, link.source), _end_of_long_bone(target, link.target)
        if ends[0] is not None and ends[1] is not None:
            bones = align @ (ends[0] - heads[0][link.source]), ends[1] - heads[1][link.target]
            correction = rot.between(inherited @ bones[1], bones[0]) @ inherited
            is_upper_arm = part is not None and part.kind == PartKind.ARM and link.target == part.main[0]
            if part and is_upper_arm and source_part and len(source_part.main) == 3:
                bends = align @ _bend(heads[0][list(source_part.main)]), _bend(heads[1][list(part.main)])
                correction = _with_twist(correction, bones, *bends, hinge_of(part.main))
                correction = _with_hinge(correction, bones, *bends, target.forward)
        elif part and source_part and part.kind == PartKind.ARM and link.target == part.main[-1]:
            correction = _with_palm(correction, mapping, link)
        found[link.target] = correction
    return np.array([found[link.target] for link in mapping.links], np.float32).reshape(-1, 3, 3)


def _end_of_long_bone(body: Anatomy, joint: int) -> Array | None:
    """Where this thigh, shin, upper arm, forearm or finger bone ends. None for any other."""
    part, end = body.part_with(joint), int(body.main_child[joint])
    if part is None:
        on_hand = any(limb.end in body.skeleton.lineage(joint) for limb in body.limbs[len(body.legs) :])
        end = end if on_hand and body.sides[joint] else -1
    elif part.kind == PartKind.ARM and len(part.main) < 3 and joint == part.main[-1]:
        return np.array(body.skeleton.tails[joint])  # it has no hand
    elif part.kind != PartKind.WING:
        end = next((main for main in part.main[1:] if main > joint), -1) if part.side and joint >= part.main[0] else -1
    return body.skeleton.heads[end] if end >= 0 else None


def _bend(points: Array) -> Array:
    """The normal of the bend at the middle of three points. Its length is the sine of the bend."""
    return rot.cross(*rot.unit(np.diff(points, axis=0))) if len(points) == 3 else np.zeros(3, np.float32)


def _with_twist(swing: Array, bones: tuple[Array, Array], bend: Array, target_bend: Array, hinge: Array) -> Array:
    """Add a twist to `swing` that aligns the target's `hinge` with the source's `bend`, if only the source is bent."""
    share = smoothstep((rot.length(bend) - rot.length(target_bend)) / _BENT - 1)
    share *= smoothstep(3 * rot.length(hinge) / _BENT - 1)
    return rot.mix(swing, frame_of(bones[0], bend) @ frame_of(bones[1], hinge).T, share) if share else swing


def _with_hinge(swing: Array, bones: tuple[Array, Array], bend: Array, resting: Array, forward: Array) -> Array:
    """Add a twist to `swing` for a target elbow that rests bent. A straight source elbow is taken to bend forward."""
    share = smoothstep(rot.length(resting) / _BENT - 0.5) * (1 - smoothstep(rot.length(bend) / _BENT - 0.5))
    shown = smoothstep(rot.length(bend) / _BENT - 0.5) * smoothstep(rot.length(resting) / _BENT - 0.5)
    hinge = share * rot.unit(rot.cross(bones[0], forward)) + shown * rot.unit(bend)
    return (
        rot.mix(swing, frame_of(bones[0], hinge) @ frame_of(bones[1], resting).T, share + shown)
        if hinge.any()
        else swing
    )


def _with_palm(correction: Array, mapping: Mapping, link: Link) -> Array:
    """Align the palms by their knuckles, if three fingers or more are paired.

    Hands rest at any angle to the forearm.
    """
    source, target = mapping.source, mapping.target
    fingers = [
        other for other in mapping.links if other.paired and link.target in target.skeleton.lineage(other.target)[:-1]
    ]
    named = [finger for finger in fingers if (role := target.roles[finger.target]) and role.part in FINGERS[1:]]
    knuckles = {target.roles[finger.target]: finger for finger in reversed(named)}.values()
    if len(knuckles) < 3:
        return correction
    sources = source.skeleton.heads[[knuckle.source for knuckle in knuckles]] - source.skeleton.heads[link.source]
    targets = target.skeleton.heads[[knuckle.target for knuckle in knuckles]] - target.skeleton.heads[link.target]
    order = np.argsort([FINGERS.index(role.part) for knuckle in knuckles if (role := target.roles[knuckle.target])])
    palms = [
        (points.mean(axis=0), points[order[0]] - points[order[-1]])
        for points in (sources @ alignment(source, target).T, targets)
    ]
    # Fingers that all start at the wrist, as in many captures, show no palm.
    if any(
        rot.length(rot.cross(*palm)) < (_PALM * body.size) ** 2
        for palm, body in zip(palms, (source, target), strict=True)
    ):
        return correction
    return frame_of(*palms[0]) @ frame_of(*palms[1]).T


def _of_one_skeleton(mapping: Mapping, hinge_of: Callable[[Sequence[int]], Array]) -> Array:
    """The corrections between identical skeletons: every bone is aligned, from rest pose to rest pose."""
    source, target, align = mapping.source, mapping.target, alignment(mapping.source, mapping.target)
    above, found, corrections = _above(target, mapping.links), {-1: rot.IDENTITY}, []
    heads = source.rest.heads, target.rest.heads
    for link in mapping.links:
        ends = [
            (child_link.source, child_link.target)
            for child_link in mapping.links
            if target.rest.parents[child_link.target] == link.target
        ]
        if not ends and (children := source.rest.children[link.source]) and target.main_child[link.target] >= 0:
            ends = [(max(source.main_child[link.source], children[0]), target.main_child[link.target])]
        steps = [(heads[0][a] - heads[0][link.source], heads[1][b] - heads[1][link.target]) for a, b in ends]
        bones = np.array(steps).reshape(-1, 2, 3)
        bones = rot.unit(bones[(rot.length(bones) > 1e-3 * np.array([source.size, target.size])).all(axis=1)])
        sources, targets, correction = bones[:, 0] @ align.T, bones[:, 1], found[above[link.target]]
        if len(bones) > 1 and np.linalg.svd(targets, compute_uv=False)[1] > _SPREAD:
            correction = rot.average((sources.T @ targets)[None])
        elif len(bones):
            correction = rot.between(correction @ targets[0], sources[0]) @ correction
            if target.sides[link.target] and len(ends) == 1 and (below := target.main_child[ends[0][1]]) >= 0:
                # A BVH's end site is all that shows where the last bone of a cut-off limb points.
                middle, joints = ends[0][0], (link.target, ends[0][1], below)
                last = heads[0][child] if (child := source.main_child[middle]) >= 0 else source.rest.tails[middle]
                bends = align @ _bend(np.stack([*heads[0][[link.source, middle]], last])), _bend(heads[1][list(joints)])
                hinge = target.stance[link.target].T @ hinge_of(joints)
                correction = _with_twist(correction, (sources[0], targets[0]), *bends, hinge)
                if any(arm.joints[0] == link.target for arm in arms_of(target).values()):
                    correction = _with_hinge(correction, (sources[0], targets[0]), *bends, target.forward)
        found[link.target] = correction
        corrections.append(align @ source.stance[link.source] @ align.T @ correction @ target.stance[link.target].T)
    return np.array(corrections, np.float32).reshape(-1, 3, 3)
