"""The whole method. After `prepare`, any run of frames is a function of a bounded window of the source."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..maths.arrays import Array
from ..maths.filters import smooth
from ..memo import Memo
from ..motion import sparse_keys
from ..motion.clip import PATH_SECONDS, Character, Clip, split
from ..motion.root_track import Track
from ..rig.armature import Channels
from ..rig.skeleton import Motion
from ..settings import Pair, Settings
from ..steps import Steps
from . import published
from .channels.from_pose import Keying
from .goals import calibration as calibrating
from .goals import plant
from .goals.calibration import Calibration, Sample
from .goals.follow import pull_of
from .goals.footing import ground_track, plan_footing
from .goals.mapping import Reading, map_pairs
from .goals.neutral import usual_reading
from .matching.blend import Table
from .matching.describing import describe
from .matching.library import Library, usual_pace
from .matching.rounds import Matcher
from .posing.pose import Pose
from .posing.poser import Cues, Feet, Poser


@dataclass(frozen=True, eq=False)
class Source:
    character: Character
    motion: Motion
    keyed: Array | None = None  # (frames,) bool, if only the keyed frames count


@dataclass(frozen=True, eq=False)
class Solved:
    channels: Channels  # of `Solver.poser.performer.bones`
    root: Track


class Solver:
    """Keeps each stage until one of its own inputs changes."""

    def __init__(self) -> None:
        self._memo = Memo()

    def prepare(
        self, source: Source, library: Library, keying: Keying, pairs: Sequence[Pair], settings: Settings
    ) -> Steps[None]:
        """All that is global: the target's body, the source's calibration, and the root's track with its footing."""
        keep, joints = self._memo.keep, tuple((pair.source, pair.target) for pair in pairs)
        self.library, self.settings = library, settings
        self.clip, self._keyed = keep("clip", (source, settings.loop), lambda: _split(source, settings.loop))
        clip, self.count = self.clip, len(source.motion)
        yield None
        self.mapping = mapping = keep(
            "mapping",
            (source.character, library, joints),
            lambda: map_pairs(source.character, library.character, pairs, not library.is_rest_pose),
        )
        self.poser = keep(
            "poser",
            (mapping, keying, settings.root_carrier),
            lambda: Poser(library, mapping, keying, settings.root_carrier),
        )
        yield None
        self._examples = keep("examples", (mapping,), lambda: calibrating.read_library(mapping, library))
        frame = settings.neutral_frame if settings.neutral == "FRAME" else 0
        self.calibration, wanted, neutral = keep(
            "calibration", (mapping, clip, settings.neutral, frame), self._calibrate
        )
        yield None
        found = keep(
            "features",
            (wanted, settings.patch_size, settings.method),
            lambda: describe(mapping, library, self.calibration, self._examples, clip, wanted, self._keyed, settings),
        )
        seed = settings.seed * bool(settings.variation or settings.method == "PAPER")
        inputs = (found, settings.alpha, settings.rounds, settings.variation, seed)
        is_noisy = settings.variation or settings.method == "PAPER"
        first = keep("first round", inputs if is_noisy else (found,), lambda: np.full(found.grid.count, -1))
        self.matcher = keep("matcher", inputs, lambda: Matcher(library, found, settings, first))
        yield None
        self.wanted = keep(
            "stride",
            (wanted, settings.stride_scale),
            lambda: calibrating.with_stride(wanted, neutral, settings.stride_scale),
        )
        borrows = settings.root_motion == "EXAMPLES" or settings.method == "PAPER"
        travel = (self.wanted, settings.root_motion, settings.keep_facing, borrows and self.matcher)
        self.root, self._walked = yield from self._memo.keep_steps("root", travel, lambda: self._tracks(borrows))
        self._footing = keep(
            "footing",
            (self._walked,),
            lambda: plan_footing(mapping, library, clip, self.wanted, self._walked, self.calibration.scale),
        )
        self._climb = keep("climb", (wanted,), lambda: _climb(source.character, clip, wanted, self.calibration.scale))
        self._pull = pull_of(
            mapping, self.calibration, self.poser.body, pairs, 1.0 if library.is_rest_pose else settings.follow
        )

    def solve(self, start: int, stop: int) -> Steps[Solved]:
        """Frames `start` to `stop` of the source, counted from 0."""
        settings, clip, poser = self.settings, self.clip, self.poser
        frames = self._window(start, stop)
        own = slice(start - frames[0], stop - frames[0])

        mix = yield from self.matcher.mix(frames)
        if settings.method == "PAPER":
            pose, _ = poser.blend(mix)
            if settings.copy_back:
                turns = self._memo.keep("raw", (self.mapping, clip), lambda: published.source_turns(self.mapping, clip))
                published.copy_back(pose, self.mapping, turns[clip.fold(frames)])
        else:
            cues = self._cues(clip.fold(frames))
            pose, values = poser.blend(mix, cues.still if self._plants else None)
            yield None
            feet = poser.follow(pose, values, self.calibration, cues, self._pull)
            yield None
            yield from self._ground(pose, feet, frames, own)
        yield None
        pose.points[:, :-1, 2] += settings.floor_offset
        root = self.root.at(frames[own])
        values = poser.performer.blend(mix.cut(own), frames[own], clip.period, clip.fps, settings)
        yield None
        return Solved(poser.performer.carry_out(values, pose, root), root)

    @property
    def _plants(self) -> bool:
        return self.settings.plant_feet and bool(self.library.grounded.any()) and not self.library.is_rest_pose

    def _window(self, start: int, stop: int) -> Array:
        margin = 0
        if self.settings.method != "PAPER":
            margin = plant.margin(self.clip.fps) * self._plants
            margin += (
                0 if self._keyed is None else 3 * int(np.diff(np.flatnonzero(np.tile(self._keyed.marks, 2))).max())
            )
        if self.clip.period:
            return np.arange(start - margin, stop + margin)
        return np.arange(max(start - margin, 0), min(stop + margin, self.count))

    def _cues(self, rows: Array) -> Cues:
        air = self.clip.air[rows] * self.calibration.scale
        keyed = None if self._keyed is None else self._keyed.cut(rows)
        return Cues(self.wanted.cut(rows), air, self._climb[rows], self._footing.still[rows], self.clip.grounded, keyed)

    def _ground(self, pose: Pose, feet: Feet, frames: Array, own: slice) -> Steps[None]:
        """Plant the feet, and leave only the frames asked for in the pose."""
        body, unit, fps, floors = self.poser.body, self.mapping.target.unit, self.clip.fps, self.library.floors
        goals, drop = feet.points, None
        if self._plants:
            rows, footing = self.clip.fold(frames), self._footing
            planned = footing.contacts[rows] & (feet.low | self.poser.led)
            walked = self._walked.at(frames)
            contacts = plant.settled(goals, feet.contacts, walked, unit, fps)
            spots = plant.own_spots(goals, floors, contacts, walked, fps)
            by_examples = plant.corrections(goals, spots, contacts, plant.STRIDE_PULL * unit, fps)
            pulls = np.where(self.poser.led, plant.STRIDE_PULL, plant.STANCE_PULL).astype(np.float32) * unit
            by_plan = plant.corrections(goals, footing.spots[rows] + feet.shifts, planned, pulls, fps)
            by_plan[..., 2] += footing.lifts[rows]
            goals = goals + feet.grounded[..., None] * (by_examples + feet.planned[..., None] * (by_plan - by_examples))
            least = plant.clearance(plant.ground_speeds(goals, walked, fps), unit) * self.poser.clears
            goals[..., 2] += feet.grounded * (floors + plant.above(goals[..., 2] - floors, least) - goals[..., 2])
            down = feet.grounded * (contacts * (1 - feet.planned) + planned * feet.planned)
            yield None
            plant.roll(pose, body, goals, self.mapping.target.anatomy.forward)
            drop = plant.eased(plant.shortfall(pose, body, goals, down, unit), fps)
            drop = (drop - plant.eased(plant.buried(pose, body), fps))[own]
            yield None
        pose.keep(own)
        if drop is not None:
            plant.lower(pose, body, drop, goals[own], floors, unit)
        if self.poser.needs_legs(self._plants):
            plant.step_to(pose, body, goals[own], self._pull.exact_legs)
            yield None
        if self._plants:
            plant.lift_toes(pose, body, feet.grounded[own] * self.poser.clears)

    def _calibrate(self) -> tuple[Calibration, Reading, Reading]:
        clip, mapping, settings = self.clip, self.mapping, self.settings
        reading = calibrating.read_rows(mapping.read_source, clip)
        moving = float(clip.stepping.mean())
        if settings.neutral == "FRAME":
            neutral = reading.cut(clip.fold(np.array([settings.neutral_frame])))
        else:
            neutral = usual_reading(mapping, clip, reading)
        pace, flies = usual_pace(clip.velocity, mapping.source.unit), bool(len(clip.floors)) and not clip.grounded
        sample = Sample(reading, neutral, clip.floors, pace, moving, flies)
        calibration = calibrating.calibrate(mapping, self.library, self._examples, sample, settings.neutral)
        return calibration, calibration.wanted(reading), calibration.wanted(neutral)

    def _tracks(self, borrows: bool) -> Steps[tuple[Track, Track]]:
        """The root's track, and the one over which the feet walk."""
        settings, home = self.settings, self.mapping.target.home
        stride = self.calibration.scale * settings.stride_scale
        root, walked = ground_track(self.mapping, self.clip, stride, settings.keep_facing)
        if borrows:
            is_paper = settings.method == "PAPER"
            heading = np.zeros_like(root.heading) if is_paper else root.heading
            velocity = yield from self._examples_velocity(len(heading), real_only=is_paper)
            steps = velocity * settings.stride_scale * np.exp(1j * heading) / self.clip.fps
            path = home + np.concatenate([[0], np.cumsum(steps[1:] + steps[:-1]) / 2])
            root = walked = Track(heading, path, root.period)
        if settings.root_motion == "IN_PLACE":
            # A turn on the spot is part of the motion. The bends of a path go with the path.
            root = replace(root, path=np.full_like(root.path, home), heading=root.heading * (not self.clip.travels))
        return root, walked

    def _examples_velocity(self, count: int, real_only: bool) -> Steps[Array]:
        library = self.library
        velocity = library.velocity * np.repeat([c.travels or not real_only for c in library.clips], library.lengths)
        table, parts = Table(library, {"velocity": np.stack([velocity.real, velocity.imag], axis=1)}), []
        for start in range(0, count, 1024):
            mix = yield from self.matcher.mix(np.arange(start, min(start + 1024, count)))
            parts.append(table.blend(mix)["velocity"] @ [1, 1j] * (mix.weights * mix.tempos).sum(axis=1))
        return np.concatenate(parts)


def _split(source: Source, loop: str) -> tuple[Clip, sparse_keys.KeyedFrames | None]:
    """The source's clip, and which of its rows count if not all do."""
    keyed = sparse_keys.trusted_frames(source.keyed, source.motion.fps)
    clip = split(
        source.character, source.motion if keyed is None else sparse_keys.from_keys(source.motion, keyed), loop
    )
    return clip, None if keyed is None else sparse_keys.KeyedFrames.of(keyed, clip.fps).cut(slice(len(clip)))


def _climb(character: Character, clip: Clip, wanted: Reading, scale: float) -> Array:
    if character.anatomy.has_limbs:
        heights = wanted.hips[:, 2] * (not clip.grounded)
    else:  # its "hips" may be a head that rears
        heights = clip.rows(clip.motion.positions[..., 2][:, character.skeleton.subtree(character.anatomy.body)])
        heights = heights.min(axis=1) * scale
    heights = heights - (heights.mean() if clip.period else heights[0])
    if clip.period:
        return smooth(np.append(heights, heights[0]), PATH_SECONDS * clip.fps, clip.period)[:-1]
    return smooth(heights, PATH_SECONDS * clip.fps)
