"""Keeping a clip's direction on the same moments when its Speed changes."""

from __future__ import annotations

from contextlib import suppress

import bpy

from ...core.errors import UserError
from ..animation.actions import stretch_keys
from ..animation.sampling import frame_range
from ..transfer.corrections import editable_corrections
from . import state as states

# A slider passes through many speeds, and rounding at each would add up. So each whole frame remembers its fraction.
_exact: dict[tuple[int, str, str], tuple[int, float]] = {}


def follow_speed(target: bpy.types.Object, scene: bpy.types.Scene) -> None:
    setup = target.m2m
    if states.is_writing() or setup.speed == setup.directed_speed:
        return
    stretch, first = setup.directed_speed / setup.speed, scene.frame_start
    setup.directed_speed = setup.speed
    if setup.source is not None:
        with suppress(UserError):
            first = round(frame_range(setup.source, setup.source_action, scene)[0])
    spans = [*setup.pins, *setup.ranges, *setup.contacts, *[setup.delivery] * setup.delivery.use_range]
    for owner in spans:
        for name in ("frame_start", "frame_end"):
            _stretch(owner, name, first, stretch)
    for pin in setup.pins:
        _stretch(pin, "ease", 0, stretch)
    if setup.neutral == "FRAME":
        _stretch(setup, "neutral_frame", first, stretch)
    markers = {pin.object for pin in setup.pins if pin.object and pin.object.get("m2m_pin")}
    keyed = {marker.animation_data.action for marker in markers if marker.animation_data}
    for action in (keyed | {setup.corrections and editable_corrections(target)}) - {None}:
        stretch_keys(action, first, stretch)


def _stretch(owner: bpy.types.PropertyGroup, name: str, first: int, stretch: float) -> None:
    key, frame = (owner.id_data.session_uid, owner.name or owner.path_from_id(), name), getattr(owner, name)
    whole, exact = _exact.get(key, (frame, frame))
    exact = first + ((exact if whole == frame else frame) - first) * stretch
    _exact[key] = round(exact), exact
    setattr(owner, name, round(exact))
