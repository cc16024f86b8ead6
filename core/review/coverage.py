"""What the set-up lacks: examples, pairs, a mesh or weights."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..anatomy.anatomy import PartKind
from ..maths import rotation as rot
from ..maths.arrays import Array
from ..motion import root_track
from ..rig.hierarchy import offsets
from ..rig.skeleton import Motion
from . import limits
from .character import Character
from .findings import Finding, Frames, Severity
from .following import tip_swing
from .performance import Origin, Performance

_BLOCK = 2000  # frames compared at a time


def _poses(character: Character, motion: Motion, limbs: list[tuple[int, ...]]) -> Array:
    """(frames, limbs + 1, 3): each limb's tip relative to its base, in limb lengths, and how the hips tilt."""
    skeleton, anatomy = character.skeleton, character.anatomy
    lengths = np.array([skeleton.length_of(limb) + 1e-9 for limb in limbs], np.float32).reshape(-1, 1)
    tips = (
        motion.positions[:, [limb[-1] for limb in limbs]] - motion.positions[:, [limb[0] for limb in limbs]]
    ) / lengths
    poses = np.concatenate([tips, motion.rotations[:, anatomy.hips, None, :, 2]], axis=1)
    return poses @ rot.about_z(root_track.raw_heading(anatomy, motion) + anatomy.yaw).astype(np.float32)


def _unpaired_share(character: Character, paired: set[int]) -> float:
    """How much of the body is in branches that hold no pair and hang from no paired limb."""
    skeleton = character.skeleton
    led = {joint for pair in paired for joint in skeleton.lineage(pair)}
    led |= {joint for pair in paired if character.anatomy.sides[pair] for joint in skeleton.subtree(pair)}
    lengths = offsets(skeleton)[character.members[1:]]
    return float(lengths[~np.isin(character.members[1:], list(led))].sum() / max(lengths.sum(), 1e-9))


def not_covered(played: Performance, origin: Origin, restyled: Array) -> Iterator[Finding]:
    """Stretches in which the paired legs are far from their pose in any example."""
    character, paired = played.character, {pair.target for pair in origin.pairs}
    if not character.example_poses:
        return
    limbs = [leg.joints for leg in character.anatomy.legs if paired.intersection(leg.joints)]
    made, known = _poses(character, played.motion, limbs), _poses(character, character.example_poses, limbs)
    # The solver also uses each example mirrored.
    bases = {limb[0]: number for number, limb in enumerate(limbs)}
    twins = [bases.get(character.anatomy.twins[base], number) for base, number in bases.items()] + [len(limbs)]
    known = np.concatenate([known, known[:, twins] * np.array([-1, 1, 1], np.float32)])
    flat = known.reshape(len(known), -1)
    nearest = np.concatenate(
        [
            (rot.dot(flat, flat) - 2 * block.reshape(len(block), -1) @ flat.T).argmin(axis=1)
            for block in np.split(made, range(_BLOCK, len(made), _BLOCK))
        ]
    )
    ends = [limb[-1] for limb in limbs] + [character.anatomy.hips]
    trunk = {
        joint
        for part in character.anatomy.all(PartKind.SPINE) + character.anatomy.all(PartKind.HEAD)
        for joint in part.joints
    }
    matters = paired.isdisjoint(trunk) and _unpaired_share(character, paired) > limits.LEFT_TO_EXAMPLES
    message = (
        "Add an example like this, to show what the unpaired bones should do."
        if matters
        else "No example is like this. The pairs lead the body here, so one would only add style."
    )
    gaps = rot.length(made - known[nearest]) * (origin.undirected & ~restyled)[:, None]
    for frames, gap, items in limits.NOT_COVERED.stretches(gaps * (gaps > limits.NOT_COVERED.review), played.fps):
        if frames.last - frames.first + 1 >= min(limits.HELD_SECONDS * played.fps, len(played)):
            finding = limits.NOT_COVERED.finding(gap, message, character.names([ends[item] for item in items]), frames)
            yield finding if matters else replace(finding, severity=Severity.NOTE)


def unpaired_limbs(played: Performance, origin: Origin) -> Iterator[Finding]:
    source, paired = origin.source, {pair.source for pair in origin.pairs if pair.weight > 0}
    skeleton = source.character.skeleton
    loose, liveliest_paired, limps = {}, 0.0, False
    legs = {leg.joints[0] for leg in source.anatomy.legs}
    for limb in source.character.limbs + source.character.free_ends:
        swing = tip_swing(source, limb, limb[-1])
        strays = rot.length(swing - swing.mean(axis=0))
        amount = float(np.sqrt((strays**2).mean()))
        if paired.intersection(skeleton.subtree(limb[0])):
            liveliest_paired = max(liveliest_paired, amount)
        elif amount > limits.MOVES and limb in source.character.limbs:
            loose[skeleton.names[limb[-1]]] = amount, int(strays.argmax())
            limps |= limb[0] in legs and not paired.isdisjoint(skeleton.subtree(source.anatomy.twins[limb[0]]))
    if loose:
        amount, worst = max(loose.values())
        *others, last = (f'"{name}"' for name in loose)
        names = f"{', '.join(others)} and {last}" if others else last
        lost = amount > limits.MAIN_MOTION * max(liveliest_paired, limits.MOVES / 2)
        ending = ", and little else. Pair it." if lost else ". Pair the legs of both sides." if limps else "."
        message = f"The source moves {names}, which no pair carries over{ending}"
        severity = Severity.REVIEW if (lost or limps) and played.anatomy.legs else Severity.NOTE
        yield Finding("unpaired_limb", severity, message, tuple(loose), Frames(0, len(source) - 1, worst))


def rig_faults(character: Character) -> Iterator[Finding]:
    if character.unweighted is None:
        yield Finding("no_mesh", Severity.NOTE, "The target deforms no mesh, so an export holds only its bones.")
        return
    for mesh, count in character.unweighted.items():
        vertices = "1 vertex has" if count == 1 else f"{count:,} vertices have"
        message = f'In "{mesh}", {vertices} no weight, and will be left behind. Weight the whole mesh.'
        yield Finding("unweighted_vertices", Severity.REVIEW, message)
