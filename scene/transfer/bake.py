"""Baking: every frame of the transfer, keyed into a new action."""

from __future__ import annotations

import json
import warnings
from collections.abc import Iterable
from dataclasses import astuple

import bpy
import numpy as np

from ...core.errors import UserError
from ...core.maths.arrays import Array
from ...core.steps import Steps, finish, within
from ...properties.keeping import keep
from .. import preview
from ..animation import actions, sampling
from ..animation.actions import Curve
from ..animation.bake_record import BakeRecord
from ..animation.footfalls import mark_footfalls
from ..caveats import Caveat
from ..people.shape_keys import make_way
from .cautions import cautions, undriven_pairs
from .corrections import corrected
from .direction import directed_frames, ground_of
from .inputs import Inputs
from .key_reduction import reduce_steps
from .pose_writer import Recording, action_steps
from .transfer import Transfer

_FRAMES_AT_ONCE = 1024  # each window solves its margins again, and a longer one only takes more memory
_MANY_BONES = 100  # a rig with more gets windows of half that length, to bound the memory
_ROBOT_FRAMES_AT_ONCE = 2048  # its hard limits look several seconds past each end


def bake(
    target: bpy.types.Object, scene: bpy.types.Scene, name: str | None = None, assign: bool = True
) -> bpy.types.Action:
    return finish(bake_steps(target, scene, name, assign))


def bake_steps(
    target: bpy.types.Object,
    scene: bpy.types.Scene,
    name: str | None = None,
    assign: bool = True,
    transfer: Transfer | None = None,
) -> Steps[bpy.types.Action]:
    """A `transfer` keeps the solver's view of the examples between clips."""
    setup, options = target.m2m, target.m2m.delivery
    with preview.paused():
        transfer = transfer or Transfer(Inputs.of(target))
        yield from within(transfer.update_steps(target, scene), 0.0, 0.35)
        undriven = undriven_pairs(target)
        for finding in cautions(transfer.plan.mapping.target, transfer.plan.mapping.source, undriven):
            warnings.warn(finding.message, Caveat, stacklevel=1)
        keys, timing, loops = _key_frames(transfer, options), transfer.timing, transfer.loops
        recording = yield from within(_record_steps(transfer, keys), 0.35, 0.8)
        frames, bands, misses = keys + transfer.first, transfer.notes.bands(), transfer.reach.misses()
        ground_speed = round(transfer.pace.speed() * scene.unit_settings.scale_length, 4) if loops else None
        joined = [transfer.first + frame for join in transfer.joins for frame in join.span]
        del transfer  # a long bake's keys are its largest part, and need not share the memory with its samples
        curves: Iterable[Curve] = recording.take_curves(frames)
        if setup.corrections:
            curves = corrected(target, curves, frames)
        if options.reduce_keys:
            curves = yield from within(reduce_steps(target, scene, list(curves), options.tolerance), 0.8, 0.9)

        clip = setup.source_action or sampling.playing_action(setup.source)
        name = name or f"{target.name}_{(clip or setup.source).name}"
        action, digest = yield from within(action_steps(target, name, curves), 0.9, 1.0)
        BakeRecord(
            source=setup.source.name,
            action=clip.name if clip else "",
            fps=timing.source_fps,
            first=timing.first,
            source_first=timing.source_first,
            source_last=timing.source_last,
            loop=loops,
            standing=recording.layout.standing,
            digest=digest,
            mirror=setup.mirror,
            ground=ground.name if (ground := ground_of(target)) else None,
            directed=(*directed_frames(target), *joined) or None,
            bands=bands.to_json(),
            ground_speed=ground_speed,
            start_pose=setup.start_pose,
            end_pose=setup.end_pose,
            unreached=json.dumps([astuple(miss) for miss in misses]) if misses else None,
            undriven=json.dumps(undriven) if undriven else None,
        ).store(action)
        mark_footfalls(action, bands.contacts, frames[0], frames[-1])
    for miss in misses:
        warnings.warn(miss.sentence, Caveat, stacklevel=1)
    if assign:
        play_alone(target, action)
    return action


def _record_steps(transfer: Transfer, keys: Array) -> Steps[Recording]:
    at_once = _FRAMES_AT_ONCE // 2 if len(transfer.layout.names) > _MANY_BONES else _FRAMES_AT_ONCE
    at_once = _ROBOT_FRAMES_AT_ONCE if transfer.plan.body.is_robot else at_once
    recording, windows = Recording(transfer.layout), range(keys[0], keys[-1] + 1, at_once)
    for number, start in enumerate(windows):
        stop = min(start + at_once, keys[-1] + 1)
        solving = transfer.solve_steps(start, stop)
        channels = yield from within(solving, number / len(windows), (number + 1) / len(windows))
        wanted = keys[(keys >= start) & (keys < stop)] - start
        recording.add(channels if len(wanted) == len(channels) else channels.cut(wanted))
    return recording


def _key_frames(transfer: Transfer, options: bpy.types.PropertyGroup) -> Array:
    """Counted from the result's first frame."""
    first, last = transfer.span
    if last < first:
        raise UserError(
            f"The frame range {options.frame_start} to {options.frame_end} holds none of the source, "
            f"which runs from frame {transfer.first} to {transfer.first + transfer.count - 1}."
        )
    return np.union1d(np.arange(first, last, options.step), [last]).astype(int)


def play_alone(target: bpy.types.Object, action: bpy.types.Action, keeps_preview: bool = False) -> None:
    """Make the target play the action as it was baked. The action that it replaces stays in the file."""
    if target.m2m.preview and not keeps_preview:
        target.m2m.preview = False
    sampling.stand_at_start(target, bpy.context.scene)
    data = target.animation_data or target.animation_data_create()
    data.use_tweak_mode = False
    keep(data.action)
    data.action_influence, data.action_blend_type, data.action_extrapolation = 1.0, "REPLACE", "HOLD"
    for track in data.nla_tracks:
        if track.is_solo:  # it would silence the action
            track.is_solo = False
    make_way(target, action)
    actions.assign(target, action)
