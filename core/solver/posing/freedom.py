"""Each joint's range and compliance, from the examples and the rig's limits."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...anatomy.anatomy import UP, Anatomy, PartKind
from ...anatomy.likeness import trunk_direction
from ...maths import rotation as rot
from ...maths.arrays import Array
from ...maths.filters import lerp
from .. import weights
from ..channels.limits import Limits

_MARGIN = np.radians(60)  # how far a joint may leave the examples' range
_HINGE_PLAY = np.radians(12)  # how far a hinge may bend sideways beyond that range
_LEAST_BEND = np.radians(7)  # a straighter knee looks locked, and could bend either way
_MOST_BEND = np.radians(160)
_HANGS = np.radians(35)  # from the vertical
_MOVES = np.radians(2)
_HINGE_SHARE = 0.7  # of a joint's variance, about one axis
_FREE = 10.0  # radians: no bound
_UNBOUNDED = np.array([[-_FREE] * 3, [_FREE] * 3])
_ALONG = 0.7  # the cosine above which an axis lies along a bone, and would only twist it
_LIMB_MARGIN = 1.5 * _MARGIN  # for a knee, an elbow, an ankle or a wrist


@dataclass(frozen=True, eq=False)
class JointRange:
    """A joint's rotation from `neutral`, as a rotation vector along `axes`, stays between `low` and `high`."""

    neutral: Array  # (3, 3), in its parent's frame
    axes: Array  # (3, 3), as columns, in the joint's frame. A hinge rotates about the first
    compliance: Array  # (3,): the prior's tolerance about each axis, or 0 if it is locked
    low: Array  # (3,)
    high: Array  # (3,)
    widest: Array  # (2, 3): the bounds for a pose that is copied from a similar source
    is_from_examples: Array  # (): true if `low` and `high` come from the examples, and false for the rig's limits

    @staticmethod
    def stacked(ranges: list[JointRange]) -> JointRange:
        """The same, with a first axis of joints."""
        columns = zip(*(vars(each).values() for each in ranges), strict=True)
        return JointRange(*(np.array(values, np.float32) for values in columns))


def unbounded(axes: Array, compliance: tuple[float, float, float]) -> JointRange:
    return JointRange(
        rot.IDENTITY, axes, np.array(compliance), _UNBOUNDED[0], _UNBOUNDED[1], _UNBOUNDED, np.array(True)
    )


def root_range(anatomy: Anatomy) -> JointRange:
    axes = np.stack([anatomy.left, -anatomy.forward, UP], axis=1)
    # A level trunk must pitch to fit its two pairs of legs. An upright one need not.
    pitch = lerp(weights.ROOT_PITCH, weights.ROOT_ROLL, float(trunk_direction(anatomy)[2]) ** 2)
    return unbounded(axes, (pitch, weights.ROOT_ROLL, weights.ROOT_ROLL))


def joint_range(anatomy: Anatomy, joint: int, neutral: Array, shown: Array, limits: Limits | None) -> JointRange:
    """A joint's axes, range and compliance. `shown` (rows, 3) are its rotation vectors from `neutral` in the examples.

    A knee or an elbow becomes a hinge that bends one way. Its axis comes from the examples' motion, else from the
    stance's bend, else from the body's axes.
    """
    skeleton, part = anatomy.skeleton, anatomy.part_with(joint)
    limb = next((limb for limb in anatomy.limbs if joint in limb.joints), None)
    kind = PartKind.GIRDLE if anatomy.sides[joint] and anatomy.main_child[joint] >= 0 else PartKind.OTHER
    kind = part.kind if part and (limb or not part.side) else kind
    kind = PartKind.SPINE if kind == PartKind.TAIL and not anatomy.limbs else kind
    bone = rot.unit(skeleton.tails[joint] - skeleton.heads[joint])
    bone = bone if bone.any() else anatomy.forward
    in_limb = limb is not None and joint != limb.joints[0]
    upper = rot.unit(skeleton.heads[joint] - skeleton.heads[skeleton.parents[joint]]) if in_limb else None
    if limits is not None:
        return _limited(anatomy, joint, neutral, shown, limits, upper, bone, weights.COMPLIANCE[kind])
    centred = shown - shown.mean(axis=0, dtype=float)
    covariance = centred.T @ centred / len(shown)
    variances, principal = np.linalg.eigh(covariance)
    main, moves, is_hinge, is_guess = principal[:, -1], variances[-1] > _MOVES**2, False, False
    compliance = np.full(3, weights.COMPLIANCE[kind])
    if limb is not None and upper is not None and joint < limb.end and kind != PartKind.WING:
        upper = neutral.T @ upper
        normal, is_middle = rot.cross(upper, bone), joint in limb.part.main
        is_hinge = moves and variances[-1] > _HINGE_SHARE * variances.sum() and abs(main @ bone) < 0.5
        if not is_hinge and rot.length(normal) > np.sin(_LEAST_BEND):
            # A leg that hangs nearly straight may be bowed more than it is bent. It still bends fore and aft.
            hangs = kind == PartKind.LEG and max(upper[2], bone[2]) < -np.cos(_HANGS)
            is_hinge, main = True, np.copysign(1, normal @ anatomy.left) * anatomy.left if hangs else rot.unit(normal)
        elif not is_hinge and is_middle:
            is_hinge = is_guess = True
            main = anatomy.left if kind == PartKind.LEG else rot.unit(rot.cross(bone, anatomy.forward))
        elif not is_hinge and rot.length(rot.cross(shown, bone)).max() < 2 * _MOVES:
            compliance[:] = 0  # a twist bone: the second half of a straight bone
    if not is_hinge and (not moves or abs(main @ bone) > _ALONG):
        main = anatomy.left if abs(bone @ anatomy.left) < _ALONG else anatomy.forward
    along = rot.unit(bone - main * (main @ bone))
    axes = np.stack([main, along, rot.cross(main, along)], axis=1)
    angles = np.asfortranarray(shown @ axes)
    spread = np.sqrt(np.abs(np.diag(axes.T @ covariance @ axes)))
    compliance *= (1, weights.HINGE_PLAY, weights.HINGE_PLAY) if is_hinge else (1, weights.TWIST, 1)
    compliance[0] *= weights.KNEE if is_hinge and kind == PartKind.LEG else 1
    margin = _FREE if limb is not None and not in_limb else _LIMB_MARGIN if in_limb else _MARGIN
    low, high = angles.min(axis=0) - margin, angles.max(axis=0) + margin
    widest = _UNBOUNDED.copy()
    if is_hinge and upper is not None:
        low[1:], high[1:] = angles[:, 1:].min(axis=0) - _HINGE_PLAY, angles[:, 1:].max(axis=0) + _HINGE_PLAY
        bend = np.arctan2(normal @ main, upper @ bone - (upper @ main) * (bone @ main))
        bends = bend + angles[:, 0]
        if is_guess or (bends.min() > -3 * _LEAST_BEND and bends.max() > -bends.min()):
            low[0] = min(_LEAST_BEND, bends.min() if moves else np.inf) - bend
            high[0] = max(_MOST_BEND, bends.max()) - bend
            widest[0, 0] = min(low[0], _MOVES - bend) if kind == PartKind.LEG else -_FREE
        elif bends.max() < 3 * _LEAST_BEND:
            low[0] = min(-_MOST_BEND, bends.min()) - bend
            high[0] = max(-_LEAST_BEND, bends.max() if moves else -np.inf) - bend
            widest[1, 0] = max(high[0], -_MOVES - bend) if kind == PartKind.LEG else _FREE
    return JointRange(neutral, axes, np.hypot(compliance, spread) * (compliance > 0), low, high, widest, np.array(True))


def _limited(
    anatomy: Anatomy,
    joint: int,
    neutral: Array,
    shown: Array,
    limits: Limits,
    upper: Array | None,
    bone: Array,
    compliance: float,
) -> JointRange:
    """The range of a joint with locks or rotation limits in the rig, measured from its rest pose."""
    stance, parent = anatomy.stance[joint], anatomy.skeleton.parents[joint]
    rest = (anatomy.stance[parent] if parent >= 0 else rot.IDENTITY) @ stance.T
    axes = stance @ limits.axes * np.sign(np.linalg.det(limits.axes))
    posed = rot.to_vector(rest.T @ neutral @ rot.from_vector(shown)) @ axes
    low = np.where(limits.locked, posed.min(axis=0), limits.low)
    high = np.where(limits.locked, posed.max(axis=0), limits.high)
    if upper is not None and (free := np.flatnonzero(high - low > _MOVES)).size == 1:
        # Within those limits, a hinge still bends only the way that it does in the examples.
        axis = free[0]
        straight = -np.arctan2(rot.cross(upper, bone) @ axes[:, axis], upper @ bone)
        if posed[:, axis].min() > straight - _MOVES and posed[:, axis].max() > straight + _MOVES:
            low[axis] = max(low[axis], min(straight + _LEAST_BEND, posed[:, axis].min()))
        elif posed[:, axis].max() < straight + _MOVES and posed[:, axis].min() < straight - _MOVES:
            high[axis] = min(high[axis], max(straight - _LEAST_BEND, posed[:, axis].max()))
    turns = ~limits.locked * (high - low > _MOVES)
    return JointRange(rest, axes, turns * compliance, low, high, np.stack([low, high]), np.array(False))
