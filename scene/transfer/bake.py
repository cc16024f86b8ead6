"""Baking: every frame of the transfer, keyed into a new action."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import bpy
import numpy as np

from ...core.errors import UserError
from ...core.maths.arrays import Array
from ...core.pairing.formats import NamedPair
from ...core.steps import Steps, finish, within
from ...properties.keeping import keep
from .. import preview
from ..animation import actions, sampling
from ..animation.actions import Curve
from ..animation.bake_record import BakeRecord
from ..animation.footfalls import mark_footfalls
from .corrections import corrected
from .direction import directed_frames, ground_of
from .key_reduction import reduce_steps
from .pose_writer import Recording, action_steps
from .transfer import Transfer

_FRAMES_AT_ONCE = 512  # many enough to hide numpy's overhead, and few enough to stay in the processor's cache


def bake(
    target: bpy.types.Object, scene: bpy.types.Scene, name: str | None = None, assign: bool = True, **overrides: object
) -> bpy.types.Action:
    return finish(bake_steps(target, scene, name, assign, **overrides))  # type: ignore[arg-type]


def bake_steps(
    target: bpy.types.Object,
    scene: bpy.types.Scene,
    name: str | None = None,
    assign: bool = True,
    source: bpy.types.Object | None = None,
    source_action: bpy.types.Action | None = None,
    source_fps: float | None = None,
    pairs: Sequence[NamedPair] | None = None,
    transfer: Transfer | None = None,
) -> Steps[bpy.types.Action]:
    """The source and pairs, if given, stand in for the set-up's. A `transfer` keeps the examples between clips."""
    options, clip = target.m2m.delivery, source_action if source or source_action else target.m2m.source_action
    with preview.paused():
        transfer = transfer or Transfer()
        yield from within(transfer.update_steps(target, scene, source, source_action, source_fps, pairs), 0.0, 0.35)
        keys, timing = _key_frames(transfer, options), transfer.timing
        loops = bool(transfer.period and keys[-1] - keys[0] + 1 == transfer.count)
        recording = yield from within(_record_steps(transfer, keys), 0.35, 0.8)
        frames, bands, is_directed = keys + transfer.first, transfer.notes.bands(), not (source or source_action)
        del transfer  # a long bake's keys are its largest part, and need not share the memory with its samples
        curves: Iterable[Curve] = recording.take_curves(frames)
        if target.m2m.corrections and is_directed:
            curves = corrected(target, curves, frames)
        if options.reduce_keys:
            curves = yield from within(reduce_steps(target, scene, list(curves), options.tolerance), 0.8, 0.9)

        source = source or target.m2m.source
        clip = clip or sampling.playing_action(source)
        name = name or f"{target.name}_{(clip or source).name}"
        action, digest = yield from within(action_steps(target, name, curves), 0.9, 1.0)
        BakeRecord(
            source=source.name,
            action=clip.name if clip else "",
            fps=timing.source_fps,
            first=timing.first,
            source_first=timing.source_first,
            source_last=timing.source_last,
            loop=loops,
            standing=recording.layout.standing,
            digest=digest,
            mirror=target.m2m.mirror,
            ground=ground.name if (ground := ground_of(target)) else None,
            directed=(is_directed and directed_frames(target)) or None,
            bands=bands.to_json(),
        ).store(action)
        mark_footfalls(action, bands.contacts, frames[0], frames[-1])
    if assign:
        play_alone(target, action)
    return action


def _record_steps(transfer: Transfer, keys: Array) -> Steps[Recording]:
    recording, windows = Recording(transfer.layout), range(keys[0], keys[-1] + 1, _FRAMES_AT_ONCE)
    for number, start in enumerate(windows):
        stop = min(start + _FRAMES_AT_ONCE, keys[-1] + 1)
        solving = transfer.solve_steps(start, stop)
        channels = yield from within(solving, number / len(windows), (number + 1) / len(windows))
        wanted = keys[(keys >= start) & (keys < stop)] - start
        recording.add(channels if len(wanted) == len(channels) else channels.cut(wanted))
    return recording


def _key_frames(transfer: Transfer, options: bpy.types.PropertyGroup) -> Array:
    """Counted from the result's first frame."""
    first, last = 0, transfer.count - 1
    if options.use_range:
        first, last = max(first, options.frame_start - transfer.first), min(last, options.frame_end - transfer.first)
        if last < first:
            raise UserError(
                f"The frame range {options.frame_start} to {options.frame_end} holds none of the source, "
                f"which runs from frame {transfer.first} to {transfer.first + transfer.count - 1}."
            )
    return np.union1d(np.arange(first, last, options.step), [last]).astype(int)


def play_alone(target: bpy.types.Object, action: bpy.types.Action) -> None:
    """Make the target play the action as it was baked. The action that it replaces stays in the file."""
    if target.m2m.preview:
        target.m2m.preview = False
    sampling.stand_at_start(target, bpy.context.scene)
    data = target.animation_data or target.animation_data_create()
    data.use_tweak_mode = False
    keep(data.action)
    data.action_influence, data.action_blend_type, data.action_extrapolation = 1.0, "REPLACE", "HOLD"
    for track in data.nla_tracks:
        if track.is_solo:  # it would silence the action
            track.is_solo = False
    actions.assign(target, action)
