"""Variation on the bones that no pair or foot depends on: each branch runs early or late, and leans a little."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ...maths import rotation as rot
from ...maths.arrays import Array
from ...maths.filters import smooth_noise
from ...settings import Settings
from .blend import BlendTable
from .library import Library
from .rounds import Mix

_GROUPS = 3  # branches share this many timings
_SECONDS = 0.3  # the most that a branch runs ahead or behind
_WANDER_SECONDS = 1.5
_LEAN = np.radians(14)  # the least amplitude of a lean, for any bone that the examples move
_AT_REST = np.radians(0.2)


class Variation:
    def __init__(self, library: Library, needed: Iterable[int], bones: Array, turning: Array) -> None:
        """`bones` are those with channels in the table, and `turning` those of them with a rotation."""
        self._library, skeleton = library, library.rig.bones
        held = {above for bone in needed for above in skeleton.lineage(bone)}
        groups = np.full(len(skeleton) + 1, -1)
        for bone, parent in enumerate(skeleton.parents):
            if bone not in held and parent >= 0:
                groups[bone] = groups[parent] if groups[parent] >= 0 else bone % _GROUPS
        self._groups = {"locations": groups[bones], "scales": groups[bones], "rotations": groups[turning]}
        turns = np.concatenate(
            [take.channels.rotations[:: 1 + len(take.bones) // 50, turning] for take in library.takes]
        )
        self._leans = leans_of(turns) * (groups[turning] >= 0)[:, None]

    def varied(self, values: dict[str, Array], table: BlendTable, mix: Mix, wander: Array) -> dict[str, Array]:
        """`values` with the free bones taken from a time-shifted blend, plus a lean."""
        values = values | {name: np.copy(values[name]) for name in self._groups}
        for group in range(_GROUPS):
            late = table.blend(time_shifted(self._library, mix, wander[:, group]))
            for name, groups in self._groups.items():
                values[name][:, groups == group] = late[name][:, groups == group]
        leans = rot.from_vector(wander[:, self._groups["rotations"], 1:] * self._leans)
        return values | {"rotations": rot.compose(values["rotations"], leans)}


def variation_noise(settings: Settings, frames: Array, fps: float, period: int) -> Array | None:
    """(frames, groups, 4): smooth noise for each group's time shift and lean. None if Variation is 0."""
    if not settings.variation:
        return None
    noise = smooth_noise(settings.seed + 1, frames, _WANDER_SECONDS * fps, 4 * _GROUPS, period)
    return settings.variation * noise.reshape(len(frames), _GROUPS, 4)


def time_shifted(library: Library, mix: Mix, wander: Array) -> Mix:
    rates = np.array([clip.fps for clip in library.clips])[mix.clips] * mix.tempos
    return replace(mix, times=mix.times + _SECONDS * wander[:, :1] * rates)


def leans_of(rotations: Array) -> Array:
    """(bones, 3): each bone's lean amplitude, from the spread of its example `rotations` (rows, bones, 3, 3)."""
    spreads = rot.to_vector(rot.compose(rot.inverse(rot.average(rotations)), rotations)).std(axis=0)
    sizes = rot.length(spreads)[:, None]
    return rot.unit(spreads) * np.maximum(sizes, _LEAN) * (sizes > _AT_REST)
