"""The stages that solve any run of frames of a plan: match and blend, one solve, channels."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..maths.arrays import Array
from ..motion.root_track import Track
from ..rig.armature import Channels
from ..steps import Steps
from . import published
from .casting.cues import follow_weights
from .casting.schedule import Footing
from .matching.rounds import Mix
from .matching.variation import variation_noise
from .plan import Plan
from .posing import feet
from .posing.pose import GROUND, Pose


@dataclass(frozen=True, eq=False)
class Solved:
    channels: Channels  # of `Plan.channels.bones`
    root: Track
    examples: Array  # (frames,): the library clip with the largest weight on each frame
    down: Array  # (frames, limbs) bool
    # The inputs that `ChannelSolver.to_channels` was given.
    pose: Pose
    blended: dict[str, Array]
    heights: Array  # (frames,): of the animator's ground under the root, above the level floor
    footing: Footing | None = None  # the feet's goals


def solve(plan: Plan, start: int, stop: int) -> Steps[Solved]:
    """Solve frames `start` to `stop` of the source, counted from 0.

    Each stage works on a wider window than the next, so the result does not depend on how the clip is divided.
    """
    clip, cast, solver, frames = plan.clip, plan.cast, plan.whole_body, np.arange(start, stop)
    if cast is None or solver is None:
        return (yield from _as_published(plan, frames))
    pose_window = _window(plan, frames, solver.margin(clip.fps))
    match_window = _window(plan, pose_window, feet.margin(clip.fps, cast.direction.terrain is not None))
    wanted, around = _within(frames, pose_window), _within(pose_window, match_window)

    # Match and blend.
    mix = cast.steered((yield from plan.matcher.mix(match_window)), match_window)
    yield None
    matched = plan.body.blend(mix, variation_noise(plan.settings, clip.first + match_window, clip.fps, clip.period))
    matched = replace(matched, pose=plan.carried.shifted(matched.pose, clip.fold(match_window)))
    yield None

    # Complete the contact schedule with the feet that step as the matched examples do.
    cues, plants = cast.cues(match_window), plan.settings.plant_feet
    follow = follow_weights(plan.mapping, solver.proportions, solver.pairs, cues)
    footing = feet.finished(plan.body, plan.mapping, solver.proportions, matched, cues, follow, plants, clip.fps)
    yield None

    # One solve.
    cues, follow, footing = cast.with_secondary_motion(cast.cues(pose_window)), follow.cut(around), footing.cut(around)
    pose, _ = yield from solver.solve(matched.cut(around), cues, follow, footing, clip.fps, wanted=wanted)
    yield None

    # Channels.
    down, heights = (footing.down & (footing.near > 0.5))[wanted], footing.under_trunk[wanted, 0]
    solved = _channels(plan, pose.cut(wanted), mix.cut(around).cut(wanted), frames, down, heights)
    return replace(solved, footing=footing.cut(wanted))


def _as_published(plan: Plan, frames: Array) -> Steps[Solved]:
    mix = yield from plan.matcher.mix(frames)
    yield None
    matched = plan.body.blend(mix)
    pose = matched.pose
    if plan.copied is not None:
        pose = published.copied_back(pose, plan.mapping, plan.copied[plan.clip.fold(frames)])
    yield None
    return _channels(plan, pose, mix, frames, matched.down > 0.5, np.zeros(len(frames), np.float32))


def _window(plan: Plan, frames: Array, margin: int) -> Array:
    """`frames` with `margin` more to each side, within the clip unless it is a cycle."""
    if plan.keyed is not None:
        margin += 3 * int(np.diff(np.flatnonzero(np.tile(plan.keyed.marks, 2))).max())
    start, stop = frames[0] - margin, frames[-1] + 1 + margin
    return np.arange(start, stop) if plan.clip.period else np.arange(max(start, 0), min(stop, len(plan.clip)))


def _within(frames: Array, window: Array) -> slice:
    return slice(frames[0] - window[0], frames[-1] + 1 - window[0])


def _channels(plan: Plan, solved: Pose, mix: Mix, frames: Array, down: Array, heights: Array) -> Solved:
    pose, root = solved.cut(slice(None)), plan.root.at(frames)
    pose.points[:, :GROUND, 2] += plan.settings.floor_offset
    pose.points[:, GROUND, 2] = heights
    blended = plan.channels.blend(
        mix, variation_noise(plan.settings, plan.clip.first + frames, plan.clip.fps, plan.clip.period)
    )
    channels = plan.to_channels(blended, pose, root, frames)
    strongest = mix.clips[np.arange(len(frames)), mix.weights.argmax(axis=1)]
    return Solved(channels, root, strongest, down, pose, blended, heights)
