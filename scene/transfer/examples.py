"""The target's examples, and the body that they show. The solver and the review both read them here."""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import bpy
import numpy as np

from ...core.anatomy.anatomy import Anatomy
from ...core.anatomy.doubt import may_be_swayed
from ...core.errors import UserError
from ...core.maths.arrays import Array
from ...core.memo import Memo, forget_once
from ...core.rig.armature import Rig, Take
from ...core.settings import Axis, LoopMode
from ...core.solver.matching.library import Library, build_library
from ...core.steps import Steps, within
from ..animation import actions, sampling
from ..animation.anatomy import Paired, corrections_of, paired_by_hand, read_target_body
from ..animation.channels import Keys, Property
from . import control_rigs

_FINEST_RATE = 60.0  # frames a second: matching sees no more detail than this


@dataclass(frozen=True, eq=False)
class Body:
    """A rig with its takes of the examples, and its anatomy as read from them."""

    rig: Rig
    takes: list[Take]
    anatomy: Anatomy


@dataclass(frozen=True, eq=False)
class Examples:
    in_scene: Body
    upright: Body  # the same object, unless the rig lies on its side. It is solved upright: its channels are the same
    library: Library  # of `upright`
    loops: list[LoopMode]
    keyed: Array  # (bones, 3) bool: location, rotation and scale
    properties: tuple[Property, ...]
    memo: Memo  # lasts as long as this choice of examples is kept


class _HeldLibrary:
    """When this goes, so does what the solver keeps on the library, which would otherwise hold both in memory."""

    def __init__(self, body: Body, loops: list[LoopMode], has_examples: bool) -> None:
        self.library = build_library(body.rig, body.anatomy, body.takes, loops, has_examples)
        weakref.finalize(self, forget_once, self.library)


class ExampleReader:
    """Keeps the last `choices` choices of examples, since each clip of a set may have another."""

    def __init__(self, choices: int) -> None:
        self._takes, self._channels, self._most = Memo(), Memo(), choices
        self._choices: dict[tuple[Any, ...], Memo] = {}  # the latest last

    def _memo_for(self, names: tuple[Any, ...]) -> Memo:
        self._choices[names] = self._choices.pop(names, Memo())
        self._choices = dict(list(self._choices.items())[-self._most :])
        for by_example in (self._takes, self._channels):
            by_example.retain(set().union(*self._choices))
        return self._choices[names]

    def steps(self, target: bpy.types.Object, arrays: Rig, scene: bpy.types.Scene, of_rig: Memo) -> Steps[Examples]:
        """`of_rig` keeps what does not depend on the examples."""
        setup, rows = target.m2m, [row for row in target.m2m.examples if row.action]
        names = tuple(map(_name_of, rows or [None]))
        memo, corrections = self._memo_for(names), corrections_of(target)
        keyed, properties = memo.keep(
            "keys", (arrays, corrections), partial(self._keyed, target, arrays, rows, scene, of_rig)
        )
        takes = []
        for number, (name, row) in enumerate(zip(names, rows or [None], strict=True)):
            read = partial(example_steps, target, arrays, row, properties, scene)
            sample = self._takes.keep_steps(name, (arrays, properties, actions.scene_fps(scene)), read)
            takes.append((yield from within(sample, *((number + side) / len(names) for side in (0, 1)))))

        read_from = (takes, setup.target_facing, [row.bone for row in setup.feet], corrections)
        read_bodies, paired = (
            partial(_bodies, target, arrays, takes, bool(rows), of_rig),
            paired_by_hand(target, arrays),
        )
        in_scene, body = memo.keep("anatomy", read_from, partial(read_bodies, ()))
        if may_be_swayed(body.anatomy, paired):  # or every new pair would have the examples described again
            in_scene, body = memo.keep("swayed", (body, paired), partial(read_bodies, paired))
        loops = [row.loop for row in rows] or [LoopMode.OFF]
        held = memo.keep("library", (body, loops), partial(_HeldLibrary, body, loops, bool(rows)))
        return Examples(in_scene, body, held.library, loops, keyed, properties, memo)

    def _keyed(
        self, target: bpy.types.Object, arrays: Rig, rows: Sequence[Any], scene: bpy.types.Scene, of_rig: Memo
    ) -> tuple[Array, tuple[Property, ...]]:
        keyed, with_properties = np.zeros((len(arrays.bones), 3), bool), []
        for row in rows:
            read = partial(_channels_of, target, row.action, scene)
            channels, has_properties = self._channels.keep(_name_of(row), (arrays,), read)
            keyed |= channels
            with_properties += [Keys.of(target, row.action)] if has_properties else []
        return keyed, control_rigs.properties_to_key(target, with_properties, scene, of_rig)


def _name_of(row: Any) -> tuple[Any, ...]:
    """Equal for two rows that give the same take."""
    return (row.action.session_uid, row.fps, row.use_range and (row.frame_start, row.frame_end)) if row else ()


def _channels_of(target: bpy.types.Object, action: bpy.types.Action, scene: bpy.types.Scene) -> tuple[Array, bool]:
    """The bones' channels that the example keys, and whether it keys any property."""
    if not (keys := Keys.of(target, action)).bones:
        sampling.frame_range(target, action, scene)  # raises, if the cause is that it is empty
        raise UserError(f'The example "{action.name}" animates no bone of "{target.name}".')
    return control_rigs.keyed_channels(len(target.data.bones), keys), bool(keys.others)


def _bodies(
    target: bpy.types.Object, arrays: Rig, takes: list[Take], moves: bool, of_rig: Memo, paired: Paired
) -> tuple[Body, Body]:
    """As it is in the scene, and upright."""

    def read(rig: Rig, takes: list[Take], up: Axis | None) -> Body:
        motions = [take.joints(rig) for take in takes if moves]
        return Body(rig, takes, read_target_body(target, rig, motions, up, paired, of_rig))

    in_scene = read(arrays, takes, None)
    if (turn := in_scene.anatomy.upright)[2, 2] >= 0.5:
        return in_scene, in_scene
    turned = [replace(take, bones=take.bones.turned(turn)) for take in takes]
    return in_scene, read(arrays.turned(turn), turned, Axis.POS_Z)


def example_steps(
    target: bpy.types.Object,
    arrays: Rig,
    row: Any,
    properties: Sequence[Property],
    scene: bpy.types.Scene,
) -> Steps[Take]:
    """An example's take or, with no example, the pose that the target has when nothing plays."""
    if row is None:
        nothing = bpy.data.actions.new(".m2m rest")
        try:
            return (
                yield from sampling.take_steps(target, arrays, nothing, scene, np.arange(2.0), 30.0, properties, True)
            )
        finally:
            bpy.data.actions.remove(nothing)
    first, last = sampling.frame_range(target, row.action, scene)
    last = last if last - first >= 0.5 else first + 1  # a single pose is held
    if row.use_range:
        if row.frame_end <= row.frame_start or row.frame_start >= last or row.frame_end <= first:
            raise UserError(
                f'The frame range of the example "{row.action.name}" holds none of its motion, '
                f"which runs from frame {first:.0f} to {last:.0f}."
            )
        first, last = max(first, row.frame_start), min(last, row.frame_end)
    fps = row.fps or actions.scene_fps(scene)
    thinning = max(1, round(fps / _FINEST_RATE))
    count = sampling.frame_count(row.action.name, first, last, (last - first) / thinning, len(arrays.bones))
    frames, rate = np.linspace(first, last, count), fps * (count - 1) / (last - first)
    return (yield from sampling.take_steps(target, arrays, row.action, scene, frames, rate, properties, True))
