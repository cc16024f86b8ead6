"""The action, cast on the target over a whole clip, and the cues that it gives for any frames of that."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...direction import Direction
from ...maths import rotation as rot
from ...maths.arrays import Array
from ...maths.filters import slope
from ...motion.action import TRUNK, Action
from ...motion.clip import Clip, Support
from ...motion.root_track import Track
from ...motion.sparse_keys import KeyedFrames
from ...settings import Pair, Settings
from ..correspondence.mapping import LimbPoses, Mapping
from ..correspondence.proportions import Proportions
from ..matching.rounds import Mix
from ..people.touching import TouchGoals
from . import follow_through, tone
from .carriage import added
from .cues import Cues
from .effort import Effort, cast_effort, exaggerated
from .follow_through import FreeChain
from .gaits import Gaits, Pacing
from .limbs import LimbGoals, in_step, limb_goals
from .schedule import Footing, plan_footing
from .trunk import TrunkGoals, trunk_goals

_SHOWN_BOUNCE = 0.75  # of a gait's bounce: the examples' tails and necks answer that much of it already
_LUNGE_CARRIES = 0.7  # of the head's lunge: about what the trunk does


@dataclass(frozen=True, eq=False)
class Gestures:
    """Posture, effort and tone."""

    poses: LimbPoses  # the source's, exaggerated
    trunk: TrunkGoals
    limbs: LimbGoals
    effort: Effort


@dataclass(frozen=True, eq=False)
class Stepping:
    """Travel and the contact schedule: of feet and hands on the floor, and of hands on the body."""

    pacing: Pacing
    support: Support  # the source's, without the flight of a gait that the target does not take
    footing: Footing
    edits: Array  # (rows, limbs): the animator's changes to the contacts
    riding: Array  # (chains,): how far each only goes along with the source's legs
    touches: TouchGoals | None = None


@dataclass(frozen=True, eq=False)
class Cast:
    """What is asked of the target. Arrays have the clip's rows."""

    clip: Clip
    keyed: KeyedFrames | None
    action: Action
    gestures: Gestures
    gaits: Gaits
    steps: Stepping
    chains: tuple[FreeChain, ...]
    lags: Array  # as `follow_through.lags`
    root: Track
    walked: Track  # the root's track with the treadmill of a clip in place: the frame in which feet stand still
    follow: Array
    direction: Direction

    def steered(self, mix: Mix, frames: Array) -> Mix:
        """The match, giving way to the target's gait where it takes one, and to a held pose where it is slack."""
        rows = self.clip.fold(frames)
        pacing = self.steps.pacing.cut(rows)
        if pacing.weight.any():
            mix = mix.toward(self.gaits.mix(pacing), pacing.weight)
        slack = (1 - self.action.tone[rows]) * Gaits.heeded(self.follow[rows]) * (1 - self.gaits.mapping.lies_alike)
        return tone.stilled(self.gaits.library, mix, 1 - slack)

    def cues(self, frames: Array) -> Cues:
        rows, shown = self.clip.fold(frames), np.clip(frames, 0, len(self.clip.motion) - 1)
        pins = tuple(replace(pin, points=pin.points[shown], weights=pin.weights[shown]) for pin in self.direction.pins)
        gaits, pacing, trunk = self.gaits, self.steps.pacing.cut(rows), self.gestures.trunk.cut(rows)
        firm = self.action.tone[rows] * Gaits.heeded(self.follow[rows])
        springs = follow_through.turns(gaits.library, self.chains, self.lags[rows], trunk, firm)
        return Cues(
            trunk=trunk,
            limbs=self.gestures.limbs.cut(rows),
            footing=self.steps.footing.cut(rows),
            support=self.steps.support.cut(rows),
            follow=self.follow[rows],
            root=self.root.at(frames),
            walked=self.walked.at(frames),
            edits=self.steps.edits[rows],
            grounded=self.clip.grounded * (1 - pacing.weight * gaits.takes_wing),
            rows=rows,
            goes_on=self.clip.goes_on,
            keyed=self.keyed and self.keyed.cut(rows),
            pins=pins,
            terrain=self.direction.terrain,
            effort=self.gestures.effort.cut(rows),
            tone=self.action.tone[rows],
            pacing=pacing.weight,
            unshown=pacing.unshown * Gaits.heeded(self.follow[rows]),
            riding=self.steps.riding,
            shifts=gaits.shifts(pacing),
            turns=added(springs, gaits.turns(pacing)),
            touches=self.steps.touches and self.steps.touches.cut(rows),
        )


def cast_gestures(
    mapping: Mapping,
    proportions: Proportions,
    clip: Clip,
    action: Action,
    poses: LimbPoses,
    pairs: Sequence[Pair],
    exaggeration: float,
) -> Gestures:
    fps, period = clip.fps, clip.period
    poses = exaggerated(mapping, poses, proportions.neutral, action, pairs, exaggeration)
    striking = action.vigour[:, TRUNK:].max(axis=1, initial=0)
    trunk = trunk_goals(mapping, proportions, poses, clip.support, striking, clip.grounded, fps, period)
    limbs = limb_goals(mapping, proportions, poses, trunk)
    effort = cast_effort(mapping, proportions, action, pairs, exaggeration, fps, period)
    return Gestures(poses, tone.slackened(mapping, trunk, action), limbs, effort)


def cast_steps(
    gaits: Gaits,
    proportions: Proportions,
    clip: Clip,
    keyed: KeyedFrames | None,
    action: Action,
    gestures: Gestures,
    walked: Track,
    settings: Settings,
    direction: Direction,
    follow: Array,
) -> Stepping:
    mapping, body, count = gaits.mapping, gaits.body, len(clip)
    velocity = _velocity(walked, clip) / complex(*body.forward[:2])
    paces = np.abs(velocity) / (proportions.stride * mapping.source.leg_length)
    choices, examples = direction.gaits(settings.gait, count), direction.chosen_examples(count)
    pacing = gaits.pacing(action, velocity / body.leg_length, paces, choices, examples, clip.fps, clip.period)
    pacing = replace(pacing, weight=pacing.weight * Gaits.heeded(follow))
    support = replace(
        clip.support, air=np.maximum(clip.support.air - pacing.weight * action.flight * mapping.source.leg_length, 0)
    )
    edits = direction.contact_edits([set(body.skeleton.subtree(limb.joints[0])) for limb in body.limbs], count)
    footing = plan_footing(
        gaits,
        proportions,
        replace(clip, support=support),
        action,
        gestures.poses,
        gestures.trunk,
        pacing,
        walked,
        settings,
        edits,
        keyed,
    )
    return Stepping(
        pacing, support, footing, edits, in_step(mapping, gaits.library, gestures.poses, action, pacing.weight)
    )


def cast_lags(
    gaits: Gaits, proportions: Proportions, clip: Clip, gestures: Gestures, steps: Stepping, chains: Sequence[FreeChain]
) -> Array:
    if not chains:
        return np.zeros((len(clip), 0, 7), np.float32)
    length, pacing, support, trunk = gaits.body.leg_length, steps.pacing, steps.support, gestures.trunk
    shown = np.maximum(_SHOWN_BOUNCE * gaits.library.paces.any() * support.stepping, pacing.weight)
    offsets = (trunk.points[:, 0] - proportions.usual.trunk[0, 0]) * (1 - shown[:, None])
    offsets += gaits.shifts(pacing) + _LUNGE_CARRIES * gestures.effort.lunge
    velocity = pacing.velocity * complex(*gaits.body.forward[:2])
    tilts = (
        rot.from_vector(rot.to_vector(trunk.tilts) * (1 - pacing.weight[:, None]))
        if pacing.weight.any()
        else trunk.tilts
    )
    driving = follow_through.accelerations(velocity, support.yaw_rate, offsets / length, tilts, clip.fps, clip.period)
    return follow_through.lags(
        np.column_stack([driving, rot.length(gestures.effort.lunge) / length]), clip.fps, clip.period
    )


def _velocity(walked: Track, clip: Clip) -> Array:
    """(rows,) complex: over the ground frame, per second."""
    if not clip.period:
        return slope(walked.path) * clip.fps * np.exp(-1j * walked.heading)
    around = walked.at(np.arange(-1, len(clip) + 1))
    return (slope(around.path) * clip.fps * np.exp(-1j * around.heading))[1:-1]
