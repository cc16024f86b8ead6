"""The action cast on the target for a whole clip, and the goals (`Cues`) that it gives for any frames."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...anatomy.anatomy import Anatomy
from ...direction import Direction
from ...maths import rotation as rot
from ...maths.arrays import Array, has_any
from ...maths.filters import slope
from ...memo import once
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
from .limbs import LimbGoals, gait_synchrony, limb_goals
from .schedule import Footing, plan_footing
from .trunk import TrunkGoals, trunk_goals

_SHOWN_BOUNCE = 0.75  # of a gait's bounce: the examples' tails and necks already respond to this much
_LUNGE_CARRIES = 0.7  # of the head's lunge: about how far the trunk moves


@dataclass(frozen=True, eq=False)
class Gestures:
    """Posture, effort and tone."""

    poses: LimbPoses  # the source's, exaggerated
    trunk: TrunkGoals
    limbs: LimbGoals
    effort: Effort


@dataclass(frozen=True, eq=False)
class Stepping:
    """The gait, and the contacts: of feet and hands with the floor, and of hands with the body."""

    pacing: Pacing
    support: Support  # the source's, without the flight of a gait that the target does not take
    footing: Footing
    edits: Array  # (rows, limbs): the animator's changes to the contacts
    synchrony: Array  # (chains,): as `limbs.gait_synchrony`
    touches: TouchGoals | None = None


@dataclass(frozen=True, eq=False)
class Cast:
    """The target's goals over a whole clip. Arrays have the clip's rows."""

    clip: Clip
    keyed: KeyedFrames | None
    action: Action
    gestures: Gestures
    gaits: Gaits
    steps: Stepping
    chains: tuple[FreeChain, ...]
    driving: Array  # as `spring_drive`
    root: Track
    floor_track: Track  # the root's track plus the treadmill of a clip in place. Planted feet are still in it
    follow: Array
    direction: Direction

    def steered(self, mix: Mix, frames: Array) -> Mix:
        """The match, blended toward the target's gait where it takes one, and toward a held pose where it is slack."""
        rows = self._rows(frames)
        if has_any(self.steps.pacing.weight[rows]):
            pacing = self.steps.pacing.cut(rows)
            mix = mix.toward(self.gaits.mix(pacing), pacing.weight)
        if not has_any(slack := 1 - self.action.tone[rows]):
            return mix
        slack = slack * Gaits.procedural_share(self.follow[rows]) * (1 - self.gaits.mapping.slack_likeness)
        return tone.with_held_pose(self.gaits.library, mix, 1 - slack)

    def _rows(self, frames: Array) -> Array | slice:
        """The clip's rows for consecutive `frames`."""
        is_within = frames[0] >= 0 and frames[-1] < len(self.clip)
        return slice(frames[0], frames[-1] + 1) if is_within else self.clip.fold(frames)

    def cues(self, frames: Array) -> Cues:
        """The goals on consecutive `frames`. They may share memory with the plan, so they must not be changed."""
        rows, gaits, pacing = self._rows(frames), self.gaits, self.steps.pacing
        pins = tuple(
            replace(pin, points=pin.points.take(frames, 0, mode="clip"), weights=pin.weights.take(frames, mode="clip"))
            for pin in self.direction.pins
        )
        return Cues(
            trunk=self.gestures.trunk.cut(rows),
            limbs=self.gestures.limbs.cut(rows),
            footing=self.steps.footing.cut(rows),
            support=self.steps.support.cut(rows),
            follow=self.follow[rows],
            root=self.root.at(frames),
            floor_track=self.floor_track.at(frames),
            edits=self.steps.edits[rows],
            grounded=self.clip.grounded * (1 - pacing.weight[rows] * gaits.always_flies),
            rows=self.clip.fold(frames),
            is_live=self.clip.is_live,
            keyed=self.keyed and self.keyed.cut(rows),
            pins=pins,
            terrain=self.direction.terrain,
            effort=self.gestures.effort.cut(rows),
            tone=self.action.tone[rows],
            gait_weight=pacing.weight[rows],
            lacks_example=pacing.lacks_example[rows] * Gaits.procedural_share(self.follow[rows]),
            synchrony=self.steps.synchrony,
            touches=self.steps.touches and self.steps.touches.cut(rows),
        )

    def with_secondary_motion(self, cues: Cues) -> Cues:
        """`cues`, with the trunk's motion in a procedural gait and with follow-through. The feet need neither."""
        gaits, pacing = self.gaits, self.steps.pacing.cut(cues.rows)
        turns = gaits.turns(pacing)
        if self.chains:
            lags = follow_through.lags(self.driving, cues.rows, self.clip.fps, self.clip.period)
            firm = cues.tone * Gaits.procedural_share(cues.follow)
            turns = added(follow_through.turns(gaits.library, self.chains, lags, cues.trunk, firm), turns)
        return replace(cues, shifts=gaits.shifts(pacing), turns=turns)


def cast_gestures(
    mapping: Mapping,
    proportions: Proportions,
    clip: Clip,
    action: Action,
    poses: LimbPoses,
    pairs: Sequence[Pair],
    exaggeration: float,
) -> Gestures:
    """The goals for posture, effort and tone, which do not depend on the steps."""
    fps, period = clip.fps, clip.period
    poses = exaggerated(mapping, poses, proportions.neutral, action, pairs, exaggeration)
    striking = action.intensity[:, TRUNK:].max(axis=1, initial=0)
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
    floor_track: Track,
    settings: Settings,
    direction: Direction,
    follow: Array,
) -> Stepping:
    """Choose the gait for each frame, and plan where and when each limb is put down."""
    mapping, body, count = gaits.mapping, gaits.body, len(clip)
    velocity = _velocity(floor_track, clip) / complex(*body.forward[:2])
    paces = np.abs(velocity) / (proportions.path_scale * mapping.source.leg_length)
    choices, examples = direction.gaits(settings.gait, count), direction.chosen_examples(count)
    pacing = gaits.pacing(action, velocity / body.leg_length, paces, choices, examples, clip.fps, clip.period)
    pacing = replace(pacing, weight=pacing.weight * Gaits.procedural_share(follow))
    support = replace(
        clip.support, air=np.maximum(clip.support.air - pacing.weight * action.flight * mapping.source.leg_length, 0)
    )
    edits = direction.contact_edits(_limb_joints(body), count)
    footing = plan_footing(
        gaits,
        proportions,
        replace(clip, support=support),
        action,
        gestures.poses,
        gestures.trunk,
        pacing,
        floor_track,
        settings,
        edits,
        keyed,
    )
    return Stepping(
        pacing, support, footing, edits, gait_synchrony(mapping, gaits.library, gestures.poses, action, pacing.weight)
    )


def spring_drive(
    gaits: Gaits, proportions: Proportions, clip: Clip, gestures: Gestures, steps: Stepping, chains: Sequence[FreeChain]
) -> Array:
    """(rows, 7): what drives the follow-through springs: the trunk's planned accelerations, and the lunge's size."""
    if not chains:
        return np.zeros((len(clip), 7), np.float32)
    length, pacing, support, trunk = gaits.body.leg_length, steps.pacing, steps.support, gestures.trunk
    shown = np.maximum(_SHOWN_BOUNCE * gaits.library.paces.any() * support.stepping, pacing.weight)
    offsets = (trunk.points[:, 0] - proportions.usual.trunk[0, 0]) * (1 - shown[:, None])
    offsets += gaits.shifts(pacing) + _LUNGE_CARRIES * gestures.effort.lunge
    velocity = pacing.velocity * complex(*gaits.body.forward[:2])
    tilts = (
        rot.from_vector(rot.to_vector(trunk.tilts) * (1 - pacing.weight[:, None]))
        if has_any(pacing.weight)
        else trunk.tilts
    )
    driving = follow_through.accelerations(velocity, support.yaw_rate, offsets / length, tilts, clip.fps, clip.period)
    return np.concatenate([driving, rot.length(gestures.effort.lunge)[:, None] / length], axis=1, dtype=np.float32)


def _velocity(floor_track: Track, clip: Clip) -> Array:
    """(rows,) complex: the velocity per second, in the ground frame's axes."""
    if not clip.period:
        return slope(floor_track.path) * clip.fps * np.exp(-1j * floor_track.heading)
    around = floor_track.at(np.arange(-1, len(clip) + 1))
    return (slope(around.path) * clip.fps * np.exp(-1j * around.heading))[1:-1]


@once
def _limb_joints(body: Anatomy) -> list[set[int]]:
    return [set(body.skeleton.subtree(limb.joints[0])) for limb in body.limbs]
