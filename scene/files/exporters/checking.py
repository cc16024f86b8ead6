"""Measures what a written file plays against the poses that went in."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ....core.errors import UserError
from .export_rig import Character
from .node_keys import NodeKeys, NodeTree, gaps, play

ReadBack = tuple[NodeTree, dict[str, NodeKeys]]  # with each clip by its name


@dataclass(frozen=True)
class Difference:
    distance: float
    where: str


def check_bones(tree: NodeTree, character: Character) -> None:
    if missing := character.skeleton.parents.keys() - tree.parents.keys():
        raise UserError(f'The export lost the bone "{min(missing)}", so nothing was written.')


def largest_difference(file: ReadBack, character: Character) -> Difference:
    """The furthest that either end of any bone is from its place, at rest or on any frame."""
    (tree, clips), skeleton = file, character.skeleton
    check_bones(tree, character)
    found = [
        Difference(float(np.linalg.norm(tree.rests[bone][:3, 3] - rest[:3, 3])), f'"{bone}" at rest')
        for bone, rest in skeleton.rests.items()
    ]
    for clip in character.clips:
        if clip.name not in clips:
            raise UserError(f'The export lost the clip "{clip.name}", so nothing was written.')
        keys = clips[clip.name]
        count = round(max(channel.frames[-1] for channels in keys.values() for channel in channels)) + 1
        if count != len(clip):
            raise UserError(f'"{clip.name}" came back with {count} of its {len(clip)} frames.')
        played = play(tree, keys, count)
        for bone, wanted in clip.moves.items():
            apart = np.nan_to_num(gaps(played[bone], wanted, skeleton.ends(bone)), nan=np.inf)
            found.append(Difference(float(apart.max()), f'"{bone}" on frame {apart.argmax() + 1} of "{clip.name}"'))
    return max(found, key=lambda difference: difference.distance)
