"""The stages that see the whole clip: read both bodies, read the action, and cast it. `solve.py` has the rest."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..anatomy.anatomy import Anatomy
from ..direction import Direction
from ..maths.arrays import Array
from ..memo import Memo, once
from ..motion import sparse_keys
from ..motion.action import read_action
from ..motion.clip import Clip, split
from ..motion.mirror import mirrored
from ..motion.root_track import Track
from ..motion.sparse_keys import KeyedFrames
from ..people.capture import cleaned
from ..people.extras import Extras
from ..rig.armature import Channels
from ..rig.skeleton import Motion
from ..settings import Method, NeutralPose, Pair, RootCarrier, RootMotion, Settings
from ..steps import Steps
from . import published
from .casting import follow_through, path
from .casting.cast import Cast, Gestures, cast_gestures, cast_steps, spring_drive
from .casting.gaits import Gaits
from .channels.from_pose import ChannelSolver, Keying
from .correspondence.mapping import LimbPoses, Mapping, map_pairs
from .correspondence.proportions import Proportions, find_proportions, read_library
from .hard_limits.contacts import with_firm_contacts
from .matching.describing import describe
from .matching.features import Features
from .matching.library import Library
from .matching.rounds import Matcher
from .people.carried import CarryOver, carry
from .people.touching import cast_touches
from .posing.body import PosableBody, build_body, moved_joints
from .posing.pose import Pose
from .posing.whole_body import WholeBody
from .terms.self_collision import find_volumes


@dataclass(frozen=True, eq=False)
class SourceMotion:
    anatomy: Anatomy
    motion: Motion  # measured from the stance
    keyed: Array | None = None  # (frames,) bool, if only the keyed frames count
    extras: Extras | None = None


@dataclass(frozen=True, eq=False)
class Plan:
    """All that is global to a clip. Given this, any run of frames depends only on a bounded window of the source."""

    settings: Settings
    clip: Clip
    keyed: KeyedFrames | None
    mapping: Mapping
    body: PosableBody
    matcher: Matcher
    root: Track
    channels: ChannelSolver
    carried: CarryOver
    cast: Cast | None = None  # None for the published method, which only matches
    whole_body: WholeBody | None = None
    copied: Array | None = None  # (rows, pairs, 3, 3): the source's rotations, for the published method's Copy Back

    def to_channels(self, blended: dict[str, Array], pose: Pose, root: Track, frames: Array) -> Channels:
        """`ChannelSolver.to_channels`, plus the pins, the stretch and the props of these frames."""
        held = (pin for pin in (self.cast.direction.pins if self.cast else ()) if pin.control >= 0)
        pins = [
            replace(pin, points=pin.points.take(frames, 0, mode="clip"), weights=pin.weights.take(frames, mode="clip"))
            for pin in held
        ]
        channels = self.channels.to_channels(blended, pose, root, pins)
        return self.carried.over(channels, self.channels.bones, self.clip.fold(frames))


class Planner:
    """Makes plans, and caches each stage until one of its inputs changes. Live input overrides the stateful stages."""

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
        keep, pairs = self._memo.keep, tuple(pairs)
        clip, keyed = self._clip(source, keying, settings)
        yield None

        # Read both bodies: which parts correspond, and which joints are solved.
        joined = source.anatomy, library, [(pair.source, pair.target) for pair in pairs]
        mapping = keep(
            "mapping", joined, partial(map_pairs, source.anatomy, library.anatomy, pairs, library.has_examples)
        )
        spring_amount = settings.follow_through * (settings.method != Method.PAPER)
        chains = keep("chains", (mapping, spring_amount), partial(follow_through.free_chains, mapping, spring_amount))
        carried = carry(self._memo, source.extras, mapping, library, keying, pairs, settings)
        body, channels = self._rig(mapping, library, carried.keying, settings, direction, chains)
        yield None
        if settings.method == Method.PAPER:
            return (yield from self._as_published(clip, keyed, mapping, body, channels, settings, direction))
        examples, poses, proportions = self._correspond(mapping, library, clip, settings)

        # Read the action.
        action = keep("action", (clip,), partial(read_action, source.anatomy, clip))

        # Cast posture, effort and tone. These are the query for matching.
        sizes = settings.exaggeration, [(pair.exaggeration, pair.weight * bool(mapping.effort_pairs)) for pair in pairs]
        play = partial(cast_gestures, mapping, proportions, clip, action, poses, pairs, settings.exaggeration)
        gestures = keep("gestures", (clip, proportions, sizes), play)
        yield None
        matcher = self._match(mapping, library, proportions, examples, clip, keyed, gestures, settings, direction)
        yield None

        # Cast travel and steps.
        root, floor_track = yield from self._travel(mapping, clip, proportions, matcher, settings)
        gaits = keep("gaits", (mapping, clip.grounded), partial(self._gaits, library, mapping, not clip.grounded))
        follow = direction.follow(settings.follow if library.has_examples else 1.0, len(clip), clip.fps)
        asked = (
            settings.plant_feet,
            settings.gait,
            direction.contacts,
            direction.ranges,
            Gaits.procedural_share(follow).tobytes(),
        )
        step = partial(
            cast_steps, gaits, proportions, clip, keyed, action, gestures, floor_track, settings, direction, follow
        )
        steps = keep("steps", (gestures, floor_track, asked), step)
        touch = partial(cast_touches, self._memo, mapping, proportions, clip, gestures.limbs, steps.edits)
        touches = None if keying.robot else touch()
        yield None

        # Cast follow-through.
        drive = partial(spring_drive, gaits, proportions, clip, gestures, steps, chains)
        driving = keep("spring drive", (steps, bool(chains)), drive)

        steps = replace(steps, touches=touches)
        cast = Cast(clip, keyed, action, gestures, gaits, steps, chains, driving, root, floor_track, follow, direction)
        collides = mapping.can_collide and not keying.robot  # `hard_limits` handles a robot's collisions
        volumes = find_volumes(body) if collides else None
        whole_body = WholeBody(body, volumes, mapping, proportions, pairs, settings.floor_offset)
        return Plan(settings, clip, keyed, mapping, body, matcher, root, channels, carried, cast, whole_body)

    def _clip(self, source: SourceMotion, keying: Keying, settings: Settings) -> tuple[Clip, KeyedFrames | None]:
        read_as = source, settings.loop, settings.mirror, settings.smooth_jitter, settings.plant_feet
        clip, keyed = self._memo.keep("clip", read_as, partial(self._read, source, settings))
        if keying.robot:
            clip = self._memo.keep("firm contacts", (clip,), partial(with_firm_contacts, source.anatomy, clip))
        return clip, keyed

    def _travel(
        self, mapping: Mapping, clip: Clip, proportions: Proportions, matcher: Matcher, settings: Settings
    ) -> Steps[tuple[Track, Track]]:
        travel = settings.stride_scale, settings.root_motion, settings.keep_facing
        course = clip, proportions, travel, settings.root_motion == RootMotion.EXAMPLES and matcher
        tracks = partial(self._tracks, mapping, clip, proportions.path_scale, matcher, settings)
        return self._memo.keep_steps("root", course, tracks)

    def _read(self, source: SourceMotion, settings: Settings) -> tuple[Clip, KeyedFrames | None]:
        """The source's clip and, with Keyed Frames Only, the frames that are trusted."""
        keyed = sparse_keys.trusted_frames(source.keyed, source.motion.fps)
        motion = cleaned(source.anatomy, source.motion, settings)
        motion = motion if keyed is None else sparse_keys.from_keys(motion, keyed)
        clip = split(source.anatomy, mirrored(source.anatomy, motion) if settings.mirror else motion, settings.loop)
        return clip, None if keyed is None else KeyedFrames.of(keyed, clip.fps).cut(slice(len(clip)))

    def _tracks(
        self, mapping: Mapping, clip: Clip, path_scale: float, matcher: Matcher, settings: Settings
    ) -> Steps[tuple[Track, Track]]:
        return path.tracks(mapping, clip, path_scale, matcher, settings)

    def _gaits(self, library: Library, mapping: Mapping, flies: bool) -> Gaits:
        return Gaits(library, mapping, flies)

    def _rig(
        self,
        mapping: Mapping,
        library: Library,
        keying: Keying,
        settings: Settings,
        direction: Direction,
        chains: Sequence[follow_through.FreeChain],
    ) -> tuple[PosableBody, ChannelSolver]:
        """The joints to solve, and the solver that converts their poses to channels."""
        pinned, carrier = {pin.joint for pin in direction.pins}, settings.root_carrier
        sprung = {joint for chain in chains for joint in chain.joints}
        build = partial(build_body, mapping, library, keying, pinned, sprung)
        body = self._memo.keep("body", (mapping, keying, pinned, sprung), build)
        controls = {pin.control for pin in direction.pins}
        return body, _channel_solver(body, keying, carrier, moved_joints(mapping, pinned), controls)

    def _correspond(
        self, mapping: Mapping, library: Library, clip: Clip, settings: Settings
    ) -> tuple[LimbPoses, LimbPoses, Proportions]:
        """The paired parts' poses in the examples and in the source, and the proportions between the two."""
        keep = self._memo.keep
        examples = keep("examples", (mapping,), partial(read_library, mapping, library))
        poses = keep("poses", (mapping, clip), partial(mapping.read_clip, clip, clip.floor, of_source=True))
        neutral = (
            settings.neutral,
            int(clip.fold(np.array(settings.neutral_frame))) * (settings.neutral == NeutralPose.FRAME),
        )
        measure = partial(find_proportions, mapping, library, examples, poses, clip.support, clip.grounded, *neutral)
        return examples, poses, keep("proportions", (poses, neutral), measure)

    def _match(
        self,
        mapping: Mapping,
        library: Library,
        proportions: Proportions,
        examples: LimbPoses,
        clip: Clip,
        keyed: KeyedFrames | None,
        gestures: Gestures,
        settings: Settings,
        direction: Direction,
    ) -> Matcher:
        trunk, limbs, size = gestures.trunk, gestures.limbs, settings.patch_size
        features = partial(describe, mapping, library, proportions, examples, clip, trunk, limbs, keyed, size)
        described = self._memo.keep("features", (gestures, size), features)
        return self._matcher(library, described, settings, direction.examples_to_match(len(clip)))

    def _as_published(
        self,
        clip: Clip,
        keyed: KeyedFrames | None,
        mapping: Mapping,
        body: PosableBody,
        channels: ChannelSolver,
        settings: Settings,
        direction: Direction,
    ) -> Steps[Plan]:
        settings, library, size = replace(settings, variation=0), body.library, settings.patch_size
        features = partial(published.describe, mapping, library, clip, keyed, size)
        raw = self._memo.keep("raw", (mapping, clip, size), features)
        matcher = self._matcher(library, raw, settings, direction.examples_to_match(len(clip)))
        inputs = matcher, settings.stride_scale, settings.root_motion
        root = yield from self._memo.keep_steps("played", inputs, partial(path.as_played, clip, matcher, settings))
        copied = published.source_rotations(mapping, clip) if settings.copy_back else None
        return Plan(
            settings, clip, keyed, mapping, body, matcher, root, channels, CarryOver(channels.keying), copied=copied
        )

    def _matcher(self, library: Library, features: Features, settings: Settings, chosen: Array) -> Matcher:
        is_noisy = bool(settings.variation or features.is_published)
        given = (features, chosen.tobytes())
        inputs = (*given, settings.alpha, settings.rounds, settings.variation, settings.seed * is_noisy)
        first = self._memo.keep("first round", inputs if is_noisy else given, lambda: np.full(features.grid.count, -1))
        return self._memo.keep("matcher", inputs, lambda: Matcher(library, features, settings, first, chosen))


@once
def _channel_solver(
    body: PosableBody, keying: Keying, carrier: RootCarrier, moved: set[int], pinned: set[int]
) -> ChannelSolver:
    return ChannelSolver(body.library, body.tree, keying, carrier, moved, pinned)
