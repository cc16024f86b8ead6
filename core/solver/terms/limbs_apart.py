"""Limb avoidance: limbs pass around each other, not through."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations, product

import numpy as np

from ...anatomy.anatomy import Anatomy, Limb, PartKind
from ...maths import rotation as rot
from ...maths.arrays import Array
from ...maths.convex import nearest_on_segments
from ...maths.filters import clamp, ramp, slope, soften
from ..posing.body import Anchors, PosableBody
from ..posing.pose import Pose
from .term import Rows, State, Term

_FIRM = 0.75  # of a limb's thickness. The rest is soft tissue, so limbs may still touch
_CORE = 0.25  # of two capsules' summed radii: nearer than this, the separating direction could flip
_PASSING = (1.5, 4.0)  # their relative speed, in summed radii a second, from resting to passing
_LEAD = 2.0  # in summed radii: a passing limb starts to move aside this far ahead
_BIAS = 1.0  # in summed radii: a bias toward the side that it has in the stance
_SIDE_SECONDS = 0.025  # short enough to stay within the start pose's margin
_TINY = np.float32(1e-9)
_ROWS_SEEN = 400
_FEWEST_PROBES = 4


@dataclass(frozen=True, eq=False)
class Capsules:
    """Capsules around the limb bones that may meet."""

    starts: Anchors
    ends: Anchors
    pairs: Array  # (pairs, 2)
    nearest: Array  # (pairs,): how near their axes may come

    def measure(self, pose: Pose) -> tuple[Array, Array]:
        """Where each pair is nearest, on the first and on the second: (frames, pairs, 3)."""
        starts, (first, second) = self.starts.at(pose), self.pairs.T
        spans = self.ends.at(pose) - starts
        return nearest_on_segments(starts[:, first], spans[:, first], starts[:, second], spans[:, second])


def find_capsules(body: PosableBody) -> Capsules | None:
    """None with no mesh, since nothing else says how thick a limb is."""
    anatomy, indices = body.anatomy, body.tree.indices
    meeting = [
        pair
        for pair in (_meeting(anatomy) if anatomy.skin else ())
        if min(len(body.joint_probes[indices[joint]]) for joint in pair) >= _FEWEST_PROBES
    ]
    if not meeting:
        return None
    joints, pairs = np.unique(meeting, return_inverse=True)
    starts, ends, radii = (
        np.array(part, np.float32) for part in zip(*(_capsule(body, j) for j in joints), strict=True)
    )
    pairs = pairs.reshape(-1, 2)
    found = Capsules(Anchors(indices[joints], starts), Anchors(indices[joints], ends), pairs, radii[pairs].sum(axis=1))
    # They may come as near as they do in the stance, or in the examples.
    rows = slice(None, None, 1 + len(body.local) // _ROWS_SEEN)
    poses = body.stance, Pose(body.tree, body.local[rows], body.offsets[rows])
    shown = np.vstack([rot.length(np.subtract(*found.measure(pose))) for pose in poses])
    return replace(found, nearest=np.minimum(found.nearest, shown.min(axis=0)))


def _meeting(anatomy: Anatomy) -> Iterator[tuple[int, int]]:
    """The lower bones of the two arms and of legs that stand side by side, and an arm's with the thigh below it."""

    def lower(limb: Limb) -> tuple[int, ...]:
        end = limb.joints.index(limb.end)
        return limb.joints[max(end - 1, 1) : end + 1]

    legs, arms = anatomy.legs, [limb for limb in anatomy.limbs if limb.part.kind == PartKind.ARM]
    sides = [leg.part.side for leg in legs]
    ranks = [sides[:number].count(side) for number, side in enumerate(sides)]
    for first, second in combinations(range(len(legs)), 2):
        if abs(ranks[first] - ranks[second]) == (sides[first] == sides[second]):
            yield from product(lower(legs[first]), lower(legs[second]))
    for arm, other in combinations(arms, 2):
        yield from product(lower(arm), lower(other))
    for arm, leg in product(arms, legs if len(legs) == 2 else ()):
        if arm.part.side == leg.part.side:
            yield from product(lower(arm), leg.joints[:1])


def _capsule(body: PosableBody, joint: int) -> tuple[Array, Array, float]:
    """A capsule's two ends, relative to the joint, and its radius. It is the largest that fits the skin's box."""
    skeleton, points = body.anatomy.skeleton, body.joint_probes[body.tree.indices[joint]]
    axis = rot.unit(skeleton.tails[joint] - skeleton.heads[joint])
    across = rot.unit(rot.cross(axis, rot.IDENTITY[np.abs(axis).argmin()]))
    frame = np.stack([axis, across, rot.cross(axis, across)])
    low, high = (points @ frame.T).min(axis=0), (points @ frame.T).max(axis=0)
    middle, halves = (low + high) / 2 @ frame, (high - low) / 2
    reach = (halves.max() - halves.min()) * frame[halves.argmax()]
    return middle - reach, middle + reach, _FIRM * float(halves.min())


@dataclass(frozen=True, eq=False)
class LimbsApart(Term):
    capsules: Capsules
    weights: Array  # (frames, 1)
    passing: Array  # (frames, pairs, 3): the direction of the relative velocity, fading to 0 as it slows
    sides: Array  # the same shape and length: the side on which it passes

    @staticmethod
    def about(body: PosableBody, pose: Pose, capsules: Capsules, weights: Array, fps: float) -> LimbsApart:
        """The term for this start pose.

        A passing limb is pushed sideways, since one held back would snap through late.
        """
        middles, (first, second) = (capsules.starts.at(pose) + capsules.ends.at(pose)) / 2, capsules.pairs.T
        velocities = slope(middles[:, first] - middles[:, second]) * np.float32(fps)
        ways, apart = rot.unit(velocities), np.subtract(*capsules.measure(pose))
        usual = rot.unit(np.subtract(*capsules.measure(body.stance))) * (_BIAS * capsules.nearest[:, None])
        sides = soften(apart - ways * rot.dot(apart, ways)[..., None], _SIDE_SECONDS * fps) + usual
        sides = rot.unit(sides - ways * rot.dot(sides, ways)[..., None])
        shares = ramp(rot.length(velocities) / np.maximum(capsules.nearest, _TINY), _PASSING)[..., None]
        return LimbsApart(capsules, weights, ways * shares, sides * shares)

    def rows(self, state: State) -> Rows:
        capsules, (first, second) = self.capsules, self.capsules.measure(state.pose)
        apart, sides, nearest = first - second, self.sides[state.frames], np.maximum(capsules.nearest, _TINY)
        shares, (joints, bases) = rot.length(sides), capsules.starts.indices[capsules.pairs].T
        outward = rot.unit(sides + (1 - shares[..., None]) * rot.unit(apart))
        ahead = rot.dot(apart, self.passing[state.frames]) / (np.float32(_LEAD) * nearest)
        sure = clamp(rot.length(apart) / (np.float32(_CORE) * nearest), shares, 1)
        # The side was chosen for a near miss, and says nothing of limbs that are well apart.
        sure *= 1 - ramp(rot.length(apart) / nearest, (_LEAD * 0.75, _LEAD))
        lacking = nearest * (1 - ahead * ahead) - rot.dot(apart, outward)
        return Rows(lacking, self.weights[state.frames] * sure, outward, first, joints, bases, one_sided=True)
