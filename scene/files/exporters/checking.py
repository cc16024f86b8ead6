"""Reads an exported file back, and measures it against the poses that went in."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import bpy
import numpy as np

from ....core.errors import UserError
from ....core.maths.arrays import Array
from ...animation.armatures import world_matrix
from ...animation.world_poses import world_poses
from ..importers.importing import import_file
from ..plain_rig import rest_matrices
from ..scratch import removed_afterwards, scratch_scene


@dataclass(frozen=True, eq=False)
class Expected:
    """In the world that the file should load into."""

    rests: dict[str, Array]  # (4, 4) for each bone
    lengths: dict[str, float]  # along each bone's Y, in its own space
    clips: dict[str, dict[str, Array]]  # (frames, 4, 4) for each bone
    fps: float


@dataclass(frozen=True)
class Difference:
    distance: float
    where: str


def largest_difference(path: Path, expected: Expected) -> Difference:
    """The furthest that either end of any bone is from its place, at rest or on any frame."""
    with removed_afterwards(), scratch_scene(expected.fps) as scratch:
        loaded = import_file(path, scratch)
        rig = loaded.rig
        if missing := expected.rests.keys() - set(rig.data.bones.keys()):
            raise UserError(f'The export lost the bone "{min(missing)}", so nothing was written.')
        # Read before any clip plays, since an FBX take also keys the object.
        rests = {name: world_matrix(rig) @ rest for name, rest in rest_matrices(rig).items()}
        found = [
            Difference(float(np.linalg.norm(rests[bone][:3, 3] - rest[:3, 3])), f'"{bone}" at rest')
            for bone, rest in expected.rests.items()
        ]
        for name, wanted in expected.clips.items():
            action = _action_named(name, loaded.actions)
            found += _differences(name, wanted, world_poses(rig, action, scratch), rests, expected)
    return max(found, key=lambda difference: difference.distance)


def _action_named(name: str, actions: dict[str, bpy.types.Action]) -> bpy.types.Action:
    if name in actions or len(actions) == 1:
        return actions.get(name) or next(iter(actions.values()))
    raise UserError(f'The export lost the clip "{name}", so nothing was written.')


def _differences(
    clip: str, wanted: dict[str, Array], got: dict[str, Array], rests: dict[str, Array], expected: Expected
) -> list[Difference]:
    found = []
    for bone, rest in expected.rests.items():
        if len(got[bone]) != len(wanted[bone]):
            raise UserError(f'"{clip}" came back with {len(got[bone])} of its {len(wanted[bone])} frames.')
        # As skin would move, since importers choose their own bone axes and lengths.
        ends = np.array([[0, 0, 0, 1], [0, expected.lengths[bone], 0, 1]]).T
        apart = got[bone] @ np.linalg.inv(rests[bone]) @ rest @ ends - wanted[bone] @ ends
        distances = np.linalg.norm(apart[:, :3], axis=1).max(axis=1)
        found.append(Difference(float(distances.max()), f'"{bone}" on frame {distances.argmax() + 1} of "{clip}"'))
    return found
