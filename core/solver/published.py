"""The method as published, kept as a preset and as the baseline: raw local rotations, and nothing after the blend."""

from __future__ import annotations

import numpy as np

from ..maths import rotation as rot
from ..maths.arrays import Array
from ..motion.clip import Clip
from ..motion.sparse_keys import KeyedFrames
from ..rig.skeleton import Skeleton
from .correspondence.mapping import Mapping
from .matching.describing import match_grid, on_grid
from .matching.features import Features
from .matching.library import Library
from .matching.tempos import lay_out
from .posing.pose import Pose


def _local(skeleton: Skeleton, clip: Clip, joints: list[int]) -> Array:
    parents = skeleton.parents[joints]
    above = np.where((parents >= 0)[:, None, None], clip.rotations(clip.motion.rotations[:, parents]), rot.IDENTITY)
    return rot.inverse(above) @ clip.rotations(clip.motion.rotations[:, joints])


def _pairs(mapping: Mapping) -> tuple[list[int], list[int]]:
    body = mapping.target.hips
    links = [link for link in mapping.links if link.paired and not (mapping.implied_hips and link.target == body)]
    return [link.source for link in links], [link.target for link in links]


def source_rotations(mapping: Mapping, clip: Clip) -> Array:
    """(rows, pairs, 3, 3)"""
    return _local(mapping.source.skeleton, clip, _pairs(mapping)[0])


def describe(mapping: Mapping, library: Library, clip: Clip, keyed: KeyedFrames | None, patch_size: int) -> Features:
    grid, size, weights = match_grid(clip, keyed, patch_size)
    context, is_plain = (1.0,), True
    strip = lay_out(library, size, clip.fps / grid.step, context, is_plain)
    source = on_grid(clip, grid, rot.to_6d(source_rotations(mapping, clip)).reshape(len(clip), -1))
    skeleton, paired = mapping.target.skeleton, _pairs(mapping)[1]

    def rows(joints: list[int]) -> Array:
        return library.collect(lambda take, clip: rot.to_6d(_local(skeleton, clip, joints)).reshape(len(clip), -1))

    free = rows([joint for joint in range(len(skeleton)) if joint not in paired])
    paired_features, free_features = (
        library.sample(values, strip.clips, strip.times) for values in (rows(paired), free)
    )
    return Features(strip, grid, source, weights, paired_features, free_features, free, is_published=True)


def copied_back(matched: Pose, mapping: Mapping, rotations: Array) -> Pose:
    pose = matched.cut(slice(None))
    pose.local[:, pose.tree.indices[_pairs(mapping)[1]]] = rotations
    pose.update()
    return pose
