"""Where the target's root goes."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...maths.arrays import Array
from ...maths.filters import ramp
from ...motion.clip import Clip
from ...motion.root_track import Track, flat
from ...settings import RootMotion, Settings
from ...steps import Steps
from ..correspondence.mapping import Mapping
from ..matching.blend import BlendTable
from ..matching.rounds import Matcher

_SETS_OFF = 0.5  # in leg lengths: the direction of travel is measured at this distance from the start
_HIP_SWAY = np.radians(20)  # a smaller angle between the heading and the travel is hip sway
_TWIST, _COMES_BACK = np.radians((80, 120)), np.radians((15, 30))  # a strike's most and final turn
_BLOW_SECONDS = (2.5, 3.5)  # a longer clip is not a single strike
_UNTWISTED = 0.75  # the share of a strike's twist that a level body leaves out
_FRAMES_AT_ONCE = 1024


def tracks(
    mapping: Mapping, clip: Clip, path_scale: float, matcher: Matcher, settings: Settings
) -> Steps[tuple[Track, Track]]:
    """The root's track, and the same plus the treadmill of a clip in place, in which planted feet are still."""
    heading = _untwisted(mapping, clip) - mapping.yaw
    yaw = -(heading[0] + _veer(mapping, clip)) if settings.keep_facing else 0.0
    scale = path_scale * settings.stride_scale * np.exp(1j * yaw)
    path = mapping.target.home + (clip.track.path - clip.track.path[0]) * scale
    root = Track(heading + yaw, path, clip.period)
    floor_track = replace(root, path=path + clip.treadmill * scale * np.arange(len(path)))
    if settings.root_motion == RootMotion.EXAMPLES:
        velocity = matcher.library.support.velocity
        root = floor_track = yield from _from_examples(clip, matcher, root.heading, settings, velocity)
    if settings.root_motion == RootMotion.IN_PLACE:
        root = _in_place(root, clip, mapping.target.home)
    return root, floor_track


def as_played(clip: Clip, matcher: Matcher, settings: Settings) -> Steps[Track]:
    """The published method travels only as far as its examples really do, and never turns."""
    library = matcher.library
    velocity = library.support.velocity * np.repeat([example.travels for example in library.clips], library.lengths)
    root = yield from _from_examples(clip, matcher, np.zeros_like(clip.track.heading), settings, velocity)
    return _in_place(root, clip, library.anatomy.home) if settings.root_motion == RootMotion.IN_PLACE else root


def _untwisted(mapping: Mapping, clip: Clip) -> Array:
    """The heading, less the twist of a strike on the spot, which would swing a level body's head off its aim."""
    if clip.travels or not mapping.source.legs:
        return clip.track.heading
    turned = clip.track.heading - clip.track.heading[0]
    measures = (np.ptp(turned), _TWIST), (abs(turned[-1]), _COMES_BACK), (len(clip) / clip.fps, _BLOW_SECONDS)
    is_twist = np.prod([1 - ramp(*measure) for measure in measures])
    return clip.track.heading - _UNTWISTED * is_twist * (1 - mapping.trunk_likeness) * turned


def _in_place(root: Track, clip: Clip, home: complex) -> Track:
    """The track without its travel. The heading is kept only for a turn on the spot."""
    return replace(root, path=np.full_like(root.path, home), heading=root.heading * (not clip.travels))


def _from_examples(clip: Clip, matcher: Matcher, heading: Array, settings: Settings, velocity: Array) -> Steps[Track]:
    """The track that integrates the matched examples' `velocity` (library rows, complex)."""
    table, parts = BlendTable(matcher.library, {"velocity": np.stack([velocity.real, velocity.imag], axis=1)}), []
    for start in range(0, len(heading), _FRAMES_AT_ONCE):
        mix = yield from matcher.mix(np.arange(start, min(start + _FRAMES_AT_ONCE, len(heading))))
        parts.append(table.blend(mix)["velocity"] @ [1, 1j] * (mix.weights * mix.tempos).sum(axis=1))
    steps = np.concatenate(parts) * settings.stride_scale * np.exp(1j * heading) / clip.fps
    path = matcher.library.anatomy.home + np.concatenate([[0], np.cumsum(steps[1:] + steps[:-1]) / 2])
    return Track(heading, path, clip.period)


def _veer(mapping: Mapping, clip: Clip) -> float:
    """The angle from the first heading to the direction of travel, or 0 if it is too large to be hip sway."""
    way = clip.track.path[: round(clip.fps) + 1] - clip.track.path[0]
    way = way[np.abs(way) > _SETS_OFF * mapping.source.leg_length]
    ahead = flat(mapping.source.forward) * np.exp(1j * clip.track.heading[0])
    veer = float(np.angle(way[0] / ahead)) if len(way) else 0.0
    return veer if abs(veer) < _HIP_SWAY else 0.0
