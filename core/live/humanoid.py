"""Unity's humanoid, whose bones VMC names, with stock proportions for those that a sender does not measure."""

from __future__ import annotations

import numpy as np

from ..maths.arrays import Array

# An adult in a T-pose, in metres: Z up, facing -Y. Each bone's parent and head. The right side is the mirror image.
_MIDDLE = {
    "Hips": ("", (0, 0, 0.98)),
    "Spine": ("Hips", (0, 0, 1.07)),
    "Chest": ("Spine", (0, 0, 1.19)),
    "UpperChest": ("Chest", (0, 0, 1.31)),
    "Neck": ("UpperChest", (0, 0.01, 1.47)),
    "Head": ("Neck", (0, 0, 1.56)),
    "Jaw": ("Head", (0, -0.02, 1.57)),
}
# Where each finger starts, and the step to its next joint.
_FINGERS = {
    "Thumb": ((0.72, -0.025, 1.41), (0.025, -0.02, 0)),
    "Index": ((0.78, -0.025, 1.42), (0.03, 0, 0)),
    "Middle": ((0.785, 0, 1.42), (0.033, 0, 0)),
    "Ring": ((0.78, 0.02, 1.42), (0.03, 0, 0)),
    "Little": ((0.775, 0.04, 1.42), (0.022, 0, 0)),
}
_KNUCKLES = ("Proximal", "Intermediate", "Distal")
_LEFT = {
    "Eye": ("Head", (0.03, -0.08, 1.63)),
    "UpperLeg": ("Hips", (0.09, 0, 0.93)),
    "LowerLeg": ("UpperLeg", (0.09, 0, 0.51)),
    "Foot": ("LowerLeg", (0.09, 0, 0.08)),
    "Toes": ("Foot", (0.09, -0.13, 0.02)),
    "Shoulder": ("UpperChest", (0.03, 0, 1.42)),
    "UpperArm": ("Shoulder", (0.17, 0, 1.42)),
    "LowerArm": ("UpperArm", (0.44, 0, 1.42)),
    "Hand": ("LowerArm", (0.69, 0, 1.42)),
} | {
    finger + knuckle: (finger + _KNUCKLES[link - 1] if link else "Hand", tuple(np.array([1, link]) @ [start, step]))
    for finger, (start, step) in _FINGERS.items()
    for link, knuckle in enumerate(_KNUCKLES)
}
SIDES = (("Left", 1), ("Right", -1))
_BONES = _MIDDLE | {
    side + name: (parent if parent in _MIDDLE else side + parent, (sign * x, y, z))
    for side, sign in SIDES
    for name, (parent, (x, y, z)) in _LEFT.items()
}

NAMES = tuple(_BONES)  # parents come first
INDEX = {name: index for index, name in enumerate(NAMES)}
PARENTS = np.array([INDEX.get(parent, -1) for parent, _ in _BONES.values()])
STOCK_HEADS = np.array([head for _, head in _BONES.values()], np.float32)
HIPS, SPINE, HEAD = INDEX["Hips"], INDEX["Spine"], INDEX["Head"]


def both(name: str) -> list[int]:
    """The left bone and the right."""
    return [INDEX[side + name] for side, _ in SIDES]


# An avatar may lack these. Their children then hang from the next bone up.
OPTIONAL = np.isin(
    np.arange(len(NAMES)), [*map(NAMES.index, ("Chest", "UpperChest", "Neck", "Jaw")), *both("Eye"), *both("Shoulder")]
)


def _generations() -> list[Array]:
    found = [np.array([HIPS])]
    while len(children := np.flatnonzero(np.isin(PARENTS, found[-1]))):
        found.append(children)
    return found[1:]


_GENERATIONS = [(bones, PARENTS[bones]) for bones in _generations()]


def world_rotations(local: Array) -> Array:
    """(bones, 3, 3), from each bone's rotation against its parent."""
    world = local.copy()
    for bones, parents in _GENERATIONS:
        world[bones] = world.take(parents, 0) @ local.take(bones, 0)
    return world


def _lineages() -> Array:
    table = np.eye(len(NAMES), dtype=np.float32)
    for bones, parents in _GENERATIONS:
        table[bones] += table[parents]
    return table


LINEAGES = _lineages()  # (bones, bones): [i, j] is 1 if j is i or an ancestor of i


def world_heads(rotations: Array, offsets: Array) -> Array:
    """(bones, 3) about the hips, from world rotations and each bone's offset in its parent's axes."""
    steps = (rotations[PARENTS] @ offsets[..., None])[..., 0]
    return LINEAGES[:, 1:] @ steps[1:]
