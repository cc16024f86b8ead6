"""The parts of a person's skin that a hand can touch, each as a convex shape, and the gap between two such shapes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from ..anatomy.anatomy import UP, Anatomy, Limb, PartKind
from ..anatomy.hands import thumb_and_fingers
from ..anatomy.probes import DIRECTIONS
from ..anatomy.stance import frame_of
from ..maths import rotation as rot
from ..maths.arrays import Array
from ..maths.filters import lerp, ramp

PatchName = tuple[str, int]  # a part of the body, and its side

_FINE = rot.unit(np.array([way for way in product(range(-2, 3), repeat=3) if 2 in np.abs(way)], np.float32))
_RING = np.stack([np.cos(angles := np.arange(6) * np.pi / 3), np.sin(angles)], axis=1).astype(np.float32)
_REFINEMENTS = (0.33, 0.15, 0.065, 0.028)  # radians about the best direction so far
_GLANCING = 0.5  # the cosine from which a move counts as along a face, and not through it
_FRAMES_AT_ONCE = 256
_ROUNDED, _DEEP = 0.01, (0.005, 0.05)  # metres on an adult
# In metres on an adult, for a rig with no mesh. The trunk's slabs run from the hip joints to the shoulders.
TRUNK = {"hips": (-0.15, 0.3, 0.165, 0.11), "belly": (0.3, 0.62, 0.145, 0.1), "chest": (0.62, 1.05, 0.16, 0.11)}
_LIMBS = {
    PartKind.LEG: {"thigh": (0.08, 0.055), "shin": (0.055, 0.04)},
    PartKind.ARM: {"upper arm": (0.045, 0.04), "forearm": (0.04, 0.03)},
}
_HEAD, _HEAD_ABOVE, _HEAD_AHEAD = (0.11, 0.1, 0.08), 0.07, 0.02
_FIST, _SINKS = 0.1, 0.3  # a thicker hand sinks in by this share of the rest
_HAND, _FINGER = (0.17, 0.04, 0.015), 0.01  # its length, and half its width and thickness


@dataclass(frozen=True, eq=False)
class SkinPatch:
    """A convex piece of skin, fixed to a joint. Points are relative to that joint, in the stance."""

    joint: int
    points: Array
    span: Array | None = None  # (2, 3): the landmarks that it lies between, if it has any

    @property
    def core(self) -> Array:
        """(2, 3): the line through its middle, which is a point in a head or a hand."""
        middle = (self.points.min(axis=0) + self.points.max(axis=0)) / 2
        return np.stack([middle, middle]) if self.span is None else self.span - self.span.mean(axis=0) + middle

    def box(self, axes: Array) -> tuple[Array, Array]:
        """Its lowest corner and its size along these axes, which are columns. The first runs along its span."""
        low, high = (self.points @ axes).min(axis=0), (self.points @ axes).max(axis=0)
        if self.span is not None:
            low[0], high[0] = self.span @ axes[:, 0]
        return low, np.maximum(high - low, 1e-9)


def metre_of(body: Anatomy) -> float:
    """How long a metre would be if this body were an adult's."""
    arms = [limb.length for limb in body.limbs if limb.part.kind == PartKind.ARM]
    return float(np.mean([body.leg_length, *(1.85 * length for length in arms[:1])]))


def arms_of(body: Anatomy) -> dict[int, Limb]:
    """By side."""
    arms = [limb for limb in body.limbs if limb.part.kind == PartKind.ARM and len(limb.part.main) == 3]
    return {arm.part.side: arm for arm in reversed(arms)}


def _vertices(body: Anatomy, joints: Sequence[int]) -> Array:
    """The vertices of these joints and of the twist bones, breasts and jaws on them, in the stance."""
    if body.skin is None:
        return np.zeros((0, 3), np.float32)
    others = set(body.primary) - set(joints)
    riders = [
        rider
        for rider in {rider for joint in joints for rider in body.skeleton.subtree(joint)}
        if not body.dress[rider] and max(set(body.skeleton.lineage(rider)) & {*others, *joints}) in joints
    ]
    chosen = np.isin(body.skin.owners, riders)
    owners = body.skin.owners[chosen]
    return (
        rot.rotate(body.stance[owners], body.skin.points[chosen] - body.rest.heads[owners])
        + body.skeleton.heads[owners]
    )


def _hull(points: Array) -> Array:
    return points[np.unique((points @ _FINE.T).argmax(axis=0))].astype(np.float32)


def _slab(vertices: Array, span: Array) -> Array:
    """The vertices between two landmarks. Where the mesh is sparse, the nearest ring beyond each stands in."""
    along = span[1] - span[0]
    shares = (vertices - span[0]) @ along / max(float(along @ along), 1e-12)
    first, last = shares[shares <= 0].max(initial=-np.inf), shares[shares >= 1].min(initial=np.inf)
    chosen = (shares > first - 0.05) & (shares < last + 0.05)
    return (vertices + (shares.clip(0, 1) - shares)[:, None] * along)[chosen]


def _tube(span: Array, forward: Array, radii: Sequence[tuple[float, float]]) -> Array:
    """An ellipse at each end, given by its half depth and half width."""
    axes, turns = frame_of(span[1] - span[0], forward), np.arange(16) * np.pi / 8
    ring = np.stack([np.cos(turns), np.sin(turns)], axis=1)
    return np.vstack([end + (ring * sizes) @ axes[:, 1:].T for end, sizes in zip(span, radii, strict=True)])


def patches_of(body: Anatomy) -> dict[PatchName, SkinPatch]:
    return dict([*_trunk_patches(body), *_limb_patches(body)])


def _patch(body: Anatomy, joint: int, vertices: Array, span: Array, radii: Sequence[tuple[float, float]]) -> SkinPatch:
    points, head = _slab(vertices, span), body.skeleton.heads[joint]
    if len(points) < 4:
        points = _tube(span, body.forward, np.multiply(radii, metre_of(body)).tolist())
    return SkinPatch(joint, _hull(points - head), span - head)


def _trunk_patches(body: Anatomy) -> Iterator[tuple[PatchName, SkinPatch]]:
    heads, (pelvis, chest, _) = body.skeleton.heads, body.trunk_points(body.standing)[0]
    spine = sorted(
        {body.hips, body.pelvis.joint, *body.skeleton.lineage(body.chest.joint)}
        - set(body.skeleton.lineage(body.hips)[:-1])
    )
    girdles = [joint for limb in body.limbs for joint in limb.part.joints if joint < limb.joints[0]]
    vertices, along = _vertices(body, [*spine, *girdles]), chest - pelvis
    stations = (heads[spine] - pelvis) @ along / max(float(along @ along), 1e-12)
    thighs = _vertices(body, [leg.joints[0] for leg in body.legs])  # the side of the hips is often theirs
    for name, (start, end, width, depth) in TRUNK.items() if rot.length(along) > 0.1 * body.leg_length else ():
        joint = spine[max(np.flatnonzero(stations < (start + end) / 2), default=0)] if start > 0 else body.pelvis.joint
        span, points = pelvis + np.outer((start, end), along), vertices if start > 0 else np.vstack([vertices, thighs])
        yield (name, 0), _patch(body, joint, points, span, [(depth, width)] * 2)
    if body.all(PartKind.HEAD):
        joint = body.head.joint
        if len(points := _vertices(body, [joint]) - heads[joint]) < 4:
            points = (_FINE * _HEAD + (_HEAD_ABOVE, _HEAD_AHEAD, 0)) @ frame_of(UP, body.forward).T * metre_of(body)
        yield ("head", 0), SkinPatch(joint, _hull(points))


def _limb_patches(body: Anatomy) -> Iterator[tuple[PatchName, SkinPatch]]:
    legs = [leg for leg in body.hind if len(leg.part.main) == 3]
    for limb in (*legs, *arms_of(body).values()):
        main = limb.part.main
        for (name, radii), start, end in zip(_LIMBS[limb.part.kind].items(), main, main[1:], strict=False):
            span, bones = body.skeleton.heads[[start, end]], body.skeleton.between(start, end)[:-1]
            vertices, rest = (
                _vertices(body, bones),
                _vertices(body, [joint for joint in limb.joints if joint not in bones]),
            )
            if len(vertices):  # the ring at a joint belongs to one of its two bones
                girth = rot.length(rot.cross(vertices - span[0], rot.unit(span[1] - span[0]))).max()
                vertices = np.vstack([vertices, rest[rot.length(rest[:, None] - span).min(axis=1) < 1.1 * girth]])
            yield (name, limb.part.side), _patch(body, start, vertices, span, [(radius, radius) for radius in radii])


class Hand:
    """A hand's skin, with its fingers'."""

    def __init__(self, body: Anatomy, arm: Limb, with_thumb: bool = True) -> None:
        skeleton, metre = body.skeleton, metre_of(body)
        hand = skeleton.subtree(arm.end)
        thumb = [] if with_thumb else thumb_and_fingers(body, arm.part.side)[0]
        left_out = skeleton.subtree(thumb[0]) if thumb else []
        self.joints = [joint for joint in hand if not body.dress[joint] and joint not in left_out]
        self.offsets = skeleton.heads[self.joints] - skeleton.heads[skeleton.parents[self.joints]]
        self.parents = [self.joints.index(parent) for parent in skeleton.parents[self.joints[1:]]]
        self._probes = [body.probes[joint] for joint in self.joints]
        ends = skeleton.heads[self.joints] - skeleton.heads[arm.end]
        has_fingers = len(self.joints) > 3 and rot.length(ends).max() > _HAND[0] * metre / 2
        forearm = skeleton.heads[arm.end] - skeleton.heads[arm.part.main[1]]
        self.axes = frame_of(ends.mean(axis=0) if has_fingers else forearm, body.forward + 1e-3 * UP)
        if body.skin is None or sum(map(len, self._probes)) < 4:
            # With fingers, the joints outline the hand, whatever pose they rest in.
            balls = [_FINGER * metre * DIRECTIONS[: None if has_fingers else 0]] * len(self.joints[1:])
            corners = np.array(list(product((0, 1), (-1, 1), (-1, 1)))) * _HAND * metre
            self._probes = [2 * balls[0] if has_fingers else corners @ self.axes.T, *balls]
        at_rest = np.vstack([points + end for points, end in zip(self._probes, ends, strict=True)])
        self.patch = SkinPatch(arm.end, _hull(at_rest))
        # A cartoon's thick hand cannot flatten on the skin as fingers do, so it may sink in a little.
        thickness = np.ptp(self.patch.points @ _FINE.T, axis=0).min() / metre
        self.sinks = _SINKS * max(float(thickness) - _FIST, 0)
        self.size = float(rot.length(self.patch.points).max())
        if body.skin is None and has_fingers:
            self.size = max(skeleton.length_of(skeleton.between(arm.end, joint)) for joint in self.joints)

    def points(self, rotations: Array) -> Array:
        """(frames, points, 3) in the hand's frame, from its joints' rotations (frames, joints, 3, 3)."""
        turns = rot.compose(rot.inverse(rotations[:, :1]), rotations)
        if np.abs(turns - turns[:1]).max(initial=0) < 0.01:
            turns = turns[:1]
        heads = [np.zeros((len(turns), 3), np.float32)]
        for parent, offset in zip(self.parents, self.offsets[1:], strict=True):
            heads.append(heads[parent] + turns[:, parent] @ offset)
        parts = zip(heads, self._probes, turns.swapaxes(0, 1), strict=True)
        skin = np.concatenate([head[:, None] + probes @ turn.swapaxes(1, 2) for head, probes, turn in parts], axis=1)
        if skin.shape[1] > len(_FINE):
            outer = [(_FINE @ part.swapaxes(1, 2)).argmax(axis=2) for part in _in_parts(skin)]
            skin = np.take_along_axis(skin, np.concatenate(outer)[..., None], axis=1)
        return np.broadcast_to(skin.astype(np.float32), (len(rotations), *skin.shape[1:]))


def _in_parts(values: Array) -> list[Array]:
    return np.split(values, range(_FRAMES_AT_ONCE, len(values), _FRAMES_AT_ONCE))


def _widths(moving: Array, fixed: Array, directions: Array) -> Array:
    """(frames, directions): the gap between two shapes (frames, points, 3) along each direction."""
    # Points come last, since numpy is slow over a short last axis.
    return (directions @ moving.swapaxes(1, 2)).min(axis=2) - (directions @ fixed.swapaxes(1, 2)).max(axis=2)


def gap_between(moving: Array, fixed: Array, ways: Array | None = None) -> Array:
    """(frames,): the signed distance between two convex shapes (frames, points, 3), negative where they overlap.

    It is the shortest move that makes them just touch: in any direction, or along `ways`, which point out of `fixed`.
    """
    gaps = []
    for rows in _in_parts(np.arange(len(moving))):
        first, second, frames = moving[rows], fixed[rows], np.arange(len(rows))
        tried = np.broadcast_to(DIRECTIONS, (len(rows), *DIRECTIONS.shape))
        for step in (*_REFINEMENTS, 0):
            widths = _widths(first, second, tried)
            if ways is not None:
                cosines = rot.dot(tried, ways[rows, None])
                widths = np.where(cosines > _GLANCING, widths / np.maximum(cosines, _GLANCING), -np.inf)
            best = tried[frames, widths.argmax(axis=1)]
            aside = rot.unit(rot.cross(best, rot.IDENTITY[np.abs(best).argmin(axis=1)]))
            ring = np.float32(step) * _RING @ np.stack([aside, rot.cross(best, aside)], axis=1)
            tried = np.concatenate([best[:, None], rot.unit(best[:, None] + ring)], axis=1)
        gaps.append(widths.max(axis=1))
    return np.concatenate(gaps)


def way_out(moving: Array, fixed: Array, core: Array, metre: float) -> Array:
    """(frames, 3): the separating direction from `fixed` to `moving`, smoothed so that it does not jump at an edge.

    In a deep overlap it is ambiguous, so it points away from the nearest point of the segment `core`.
    """
    widths = np.concatenate([_widths(moving[rows], fixed[rows], _FINE) for rows in _in_parts(np.arange(len(moving)))])
    gaps = widths.max(axis=1, keepdims=True)
    shares = np.exp((widths - gaps) / (_ROUNDED * metre))
    middles, along = moving.mean(axis=1) - core[0], core[1] - core[0]
    radial = middles - (middles @ along / max(float(along @ along), 1e-12)).clip(0, 1)[:, None] * along
    return rot.unit(lerp(rot.unit(shares @ _FINE), rot.unit(radial), ramp(-gaps / metre, _DEEP)))


def leading_point(points: Array, ways: Array, softness: float) -> Array:
    """(frames, 3): the middle of the skin that is farthest along these directions: a palm, or a fingertip."""
    reach = rot.dot(points, ways[:, None])
    weights = np.exp((reach - reach.max(axis=1, keepdims=True)) / softness)
    return np.einsum("fp,fpi->fi", weights, points) / weights.sum(axis=1, keepdims=True)
