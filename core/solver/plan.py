"""All that is global: the bodies' correspondence, the source's goals, the root's track and the footing."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..anatomy.anatomy import Anatomy
from ..direction import Direction
from ..maths.arrays import Array
from ..memo import Memo
from ..motion import sparse_keys
from ..motion.clip import Clip, split
from ..motion.mirror import mirrored
from ..motion.root_track import Track
from ..motion.sparse_keys import KeyedFrames
from ..rig.skeleton import Motion
from ..settings import Pair, Settings
from ..steps import Steps
from . import published
from .casting import path
from .casting.cues import Cues
from .casting.limbs import LimbGoals, limb_goals
from .casting.schedule import Footing, plan_footing
from .casting.trunk import TrunkGoals, trunk_goals
from .channels.from_pose import ChannelSolver, Keying
from .correspondence.mapping import LimbPoses, Mapping, map_pairs
from .correspondence.proportions import Proportions, find_proportions, read_library
from .matching.describing import describe
from .matching.features import Features
from .matching.library import Library
from .matching.rounds import Matcher
from .posing.body import PosableBody, build_body, moved_joints
from .posing.whole_body import WholeBody
from .terms.self_collision import find_volumes


@dataclass(frozen=True, eq=False)
class SourceMotion:
    anatomy: Anatomy
    motion: Motion  # measured from the stance
    keyed: Array | None = None  # (frames,) bool, if only the keyed frames count


@dataclass(frozen=True, eq=False)
class Goals:
    """What is asked of the target over the whole clip. Arrays have the clip's rows."""

    whole_body: WholeBody
    trunk: TrunkGoals
    limbs: LimbGoals
    footing: Footing
    walked: Track  # the root's track with the treadmill of a clip in place: the frame in which feet stand still
    follow: Array
    edits: Array  # (rows, limbs): the animator's changes to the contacts
    direction: Direction


@dataclass(frozen=True, eq=False)
class Plan:
    """With this, any run of frames is a function of a bounded window of the source."""

    settings: Settings
    clip: Clip
    keyed: KeyedFrames | None
    mapping: Mapping
    body: PosableBody
    matcher: Matcher
    root: Track
    channels: ChannelSolver
    goals: Goals | None = None  # None for the published method, which only matches
    copied: Array | None = None  # (rows, pairs, 3, 3): the rotations that it copies back, if it does

    def cues(self, goals: Goals, frames: Array) -> Cues:
        rows, shown = self.clip.fold(frames), np.clip(frames, 0, len(self.clip.motion) - 1)
        pins = tuple(replace(pin, points=pin.points[shown], weights=pin.weights[shown]) for pin in goals.direction.pins)
        return Cues(
            trunk=goals.trunk.cut(rows),
            limbs=goals.limbs.cut(rows),
            footing=goals.footing.cut(rows),
            support=self.clip.support.cut(rows),
            follow=goals.follow[rows],
            root=self.root.at(frames),
            grounded=self.clip.grounded,
            rows=rows,
            keyed=self.keyed and self.keyed.cut(rows),
            pins=pins,
            terrain=goals.direction.terrain,
        )


class Planner:
    """Keeps each stage until one of its own inputs changes."""

    def __init__(self) -> None:
        self._memo = Memo()

    def prepare(
        self,
        source: SourceMotion,
        library: Library,
        keying: Keying,
        pairs: Sequence[Pair],
        settings: Settings,
        direction: Direction,
    ) -> Steps[Plan]:
        keep, keep_steps, anatomy = self._memo.keep, self._memo.keep_steps, library.anatomy
        clip, keyed = keep("clip", (source, settings.loop, settings.mirror), partial(_split, source, settings))
        yield None
        inputs = (source.anatomy, library, [(pair.source, pair.target) for pair in pairs])
        mapping = keep("mapping", inputs, partial(map_pairs, source.anatomy, anatomy, pairs, library.has_examples))
        pinned, carrier = {pin.joint for pin in direction.pins}, settings.root_carrier
        body = keep("body", (mapping, keying, pinned), partial(build_body, mapping, library, keying, pinned))
        wire = partial(ChannelSolver, library, body.tree, keying, carrier, moved_joints(mapping, pinned))
        channels = keep("channels", (body, carrier), wire)
        yield None
        chosen, size = direction.examples(len(clip)), settings.patch_size
        travel = settings.stride_scale, settings.root_motion
        if settings.method == "PAPER":
            settings = replace(settings, variation=0)
            raw = keep("raw", (mapping, clip, size), partial(published.describe, mapping, library, clip, keyed, size))
            matcher = self._matcher(library, raw, settings, chosen)
            root = yield from keep_steps("played", (matcher, travel), partial(path.as_played, clip, matcher, settings))
            copied = published.source_rotations(mapping, clip) if settings.copy_back else None
            return Plan(settings, clip, keyed, mapping, body, matcher, root, channels, copied=copied)

        examples = keep("examples", (mapping,), partial(read_library, mapping, library))
        poses = keep("poses", (mapping, clip), partial(mapping.read_clip, clip, clip.floor, of_source=True))
        neutral = settings.neutral, int(clip.fold(np.array(settings.neutral_frame))) * (settings.neutral == "FRAME")
        measure = partial(find_proportions, mapping, library, examples, poses, clip.support, clip.grounded, *neutral)
        proportions = keep("proportions", (poses, neutral), measure)
        trunk, limbs = keep("goals", (proportions,), partial(_goals, mapping, proportions, poses, clip))
        yield None
        features = partial(describe, mapping, library, proportions, examples, clip, trunk, limbs, keyed, size)
        matcher = self._matcher(library, keep("features", (proportions, size), features), settings, chosen)
        yield None
        course = (proportions, travel, settings.keep_facing, settings.root_motion == "EXAMPLES" and matcher)
        tracks = partial(path.tracks, mapping, clip, proportions.stride, matcher, settings)
        root, walked = yield from keep_steps("root", course, tracks)
        limb_joints = [set(anatomy.skeleton.subtree(limb.joints[0])) for limb in anatomy.limbs]
        edits = direction.contact_edits(limb_joints, len(clip))
        step = partial(plan_footing, mapping, library, proportions, clip, poses, trunk, walked, settings, edits, keyed)
        footing = keep("footing", (walked, settings.plant_feet, direction.contacts), step)
        volumes = keep("volumes", (body,), partial(find_volumes, body)) if mapping.can_collide else None
        whole_body = WholeBody(body, volumes, mapping, proportions, pairs, settings.floor_offset)
        follow = direction.follow(settings.follow if library.has_examples else 1.0, len(clip), clip.fps)
        goals = Goals(whole_body, trunk, limbs, footing, walked, follow, edits, direction)
        return Plan(settings, clip, keyed, mapping, body, matcher, root, channels, goals)

    def _matcher(self, library: Library, features: Features, settings: Settings, chosen: Array) -> Matcher:
        is_noisy = bool(settings.variation or features.is_plain)
        given = (features, chosen.tobytes())
        inputs = (*given, settings.alpha, settings.rounds, settings.variation, settings.seed * is_noisy)
        first = self._memo.keep("first round", inputs if is_noisy else given, lambda: np.full(features.grid.count, -1))
        return self._memo.keep("matcher", inputs, lambda: Matcher(library, features, settings, first, chosen))


def _split(source: SourceMotion, settings: Settings) -> tuple[Clip, KeyedFrames | None]:
    """The source's clip, and which of its rows count if not all do."""
    keyed = sparse_keys.trusted_frames(source.keyed, source.motion.fps)
    motion = source.motion if keyed is None else sparse_keys.from_keys(source.motion, keyed)
    clip = split(source.anatomy, mirrored(source.anatomy, motion) if settings.mirror else motion, settings.loop)
    return clip, None if keyed is None else KeyedFrames.of(keyed, clip.fps).cut(slice(len(clip)))


def _goals(mapping: Mapping, proportions: Proportions, poses: LimbPoses, clip: Clip) -> tuple[TrunkGoals, LimbGoals]:
    trunk = trunk_goals(mapping, proportions, poses, clip.support, clip.grounded, clip.fps, clip.period)
    return trunk, limb_goals(mapping, proportions, poses, trunk, clip.fps, clip.period)
