"""Start and end poses: an exact transition between a given pose and the clip. The body blends, and the feet step.

Arrays here run from the clip's edge inward, so a join at the end is a join at the start played backward.
"""

from __future__ import annotations

from dataclasses import dataclass, fields, replace

import numpy as np

from ..maths import rotation as rot
from ..maths.arrays import Array
from ..maths.filters import lerp, smoothstep
from ..motion.root_track import Track, flat, raised
from ..rig.armature import Channels
from ..steps import Steps
from . import weights
from .matching.library import Library
from .plan import Plan
from .posing.body import Anchors, PosableBody
from .posing.gauss_newton import minimise
from .posing.pose import GROUND, Pose
from .solve import Solved, solve
from .terms.orientation import Orientation
from .terms.points import Points
from .terms.prior import Prior
from .terms.term import Term

_SECONDS = 0.6  # a join's length, which has room for two steps
_MOST_OF_CLIP = 0.45  # the largest share of a clip that one join takes
_EASING = 0.4  # of a join: the time over which the body starts to move from the held pose
_STEP_FROM = 0.015  # in leg lengths: a foot that is nearer its place than this needs no step
_STEP_HEIGHT = (0.05, 0.25, 0.12)  # in leg lengths: the least, what a step adds for its length, and the most
_ON_FLOOR = 0.08  # in leg lengths
_SLOTS = ((0.0, 0.5), (0.45, 0.95))  # of a join: when the first group of legs steps, and when the second does
_SHORTEST_STEP = 0.35  # of a join
_PASSES = 2  # of the solve. The second removes the error that the first leaves


@dataclass(frozen=True, eq=False)
class _Joined:
    pose: Pose
    down: Array
    channels: Channels


class Join:
    """One end of a clip. It is solved whole when one of its frames is first asked for."""

    def __init__(self, plan: Plan, goal: Library, frames: Array) -> None:
        """The first pose of `goal`'s only clip is the one to meet. `frames` run from the edge inward."""
        self._plan, self._goal, self._frames = plan, goal, frames
        self.span = int(frames.min()), int(frames.max())
        self._joined: _Joined | None = None

    def over(self, solved: Solved, start: int) -> Steps[Solved]:
        """The solved frames from `start`, with the join in place of those that it covers."""
        places = self._frames - start
        if not (shared := (places >= 0) & (places < len(solved.channels))).any():
            return solved
        joined = self._joined = self._joined or (yield from self._solve())

        def spliced(values: Array, new: Array) -> Array:
            values = values.copy(order="K")
            values[places[shared]] = new[shared]
            return values

        pose = solved.pose.cut(slice(None))
        pose.points[places[shared]] = joined.pose.points[shared]
        pose.rotations[places[shared]] = joined.pose.rotations[shared]
        parts = [
            spliced(*(getattr(c, part.name) for c in (solved.channels, joined.channels))) for part in fields(Channels)
        ]
        return replace(solved, channels=Channels(*parts), pose=pose, down=spliced(solved.down, joined.down))

    def _solve(self) -> Steps[_Joined]:
        plan, order = self._plan, self._frames - self.span[0]
        solved = yield from solve(plan, self.span[0], self.span[1] + 1)
        played, root, heights = solved.pose.cut(order), solved.root.at(order), solved.heights[order]
        blended = {name: values[order] for name, values in solved.blended.items()}
        goal = Pose(played.tree, *(rows[:1] for rows in played.tree.rows(self._goal)))
        # The goal is fixed in the world at the edge frame, while the ground frame moves on.
        held = _held(goal, root, heights[0] + plan.settings.floor_offset)
        pose, down = yield from _stepped(plan.body, played, held, solved.down[order])
        pose.points[:, GROUND, 2] = heights

        def channels_of(shown: Pose, frames: slice, track: Track) -> Channels:
            some = {name: values[frames] for name, values in blended.items()}
            return plan.to_channels(some, shown.cut(frames), track, self._frames[frames])

        # What the solved joints do not cover, such as fingers and IK poles, is corrected in the channels.
        first, bones, edge = self._goal.takes[0].channels.cut(slice(1)), plan.channels.bones, slice(1)
        exact = Channels(first.locations[:, bones], first.rotations[:, bones], first.scales[:, bones], first.properties)
        near = channels_of(goal, edge, self._goal.clips[0].track.at(np.zeros(1, int)))
        channels = _offset(
            channels_of(pose, slice(None), root), near, exact, _fade(len(pose)), plan.channels.keying.switches
        )
        return _Joined(pose, down, channels)


def joins_of(plan: Plan, start_pose: Library | None, end_pose: Library | None, span: tuple[int, int]) -> list[Join]:
    """`span` is the first and last frame that are baked."""
    inward = np.arange(max(1, min(round(_SECONDS * plan.clip.fps), int(_MOST_OF_CLIP * (span[1] - span[0] + 1)))))
    ends = ((start_pose, span[0] + inward), (end_pose, span[1] - inward))
    return [Join(plan, goal, frames) for goal, frames in ends if goal is not None]


def _fade(count: int, share: float = 1.0) -> Array:
    """(count,): from 1 at the edge to 0 after this share of the join."""
    return (1 - smoothstep(np.arange(count) / max(share * (count - 1), 1))).astype(np.float32)


def _held(goal: Pose, root: Track, height: float) -> Pose:
    """The one-frame `goal`, fixed in the world at the edge, expressed in each frame's ground frame."""
    held, top = goal.cut(np.zeros(len(root.path), int)), goal.tree.levels[0]
    at_edge = root.at(np.zeros(len(root.path), int))
    held.offsets[:, top] = raised(
        root.to_local(at_edge.to_world(flat(held.offsets[:, top]))), held.offsets[:, top, 2] + height
    )
    held.local[:, top] = rot.compose(rot.about_z(at_edge.heading - root.heading)[:, None], held.local[:, top])
    held.update()
    return held


def _eased(played: Pose, held: Pose) -> Pose:
    """Add the pose difference at the edge to the clip and fade it out. A cross-fade would weaken a strike."""
    fade, hold = _fade(len(played))[:, None], _fade(len(played), _EASING)[:, None]
    local, offsets = played.local[:, :GROUND], played.offsets[:, :GROUND].copy()
    # The terrain's height is in `points` but not in `offsets`.
    top = played.tree.levels[0]
    offsets[:, top] = played.points[:, top]
    gaps = rot.to_vector(rot.compose(rot.inverse(local[:1]), held.local[:1, :GROUND]))
    local = rot.compose(local, rot.from_vector(fade[..., None] * gaps))
    offsets = offsets + fade[..., None] * (held.offsets[:1, :GROUND] - offsets[:1])
    shares = np.broadcast_to(hold, local.shape[:2])
    return Pose(
        played.tree,
        rot.mix(local, held.local[:, :GROUND], shares),
        lerp(offsets, held.offsets[:, :GROUND], hold[..., None]),
    )


def _stepped(body: PosableBody, played: Pose, held: Pose, down: Array) -> Steps[tuple[Pose, Array]]:
    """The blended pose and its contacts. Each foot stays at the goal's place until it steps to the clip's."""
    pose, legs, count = _eased(played, held), len(body.anatomy.legs), len(played)
    if not legs or count < 3:
        return pose, down
    size, ends = body.anatomy.leg_length, body.ends[:legs]
    tips = body.tips.cut(slice(legs))
    lengths = rot.length(tips.at(held) - tips.at(played)) / size
    soles = body.lowest(held.cut(slice(1)))[0][0]
    stands = soles[body.soles[:legs]].min(axis=1) < soles.min() + _ON_FLOOR * size
    needs_step = lengths.max(axis=0) > _STEP_FROM
    progress = _step_progress(body, down[:, :legs], lengths[0], needs_step)
    shares = smoothstep(progress).astype(np.float32)
    places = lerp(held.points[:, ends], played.points[:, ends], shares[..., None])
    least, growth, most = _STEP_HEIGHT
    arcs = np.sin(np.pi * progress) * np.minimum(least + growth * lengths.max(axis=0), most) * size * needs_step
    # The step's arc adds only the height that the clip's lift lacks.
    lifted = shares * (played.points[:, ends, 2] - played.points[:, ends, 2].min(axis=0))
    places[..., 2] += np.hypot(arcs, lifted) - lifted
    turns = rot.mix(held.rotations[:, ends], played.rotations[:, ends], shares)
    for leg, end in enumerate(ends.tolist()):
        toes = np.flatnonzero(body.carries[:GROUND, end] & (np.arange(len(body.tree.joints)) != end) & stands[leg])
        at = np.broadcast_to(shares[:, leg, None], (count, len(toes)))
        pose.local[:, toes] = rot.mix(held.local[:, toes], played.local[:, toes], at)
    pose.update()

    eased = pose.cut(slice(None))
    firmness = np.broadcast_to(stands.astype(np.float32)[None, :, None], places.shape)
    terms: list[Term] = [
        Prior(),
        Points(body.trunk, body.trunk.at(eased), np.full((count, 3, 3), 1 / (weights.PELVIS * size), np.float32)),
        Points(Anchors(ends, np.zeros((legs, 3), np.float32)), places, firmness / np.float32(weights.PLANTED * size)),
        Orientation(ends, turns, rot.IDENTITY, firmness / np.float32(weights.LOOK)),
    ]
    for _ in range(_PASSES):
        # An fps of 0 turns off smoothing over time: the start is close, and the feet must be exact.
        pose, _ = yield from minimise(
            body, pose, terms, np.arange(count), 0.0, np.zeros((count, 1 + len(body.tree.joints), 3), np.float32)
        )
    for name in ("local", "offsets"):
        getattr(pose, name)[[0, -1]] = getattr(eased, name)[[0, -1]]
    pose.update()
    stepping = (progress > 0) & (progress < 1) & needs_step & stands
    planted = np.where(stands & (progress <= 0), True, down[:, :legs] & ~stepping)
    return pose, np.concatenate([planted, down[:, legs:]], axis=1)


def _step_progress(body: PosableBody, down: Array, lengths: Array, needs_step: Array) -> Array:
    """(frames, legs): each step's progress from 0 to 1.

    A swing in the clip is used as the step if it is long enough.
    """
    count, legs = down.shape
    frames, progress = np.arange(count), np.zeros((count, legs))
    sides = [leg.part.side for leg in body.anatomy.legs]
    # Diagonal legs step together, as in a trot, so that the body is always held up.
    groups = [(sides[:leg].count(side) + (side < 0)) % 2 for leg, side in enumerate(sides)]
    leading = groups[int(lengths.argmax())]
    for leg in range(legs):
        lifts = int(np.argmin(down[:, leg])) if not down[:, leg].all() else count
        lands = lifts + int(np.argmax(np.append(down[lifts:, leg], True)))
        first, last = max(lifts - 1, 0), min(lands, count - 1)
        if last - first < _SHORTEST_STEP * count:
            slot = _SLOTS[groups[leg] != leading] if needs_step[leg] else (0, 1)
            first, last = (round(share * (count - 1)) for share in slot)
        progress[:, leg] = np.clip((frames - first) / max(last - first, 1), 0, 1)
    return progress


def _offset(channels: Channels, near: Channels, exact: Channels, fade: Array, switches: Array) -> Channels:
    """`channels` plus `fade` times the difference from `near` to `exact`. Switch properties flip half-way."""
    gaps = rot.to_vector(rot.compose(rot.inverse(near.rotations), exact.rotations))
    shares, switched = fade[:, None, None], np.where(fade[:, None] > 0.5, exact.properties, channels.properties)
    return Channels(
        channels.locations + shares * (exact.locations - near.locations),
        rot.compose(channels.rotations, rot.from_vector(shares * gaps)),
        channels.scales + shares * (exact.scales - near.scales),
        np.where(switches, switched, channels.properties + fade[:, None] * (exact.properties - near.properties)),
    )
