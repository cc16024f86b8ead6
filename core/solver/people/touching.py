"""Where each of the target's hands must be for its skin to touch as the source's does."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ...anatomy.anatomy import UP, Anatomy
from ...anatomy.stance import frame_of
from ...maths import rotation as rot
from ...maths.arrays import Array
from ...maths.filters import hold_and_ease, lerp, ramp, saturate, soften
from ...memo import Memo
from ...motion.clip import Clip
from ...people.surfaces import TRUNK, PatchName, gap_between, leading_point, way_out
from ...people.touches import EASE_SECONDS, HANDS, LINE_FROM, Posed, Surfaces, Touch, read_touches
from ...rig.skeleton import Motion
from ..casting.limbs import LimbGoals
from ..correspondence.mapping import Mapping
from ..correspondence.proportions import Proportions
from .frames import BoneFrames, link_of

# In metres on an adult.
_SOFTNESS = 0.012  # skin this near a hand's foremost point is part of the touch
_PRESSED = 0.015  # fingers that curl round a knee overlap its outline this much. A hand sinks no deeper
_SAME_SKIN = 0.005
_STEADYING_SECONDS, _APPROACH_SECONDS = 0.05, 0.2
_FAINT = 1e-3
_MEET = (0.5, 1.0)  # the touch weight at which hands start to meet between dissimilar bodies, and fully do
_SLIDES = 3  # rounds of moving a hand over the skin, into its arm's reach
_GUESS_LIMIT = (0.35, 0.9)  # radians at the shoulder: with no source mesh, a touch that needs this much is dropped
# In arm lengths, as (start, limit) of a soft bound: the wrist's distance from the shoulder, and from its unmoved place.
_REACH, _STRAYS = np.array([0.95, 1.0]), np.array([0.3, 0.45])
_PROP_SCALE = (0.85, 1.2)  # bounds on the scale of a two-handed prop, relative to the arms' scale


@dataclass(frozen=True, eq=False)
class TouchGoals:
    """A column for each hand and what it touches, and a row for each frame."""

    limbs: Array  # (columns,): the target's arm
    chains: Array  # (columns,): its paired chain
    partners: Array  # (columns,): the joint that it touches
    places: Array  # (frames, columns, 3): of the wrist, in the frame of that joint
    turns: Array  # (frames, columns, 3, 3): of the hand, in the same
    normals: Array  # (frames, columns, 3): of the skin, in the same
    aims: Array  # (frames, columns, 3, 3): of the partner, in the ground frame
    weights: Array  # (frames, columns)
    wide: Array  # (frames, columns): 1 where only the direction from one hand to the other is meant

    def cut(self, frames: Array | slice) -> TouchGoals:
        by_frame = ("places", "turns", "normals", "aims", "weights", "wide")
        return replace(self, **{name: getattr(self, name)[frames] for name in by_frame})

    def by_hand(self, body: Anatomy) -> dict[str, Array]:
        """(frames,) bool, by the name of each hand that ever touches or holds."""
        firm, ends = self.weights * (1 - self.wide), np.array([limb.end for limb in body.limbs])
        marks = firm @ _involved(self, ends).T > 0.5
        return {body.skeleton.names[end]: column for end, column in zip(ends, marks.T, strict=True) if column.any()}


def _involved(goals: TouchGoals, ends: Array) -> Array:
    """(limbs, columns) bool: the limb's hand touches, or is touched by the other."""
    is_toucher: Array = ends[:, None] == ends[goals.limbs]
    return is_toucher | (ends[:, None] == goals.partners)


def cast_touches(
    memo: Memo, mapping: Mapping, proportions: Proportions, clip: Clip, limbs: LimbGoals, edits: Array
) -> TouchGoals | None:
    """The target's touch goals, or None. A hand has none on frames where `edits` (rows, limbs) change its contact."""
    bodies = memo.keep("surfaces", (mapping,), partial(_Bodies.of, mapping))
    if not bodies.chains:
        return None
    frames = BoneFrames(mapping, proportions.corrections)
    likeness = min(mapping.slack_likeness, proportions.body_likeness)
    goals = memo.keep("touches", (limbs,), lambda: _Touching(bodies, frames, clip, limbs.rotations).goals(likeness))
    if goals is None or not edits.any():
        return goals
    involved = _involved(goals, np.array([limb.end for limb in mapping.target.limbs]))
    edited = hold_and_ease(((edits != 0) @ involved).astype(np.float32), EASE_SECONDS * clip.fps, clip.period)
    return replace(goals, weights=goals.weights * (1 - edited))


@dataclass(frozen=True, eq=False)
class _Bodies:
    source: Surfaces
    target: Surfaces
    chains: dict[int, int]  # by side, of the arms whose touches need casting
    links: Array  # (joints,): the link that turns each of the target's

    @staticmethod
    def of(mapping: Mapping) -> _Bodies:
        # Without a mesh the thumb's pose is unknown, and one that sticks out would hold the palm off the skin.
        source, target = (Surfaces(body, mapping.source.skin is not None) for body in (mapping.source, mapping.target))
        chains = {
            side: number
            for side in source.arms.keys() & target.arms.keys()
            if (number := mapping.chain_of_limb.get(mapping.target.limbs.index(target.arms[side]))) is not None
            and mapping.chains[number].source.limb == mapping.source.limbs.index(source.arms[side])
        }
        if chains and mapping.sameness == 1 and _have_one_skin(source, target):
            chains = {}
        links = [link_of(mapping, joint) or 0 for joint in range(len(mapping.target.skeleton) * bool(chains))]
        return _Bodies(source, target, chains, np.array(links))


def _have_one_skin(source: Surfaces, target: Surfaces) -> bool:
    if source.guesswork or target.guesswork:
        return bool(source.guesswork and target.guesswork)
    radii = (
        [rot.length(each.patches[name].points) / each.metre for each in (source, target)]
        for name in source.patches.keys() & target.patches.keys()
    )
    return all(max(abs(a.max() - b.max()), abs(a.min() - b.min())) < _SAME_SKIN for a, b in radii)


def _within(points: Array, centres: Array, radii: Array) -> Array:
    """`points`, softly limited to a sphere about `centres`. `radii` are the limit's start and end."""
    return centres + rot.unit(points - centres) * saturate(rot.length(points - centres), *radii)[:, None]


class _Touching:
    """Casts one clip's touches on the target, which is posed here by the source's rotations alone."""

    def __init__(self, bodies: _Bodies, frames: BoneFrames, clip: Clip, rotations: Array) -> None:
        """`rotations` are (rows, links, 3, 3)."""
        self._bodies, self._frames, self._clip = bodies, frames, clip
        body, rotations = bodies.target.body, rotations[:, bodies.links]
        heads, positions = body.skeleton.heads, np.zeros(rotations.shape[:3], np.float32)
        for joint in body.primary[1:]:
            parent = body.skeleton.parents[joint]
            positions[:, joint] = positions[:, parent] + rotations[:, parent] @ (heads[joint] - heads[parent])
        self._source = Posed(bodies.source, clip.motion.cut(slice(len(clip))))
        self._target = Posed(bodies.target, Motion(positions, rotations, clip.fps))

    def goals(self, likeness: float) -> TouchGoals | None:
        """Hands meet on any body with two. Touching the body and holding a prop are weighted by `likeness`."""
        chains, target = self._bodies.chains, self._bodies.target
        found = read_touches(self._source, self._clip.support.down, self._clip.period, on_body=likeness > 0)
        touches, holding = {(touch.side, touch.patch): touch for touch in found.touches}, found.holding * likeness
        if holding.any():
            touches.setdefault((1, HANDS), Touch(1, HANDS, 0 * holding, 0 * holding))
        columns = []
        for (side, name), touch in touches.items():
            if not ({side, *name[1:] * (name == HANDS)} <= chains.keys() and name in target.patches):
                continue
            (places, normals), weights, wide = self._placed(touch), touch.eased * likeness, 0 * holding
            if name == HANDS:
                meeting = lerp(ramp(touch.eased, _MEET), touch.eased, likeness)
                weights, wide = np.maximum(meeting, holding), found.wide * (1 - touch.eased)
                places = lerp(places, self._in_line(places, touch), (holding / weights.clip(1e-6))[:, None])
            elif self._bodies.source.guesswork:
                arm, plain = target.arms[side], self._target.wrists(side, name)
                spans = rot.length(plain - self._target.place(arm.joints[0], name))
                moves = rot.length(places - plain) / np.maximum(spans, arm.length / 2)
                moves = hold_and_ease(moves, _APPROACH_SECONDS * self._clip.fps, self._clip.period)
                weights = weights * (1 - ramp(moves, _GUESS_LIMIT))
            limb, partner = target.body.limbs.index(target.arms[side]), target.patches[name].joint
            turns, aims = self._target.turns(side, name), self._target.motion.rotations[:, partner]
            columns.append((limb, chains[side], partner, places, turns, normals, aims, weights, wide))
        if not columns:
            return None
        limbs, paired, partners, *by_frame = zip(*columns, strict=True)
        stacked = (np.stack(values, axis=1).astype(np.float32) for values in by_frame)
        return TouchGoals(np.array(limbs), np.array(paired), np.array(partners), *stacked)

    def _turn(self, name: PatchName) -> Array:
        return self._frames.in_stance(self._bodies.target.patches[name].joint)

    def _scaled(self, side: int) -> Array:
        """(frames, 3): the source's wrist-to-wrist vector at the target's size, in the other hand's frame."""
        source, target = self._bodies.source, self._bodies.target
        arms, hands = target.arms[side].length / source.arms[side].length, self._hand_scale(side)
        scale = arms if source.guesswork or target.guesswork else np.clip(hands, *np.multiply(_PROP_SCALE, arms))
        points, clip = self._source.motion.positions, self._clip
        lines = points[:, source.arms[side].end] - points[:, source.arms[-side].end]
        lines = rot.rotate(rot.about_z(self._frames.mapping.yaw - clip.track.at(np.arange(len(clip))).heading), lines)
        return rot.unrotate(self._target.motion.rotations[:, target.arms[-side].end], lines) * scale

    def _in_line(self, places: Array, touch: Touch) -> Array:
        """Wrist places for a two-handed hold.

        They keep the source's line. If the hands also touch, the skin spaces them.
        """
        scaled, source = self._scaled(touch.side), self._source.wrists(touch.side, HANDS)
        has_line = ramp(rot.length(source) / self._bodies.source.arms[touch.side].length, LINE_FROM)
        on_line = rot.unit(scaled) * rot.dot(places, rot.unit(scaled))[:, None]
        return lerp(scaled, lerp(places, on_line, has_line[:, None]), touch.eased[:, None])

    def _hand_scale(self, side: int) -> float:
        return self._bodies.target.hands[side].size / self._bodies.source.hands[side].size

    def _spread(self, values: Array, rows: Array, weights: Array | float, seconds: float) -> Array:
        """(frames, columns): a weighted Gaussian mean of `values`, known only on `rows`.

        It fades to 0 away from them.
        """
        whole = np.zeros((len(self._clip), values.shape[1] + 1), np.float32)
        whole[rows, :-1], whole[rows, -1] = values, 1
        whole[rows] *= np.reshape(weights, (-1, 1))
        whole = soften(whole, seconds * self._clip.fps, self._clip.period)
        return whole[:, :-1] / (whole[:, -1:] + _FAINT)

    def _steadied(self, values: Array, rows: Array) -> Array:
        return self._spread(values, rows, 1.0, _STEADYING_SECONDS)[rows]

    def _placed(self, touch: Touch) -> tuple[Array, Array]:
        """The wrist's places and the skin's normals, each (frames, 3). The touch's offset extends over its approach."""
        plain = self._target.wrists(touch.side, touch.patch)
        if not len(rows := self._source.samples(touch.patch, marks := touch.firm > _FAINT)):
            return plain, 0 * plain + UP
        places, normals = self._on_skin(touch.side, touch.patch, rows)
        shoulders = self._target.place(self._bodies.target.arms[touch.side].joints[0], touch.patch)
        reach = rot.length(plain - shoulders)
        exact = np.column_stack([places - plain[rows], normals, rot.length(places - shoulders[rows]) - reach[rows]])
        sampled, rows = rows, np.flatnonzero(marks)
        exact = np.column_stack([np.interp(rows, sampled, column) for column in exact.T])
        mixed = self._spread(exact, rows, np.square(touch.firm[rows]), _APPROACH_SECONDS)
        mixed[rows] = lerp(mixed[rows], exact, np.square(touch.firm[rows] / touch.eased[rows]).clip(0, 1)[:, None])
        places = plain + mixed[:, :3]
        if touch.patch != HANDS:  # keep the distance from the shoulder, since an elbow flips if the wrist comes close
            places = shoulders + rot.unit(places - shoulders) * np.maximum(reach + mixed[:, 6], reach / 2)[:, None]
        return places, rot.unit(mixed[:, 3:6] + _FAINT * UP)

    def _on_skin(self, side: int, name: PatchName, rows: Array) -> tuple[Array, Array]:
        """Wrist places that put the hand on the matching spot of skin with the source's gap, and the normals there."""
        source, target, turn = self._bodies.source, self._bodies.target, self._turn(name)
        (source_shape, under), (hand, patch) = (each.shapes(side, name, rows) for each in (self._source, self._target))
        wrists = self._source.wrists(side, name)[rows]
        source_shape = source_shape + wrists[:, None]
        ways = rot.unit(self._steadied(way_out(source_shape, under, source.patches[name].core, source.metre), rows))
        gaps, normals = self._gaps(side, name, rows, gap_between(source_shape, under, ways)), ways @ turn.T
        touched = self._onto_target_patch(name, leading_point(source_shape, -ways, _SOFTNESS * source.metre))
        places = touched - leading_point(hand, -normals, _SOFTNESS * target.metre)
        # Smooth only the correction for the target's build, so that a clap stays sharp.
        plain = wrists @ turn.T * (target.metre / source.metre)
        places = plain + self._steadied(places - plain, rows)

        def settled(places: Array) -> Array:
            return places + normals * (gaps - gap_between(hand + places[:, None], patch, normals))[:, None]

        places = settled(places)
        if name == HANDS:
            return places, normals
        arm, core = target.arms[side], target.patches[name].core
        shoulders, unmoved = (self._target.place(joint, name)[rows] for joint in (arm.joints[0], arm.end))
        # The matching spot on a huge head may be out of reach, or far from the arm's pose. Slide to a nearer one.
        for _ in range(_SLIDES):
            nearer = _within(_within(places, unmoved, _STRAYS * arm.length), shoulders, _REACH * arm.length)
            if np.abs(nearer - places).max() < _FAINT * target.metre:
                break
            before, after = (way_out(hand + each[:, None], patch, core, target.metre) for each in (places, nearer))
            normals = rot.unit(normals + self._steadied(after - before, rows))
            places = settled(nearer)
        if name[1]:
            for part in sorted(TRUNK.keys() & {part for part, _ in source.patches.keys() & target.patches.keys()}):
                places = places + self._out_of((part, 0), side, name, rows, places)
        return _within(places, shoulders, (1 + _REACH) / 2 * arm.length), normals

    def _out_of(self, other: PatchName, side: int, name: PatchName, rows: Array, places: Array) -> Array:
        """The moves that take a hand out of another part, since a stout belly may cover a thigh."""
        target, posed = self._bodies.target, self._target
        turns = rot.compose(posed.turns(side, other), rot.inverse(posed.turns(side, name)))[rows]
        wrists = posed.wrists(side, other)[rows] + rot.rotate(turns, places - posed.wrists(side, name)[rows])
        hand, patch = posed.shapes(side, other, rows)
        depths = -gap_between(hand := hand + wrists[:, None], patch) - _PRESSED * target.metre
        if depths.max() <= 0:
            return 0 * places
        depths += np.minimum(self._source.gaps(side, other, rows), 0) * target.metre
        ways = way_out(hand, patch, target.patches[other].core, target.metre)
        return self._steadied(rot.unrotate(turns, ways) * np.maximum(depths, 0)[:, None], rows)

    def _gaps(self, side: int, name: PatchName, rows: Array, gaps: Array) -> Array:
        """The source's gaps, converted to the target's scale and hands."""
        source, target, clip = self._bodies.source, self._bodies.target, self._clip
        gaps = gaps / source.metre
        if source.guesswork and not target.guesswork:
            gaps = self._source.believed(gaps, rows, clip.period)
        if name == HANDS and bool(source.guesswork) == bool(target.guesswork):
            # Fingers that lace or wrap make two hands' outlines overlap.
            return gaps * np.where(gaps < 0, self._hand_scale(side) * source.metre, target.metre).astype(np.float32)
        gaps = np.maximum(gaps, -_PRESSED if bool(source.guesswork) == bool(target.guesswork) else 0)
        return (gaps - target.hands[side].sinks * (name != HANDS)) * target.metre

    def _onto_target_patch(self, name: PatchName, points: Array) -> Array:
        """Map points near the source's patch to the same relative places in the bounding box of the target's."""
        source, target = self._bodies.source, self._bodies.target
        source_shape, turn = source.patches[name], self._turn(name)
        along = UP if source_shape.span is None else source_shape.span[1] - source_shape.span[0]
        axes = source.hands[name[1]].axes if name == HANDS else frame_of(along, source.body.forward + 1e-3 * UP)
        (low, size), (target_low, target_size) = source_shape.box(axes), target.patches[name].box(turn @ axes)
        inside: Array = (points @ axes - low).clip(0, size)
        outside = (points @ axes - low - inside) * (target.metre / source.metre)
        return (target_low + inside * target_size / size + outside) @ (turn @ axes).T
