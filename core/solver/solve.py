"""The whole method, stage by stage: match and blend, goals, one solve, channels."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..maths.arrays import Array
from ..motion.root_track import Track
from ..rig.armature import Channels
from ..steps import Steps
from . import published
from .casting import locking
from .casting.cues import follow_weights
from .casting.schedule import Footing
from .matching.rounds import Mix
from .matching.variation import wandering
from .plan import Goals, Plan
from .posing import feet, whole_body
from .posing.body import Matched
from .posing.pose import GROUND, Pose


@dataclass(frozen=True, eq=False)
class Solved:
    channels: Channels  # of `Plan.channels.bones`
    root: Track
    examples: Array  # (frames,): which of the library's clips has most part in each frame
    down: Array  # (frames, limbs) bool
    # What `ChannelSolver.carry_out` made the channels from.
    pose: Pose
    blended: dict[str, Array]
    heights: Array  # (frames,): of the animator's ground under the root, above the level floor


def solve(plan: Plan, start: int, stop: int) -> Steps[Solved]:
    """Frames `start` to `stop` of the source, counted from 0."""
    clip, goals, frames = plan.clip, plan.goals, np.arange(start, stop)
    posed = _window(plan, frames, whole_body.margin(clip.fps))
    terrain = feet.terrain_margin(clip.fps) if goals and goals.direction.terrain else 0
    seen = _window(plan, posed, locking.margin(clip.fps) + terrain)
    own, around = _within(frames, posed), _within(posed, seen)

    mix = yield from plan.matcher.mix(seen)
    yield None
    matched = plan.body.blend(mix, wandering(plan.settings, seen, clip.fps, clip.period))
    yield None
    if goals is None:
        pose, down, heights = matched.pose, matched.down > 0.5, np.zeros(len(frames), np.float32)
        if plan.copied is not None:
            published.copy_back(pose, plan.mapping, plan.copied[clip.fold(seen)])
    else:
        footing = _footing(plan, goals, matched, seen).cut(around)
        yield None
        body, cues = goals.whole_body, plan.cues(goals, posed)
        follow = follow_weights(plan.mapping, body.proportions, body.pairs, cues)
        pose, _ = yield from body.solve(matched.cut(around), cues, follow, footing, clip.fps, wanted=own)
        down, heights = footing.down & (footing.near > 0.5), footing.under_trunk[own, 0]
    yield None
    return _channels(plan, pose.cut(own), mix.cut(around).cut(own), frames, down[own], heights)


def _window(plan: Plan, frames: Array, margin: int) -> Array:
    if plan.goals is None:
        return frames
    if plan.keyed is not None:
        margin += 3 * int(np.diff(np.flatnonzero(np.tile(plan.keyed.marks, 2))).max())
    start, stop = frames[0] - margin, frames[-1] + 1 + margin
    return np.arange(start, stop) if plan.clip.period else np.arange(max(start, 0), min(stop, len(plan.clip)))


def _within(frames: Array, window: Array) -> slice:
    return slice(frames[0] - window[0], frames[-1] + 1 - window[0])


def _footing(plan: Plan, goals: Goals, matched: Matched, frames: Array) -> Footing:
    body, mapping, fps, plants = plan.body, plan.mapping, plan.clip.fps, plan.settings.plant_feet
    cues, walked, proportions = plan.cues(goals, frames), goals.walked.at(frames), goals.whole_body.proportions
    follow = follow_weights(mapping, proportions, goals.whole_body.pairs, cues)
    edits = goals.edits[plan.clip.fold(frames)]
    tips, down = feet.matched_feet(body, mapping, proportions, matched, cues, follow)
    tips, down = feet.hold_matched(body, tips, np.where(edits, edits > 0, down & plants), walked, fps, edits > 0)
    footing = feet.choose_feet(body, mapping, matched, tips, down, cues, follow, plants)
    if plants:
        footing = feet.clear_floor(body, mapping, footing, locking.ground_speeds(footing.tips, walked, fps))
        footing = replace(footing, twists=locking.twists(footing.down, walked, fps))
    return feet.over_terrain(body, mapping, footing, cues, fps)


def _channels(plan: Plan, pose: Pose, mix: Mix, frames: Array, down: Array, heights: Array) -> Solved:
    pose.points[:, :GROUND, 2] += plan.settings.floor_offset
    pose.points[:, GROUND, 2] = heights
    root = plan.root.at(frames)
    blended = plan.channels.blend(mix, wandering(plan.settings, frames, plan.clip.fps, plan.clip.period))
    spare = blended | {"locations": np.copy(blended["locations"])}
    channels = plan.channels.carry_out(spare, pose.cut(slice(None)), root)
    strongest = mix.clips[np.arange(len(frames)), mix.weights.argmax(axis=1)]
    return Solved(channels, root, strongest, down, pose, blended, heights)
