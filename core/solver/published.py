"""The method as published, kept as a preset and as the baseline: raw local rotations, and nothing after the blend."""

from __future__ import annotations

import numpy as np

from ..maths import rotation as rot
from ..maths.arrays import Array
from ..motion.clip import Clip
from ..rig.skeleton import Skeleton
from .goals.mapping import Mapping
from .matching.features import Features
from .matching.library import Library
from .matching.tempos import Grid, Strip
from .posing.pose import Pose


def _local(skeleton: Skeleton, clip: Clip, joints: list[int]) -> Array:
    parents = skeleton.parents[joints]
    above = np.where((parents >= 0)[:, None, None], clip.turns(clip.motion.rotations[:, parents]), rot.IDENTITY)
    return rot.inverse(above) @ clip.turns(clip.motion.rotations[:, joints])


def _pairs(mapping: Mapping) -> tuple[list[int], list[int]]:
    body = mapping.target.anatomy.body
    links = [link for link in mapping.links if link.paired and not (mapping.implied_hips and link.target == body)]
    return [link.source for link in links], [link.target for link in links]


def source_turns(mapping: Mapping, clip: Clip) -> Array:
    """(rows, pairs, 3, 3)"""
    return _local(mapping.source.skeleton, clip, _pairs(mapping)[0])


def raw_features(
    mapping: Mapping, library: Library, strip: Strip, grid: Grid, source: Array, weights: Array
) -> Features:
    skeleton, paired = mapping.target.skeleton, _pairs(mapping)[1]

    def rows(joints: list[int]) -> Array:
        return library.collect(lambda take, clip: rot.to_6d(_local(skeleton, clip, joints)).reshape(len(clip), -1))

    free = rows([joint for joint in range(len(skeleton)) if joint not in paired])
    own, rest = (library.sample(values, strip.clips, strip.times) for values in (rows(paired), free))
    return Features(strip, grid, source, weights, own, rest, free)


def copy_back(pose: Pose, mapping: Mapping, turns: Array) -> None:
    pose.local[:, pose.puppet.places[_pairs(mapping)[1]]] = turns
    pose.update()
