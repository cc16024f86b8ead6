"""Where each of the target's hands must be for its skin to touch as the source's does."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...anatomy.anatomy import UP
from ...anatomy.stance import frame_of
from ...maths import rotation as rot
from ...maths.arrays import Array
from ...maths.filters import lasting, lerp, soften
from ...memo import Memo
from ...motion.clip import Clip
from ...people.surfaces import PatchName, gap_between, leading_point
from ...people.touches import EASE_SECONDS, HANDS, Surfaces, read_touches
from ...rig.skeleton import Motion
from ..casting.limbs import LimbGoals
from ..correspondence.mapping import Mapping
from ..correspondence.proportions import Proportions
from .frames import BoneFrames, link_of

# In metres on an adult.
_SOFTNESS = 0.012  # skin this near a hand's foremost point is part of the touch
_PRESSED = 0.008  # a hand sinks no deeper into the body
_SAME_SKIN = 0.005
_STEADYING_SECONDS = 0.04
_SLIDES = 3  # rounds of moving the hand onto the skin
_PROP_SCALE = (0.85, 1.2)  # against the arms: what two hands hold is as large as they are, within this


@dataclass(frozen=True, eq=False)
class TouchGoals:
    """A column for each hand and what it touches, and a row for each frame."""

    limbs: Array  # (columns,): the target's arm
    chains: Array  # (columns,): its paired chain
    partners: Array  # (columns,): the joint that it touches
    places: Array  # (frames, columns, 3): of the wrist, in the frame of that joint
    turns: Array  # (frames, columns, 3, 3): of the hand, in the same
    weights: Array  # (frames, columns)
    slack: Array  # (frames, columns): 1 where only the direction from one hand to the other is meant

    def cut(self, frames: Array) -> TouchGoals:
        by_frame = {name: getattr(self, name)[frames] for name in ("places", "turns", "weights", "slack")}
        return replace(self, **by_frame)


def cast_touches(
    memo: Memo, mapping: Mapping, proportions: Proportions, clip: Clip, limbs: LimbGoals, edits: Array
) -> TouchGoals | None:
    """`edits` (rows, limbs) are the animator's changes to the contacts. Where they say, a hand lets go of the skin."""

    def cast() -> TouchGoals | None:
        motion = clip.motion.cut(slice(len(clip)))
        return Touching(mapping).goals(motion, clip.support.down, limbs.rotations, proportions.corrections, clip.period)

    goals = memo.keep("touches", (limbs,), cast)
    if goals is None or not edits.any():
        return goals
    edited = lasting((edits[:, goals.limbs] != 0).astype(np.float32), EASE_SECONDS * clip.fps, clip.period)
    return replace(goals, weights=goals.weights * (1 - edited))


class Touching:
    """Casts the source's touches on the target."""

    def __init__(self, mapping: Mapping) -> None:
        self._mapping, self._source, self._target = mapping, Surfaces(mapping.source), Surfaces(mapping.target)
        limbs = {side: mapping.target.limbs.index(arm) for side, arm in self._target.arms.items()}
        chains = {side: mapping.chain_of_limb[limb] for side, limb in limbs.items() if limb in mapping.chain_of_limb}
        models = {side: mapping.source.limbs.index(arm) for side, arm in self._source.arms.items()}
        self._chains = {side: n for side, n in chains.items() if mapping.chains[n].source.limb == models.get(side)}
        if self._chains and mapping.sameness == 1 and self._have_one_skin():
            self._chains = {}

    def _have_one_skin(self) -> bool:
        source, target = self._source, self._target
        if source.slack or target.slack:
            return bool(source.slack and target.slack)
        girths = (
            np.array(
                [np.std(rot.length(each.patches[name].points)) for name in source.patches if name in target.patches]
            )
            / each.metre
            for each in (source, target)
        )
        sizes = (
            np.array([rot.length(each.patches[name].points).max() for name in source.patches if name in target.patches])
            / each.metre
            for each in (source, target)
        )
        return bool(np.abs([np.subtract(*girths), np.subtract(*sizes)]).max() < _SAME_SKIN)

    def goals(
        self, motion: Motion, down: Array, rotations: Array, corrections: Array, period: int = 0
    ) -> TouchGoals | None:
        """`motion` and `down` are the source's rows, and `rotations` (rows, links, 3, 3) the target's.

        One frame does not tell a touch from a hand that sweeps past, so there only the hands' meeting counts.
        """
        if not self._chains:
            return None
        mapping, target, likeness = self._mapping, self._target, self._mapping.body_likeness
        found = read_touches(self._source, motion, down, period, on_body=len(motion) > 1 and likeness > 0)
        weights = {
            (touch.side, touch.patch): touch.eased * (touch.patch == HANDS or likeness) for touch in found.touches
        }
        if (holding := found.holding * likeness).any():
            weights.setdefault((1, HANDS), 0 * holding)
        frames, columns = BoneFrames(mapping, corrections), []
        links = np.array([link_of(mapping, joint) or 0 for joint in range(len(mapping.target.skeleton))])
        for (side, name), weight in weights.items():
            if not ({side, *name[1:] * (name == HANDS)} <= self._chains.keys() and name in target.patches):
                continue
            hand, partner = target.hands[side].patch.joint, target.patches[name].joint
            places, slack = self._scaled(side, name, motion, frames), 0 * weight
            if len(rows := np.flatnonzero(weight > 0)):
                moves = np.zeros_like(places)
                moves[rows] = (
                    self._beside(side, name, motion.cut(rows), rotations[rows][:, links], frames) - places[rows]
                )
                shares = (weight > 0)[:, None].astype(np.float32)
                moves, shares = (soften(each, _STEADYING_SECONDS * motion.fps, period) for each in (moves, shares))
                beside = places[rows] + moves[rows] / shares[rows]
                on_skin = self._on_skin(side, name, motion.cut(rows), rotations[rows][:, links], beside, frames)
                places[rows] = lerp(
                    places[rows],
                    on_skin,
                    (weight / np.maximum(weight, holding * (name == HANDS)).clip(1e-9))[rows, None],
                )
            if name == HANDS:
                slack, weight = found.wide * (1 - weight), np.maximum(weight, holding)
            turns = rot.compose(rot.inverse(rotations[:, links[partner]]), rotations[:, links[hand]])
            limb = mapping.target.limbs.index(target.arms[side])
            columns.append((limb, self._chains[side], partner, places, turns, weight, slack))
        if not columns:
            return None
        limbs, chains, partners, *by_frame = zip(*columns, strict=True)
        stacked = (np.stack(values, axis=1).astype(np.float32) for values in by_frame)
        return TouchGoals(np.array(limbs), np.array(chains), np.array(partners), *stacked)

    def _scaled(self, side: int, name: PatchName, motion: Motion, frames: BoneFrames) -> Array:
        """The wrist as the source has it, at the target's size."""
        source, target = self._source, self._target
        arms = target.arms[side].length / source.arms[side].length
        hands = np.divide(*(rot.length(each.hands[side].patch.points).max() for each in (target, source)))
        scale = arms if source.slack or target.slack else np.clip(hands, *np.multiply(_PROP_SCALE, arms))
        return source.wrists(side, name, motion) @ frames.in_stance(target.patches[name].joint).T * scale

    def _beside(self, side: int, name: PatchName, motion: Motion, rotations: Array, frames: BoneFrames) -> Array:
        """The wrist, with the same part of the hand at the same place in the patch's box."""
        source, target = self._source, self._target
        model, patch = source.patches[name], target.patches[name]
        turn, ways = frames.in_stance(patch.joint), source.gaps(side, name, motion)[1]
        leading = leading_point(source.shapes(side, name, motion.rotations)[0], -ways, _SOFTNESS * source.metre)
        along = UP if model.span is None else model.span[1] - model.span[0]
        axes = source.hands[name[1]].axes if name == HANDS else frame_of(along, source.body.forward + 1e-3 * UP)
        (low, size), (target_low, target_size) = model.box(axes), patch.box(turn @ axes)
        touched: Array = (leading + source.wrists(side, name, motion)) @ axes - low
        inside = touched.clip(0, size)
        place = target_low + inside * target_size / size + (touched - inside) * target.metre / source.metre
        hand = target.shapes(side, name, rotations)[0]
        return place @ (turn @ axes).T - leading_point(hand, -ways @ turn.T, _SOFTNESS * target.metre)

    def _on_skin(
        self, side: int, name: PatchName, motion: Motion, rotations: Array, wrists: Array, frames: BoneFrames
    ) -> Array:
        """The wrists, moved in or out until the gap is the source's."""
        source, target = self._source, self._target
        wanted, ways = source.gaps(side, name, motion)
        if not target.slack:
            wanted -= wanted.clip(-source.slack, source.slack)
            # Fingers that lace or wrap make two hands' outlines overlap.
            wanted = wanted if name == HANDS and not source.slack else np.maximum(wanted, -_PRESSED)
        hand, patch = target.shapes(side, name, rotations)
        ways = ways @ frames.in_stance(target.patches[name].joint).T
        for _ in range(_SLIDES):
            gaps, outward = gap_between(hand + wrists[:, None].astype(np.float32), patch)
            steps = (wanted * target.metre - gaps) / np.maximum(rot.dot(outward, ways), 0.7)
            wrists = wrists + steps[:, None] * np.where(gaps[:, None] > 0, outward, ways)
        return wrists
