"""Moving an action from one file's copy of a skeleton onto another's.

Files of one character differ in bone axes, units, name prefixes and even rest pose, so keys rarely carry over as
they are.
"""

from __future__ import annotations

import bpy
import numpy as np

from ....core.errors import UserError
from ....core.maths import rotation as rot
from ....core.maths.arrays import Array
from ....core.maths.linear import split_linear
from ...animation.armatures import world_matrix
from ...animation.world_poses import world_poses
from ..plain_rig import key_turns, rest_matrices

_SAME = 1e-4  # between two rest matrices, with lengths as a share of the rig's size
_LEAST_SHARED = 0.5  # of the target's deforming bones; below this it is another character
_PRIOR_WEIGHT = 1e-3  # enough to settle the roll of a bone with one child, too little to bend it


def adopt(
    action: bpy.types.Action, donor: bpy.types.Object, target: bpy.types.Object, scene: bpy.types.Scene, origin: str
) -> bpy.types.Action:
    """A new action that moves the target as `action` moves the donor, which came from the file named `origin`."""
    if _same_rest(donor, target):
        return action.copy()
    twins = _twins(donor, target)
    deforming = [bone.name for bone in target.data.bones if bone.use_deform]
    if len(twins.keys() & deforming) < max(1, _LEAST_SHARED * len(deforming)):
        missing = next((name for name in deforming if name not in twins), "")
        raise UserError(f'The example "{origin}" is not of the target\'s skeleton: it has no bone "{missing}".')
    donor_rests, target_rests = _world_rests(donor), _world_rests(target)
    donor_rests = {name: donor_rests[twin] for name, twin in twins.items()}
    parents = {
        name: next((above.name for above in target.data.bones[name].parent_recursive if above.name in twins), None)
        for name in twins
    }
    links = [(parent, name) for name, parent in parents.items() if parent]
    scale = _unit_ratio(links, donor_rests, target_rests)
    alignments = _alignments(links, parents, donor_rests, target_rests)

    posed = world_poses(donor, action, scene)
    to_armature = np.linalg.inv(world_matrix(target))
    facing = split_linear(to_armature[:3, :3])[0]
    turns, heads = {}, {}
    for name, parent in parents.items():
        pose = posed[twins[name]]
        donor_turn = split_linear(pose[:, :3, :3])[0] @ donor_rests[name][0].T
        turns[name] = donor_turn @ alignments[name]
        if parent is None:
            heads[name] = (pose[:, :3, 3] - world_matrix(donor)[:3, 3] * (1, 1, 0)) * scale
            heads[name] += world_matrix(target)[:3, 3] * (1, 1, 0)
            continue
        # The target keeps its own proportions, and takes only how far the bone slides from its place.
        parent_turn = turns[parent] @ alignments[parent].T
        at_rest = parent_turn @ (donor_rests[name][1] - donor_rests[parent][1])
        slide = pose[:, :3, 3] - posed[twins[parent]][:, :3, 3] - at_rest
        heads[name] = heads[parent] + turns[parent] @ (target_rests[name][1] - target_rests[parent][1]) + slide * scale
    return key_turns(
        action.name,
        target,
        {name: facing @ turn @ facing.T for name, turn in turns.items()},
        {name: head @ to_armature[:3, :3].T + to_armature[:3, 3] for name, head in heads.items()},
    )


def _same_rest(donor: bpy.types.Object, target: bpy.types.Object) -> bool:
    donor_rests, target_rests = rest_matrices(donor), rest_matrices(target)
    stands_alike = np.allclose(world_matrix(donor)[:3, :3], world_matrix(target)[:3, :3])
    if donor_rests.keys() != target_rests.keys() or not stands_alike:
        return False
    size = max(np.abs(rest[:3, 3]).max() for rest in target_rests.values())
    return all(
        (np.abs(donor_rests[name] - rest) <= _SAME * np.array([1, 1, 1, size])).all()
        for name, rest in target_rests.items()
    )


def _twins(donor: bpy.types.Object, target: bpy.types.Object) -> dict[str, str]:
    """The donor's name for each bone of the target that it has, parents first."""

    def plain(name: str) -> str:
        return "".join(filter(str.isalnum, name.split(":")[-1].casefold()))

    by_plain_name = {plain(bone.name): bone.name for bone in donor.data.bones}
    return {
        bone.name: bone.name if bone.name in donor.data.bones else by_plain_name[plain(bone.name)]
        for bone in target.data.bones
        if plain(bone.name) in by_plain_name
    }


Rests = dict[str, tuple[Array, Array]]  # each bone's axes and head, in world space


def _world_rests(rig: bpy.types.Object) -> Rests:
    matrices = {name: world_matrix(rig) @ rest for name, rest in rest_matrices(rig).items()}
    return {name: (split_linear(matrix[:3, :3])[0], matrix[:3, 3]) for name, matrix in matrices.items()}


def _unit_ratio(links: list[tuple[str, str]], donor_rests: Rests, target_rests: Rests) -> float:
    lengths = [[np.linalg.norm(rests[a][1] - rests[b][1]) for rests in (target_rests, donor_rests)] for a, b in links]
    ratios = [in_target / in_donor for in_target, in_donor in lengths if in_target > 1e-9 and in_donor > 1e-9]
    return float(np.median(ratios)) if ratios else 1.0


def _alignments(
    links: list[tuple[str, str]], parents: dict[str, str | None], donor_rests: Rests, target_rests: Rests
) -> dict[str, Array]:
    """For each bone, the turn that takes it from the target's rest pose to the donor's."""
    spans = {(a, b): [rests[b][1] - rests[a][1] for rests in (target_rests, donor_rests)] for a, b in links}
    by_axes = {name: donor_rests[name][0] @ target_rests[name][0].T for name in parents}

    def misfit(turns: dict[str, Array]) -> float:
        apart = [
            rot.unit(turns[above] @ in_target) - rot.unit(in_donor)
            for (above, _), (in_target, in_donor) in spans.items()
        ]
        return sum(float(rot.length(gap)) for gap in apart)

    # Either the bones have the same axes, as in two FBX files, or axes mean nothing, as in BVH. Bones that simply
    # point at their children pass for the first kind, so it has to fit better than an unchanged pose does.
    same_axes = misfit(by_axes) < 0.5 * misfit(dict.fromkeys(parents, np.eye(3))) - 1e-3 * len(spans)
    alignments: dict[str, Array] = {}
    for name, parent in parents.items():
        prior = by_axes[name] if same_axes else alignments[parent] if parent else np.eye(3)
        child_spans = [pair for (above, _), pair in spans.items() if above == name]
        pull = sum((np.outer(rot.unit(in_donor), in_target) for in_target, in_donor in child_spans), np.zeros((3, 3)))
        alignments[name] = rot.average((pull / (np.linalg.norm(pull) + 1e-12) + _PRIOR_WEIGHT * prior)[None])
    return alignments
