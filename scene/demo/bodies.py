"""The demo's two characters, in metres, standing on the floor and facing -Y. The right side mirrors the left."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..files.plain_rig import BoneShape

Point = tuple[float, float, float]
Colour = tuple[float, float, float]

SLATE, CHALK = (0.16, 0.27, 0.45), (0.85, 0.82, 0.75)
RUST, SOOT = (0.8, 0.24, 0.04), (0.04, 0.03, 0.03)


@dataclass(frozen=True, eq=False)
class Capsule:
    """A piece of the mesh, which rides on the bone that its shape names."""

    shape: BoneShape
    radii: tuple[float, float]  # at its head and its tail
    colour: Colour
    width: float = 1.0  # stretches it from side to side


@dataclass(frozen=True, eq=False)
class Body:
    name: str
    bones: list[BoneShape]
    capsules: list[Capsule]
    legs: list[tuple[str, ...]]  # upper, lower, foot and toe


def _piece(
    name: str,
    parent: str | None,
    head: Point,
    tail: Point,
    radii: tuple[float, float],
    colour: Colour,
    width: float = 1,
) -> Capsule:
    return Capsule(BoneShape(name, parent, head, tail), radii, colour, width)


def _both_sides(left: list[Capsule]) -> list[Capsule]:
    off_centre = [capsule for capsule in left if np.asarray(capsule.shape.head)[0]]
    return left + [replace(capsule, shape=capsule.shape.mirrored(".L", ".R")) for capsule in off_centre]


def _body(name: str, bones: list[Capsule], details: list[Capsule], left_legs: list[tuple[str, ...]]) -> Body:
    bones = _both_sides(bones)
    legs = [tuple(f"{bone}.{side}" for bone in leg) for leg in left_legs for side in "LR"]
    skin = [capsule for capsule in bones + _both_sides(details) if any(capsule.radii)]
    return Body(name, [capsule.shape for capsule in bones], skin, legs)


BIPED = _body(
    "Biped",
    [
        _piece("Hips", None, (0, 0, 0.95), (0, 0, 1.06), (0.1, 0.085), SLATE, 1.5),
        _piece("Spine", "Hips", (0, 0, 1.06), (0, 0, 1.22), (0.085, 0.1), SLATE, 1.4),
        _piece("Chest", "Spine", (0, 0, 1.22), (0, 0, 1.36), (0.1, 0.105), SLATE, 1.55),
        _piece("Neck", "Chest", (0, 0, 1.44), (0, 0, 1.54), (0.042, 0.04), CHALK),
        _piece("Head", "Neck", (0, 0, 1.58), (0, 0, 1.65), (0.085, 0.1), CHALK, 0.9),
        _piece("UpperArm.L", "Chest", (0.19, 0, 1.39), (0.24, 0.02, 1.12), (0.055, 0.04), SLATE),
        _piece("Forearm.L", "UpperArm.L", (0.24, 0.02, 1.12), (0.26, -0.04, 0.88), (0.04, 0.028), CHALK),
        _piece("Hand.L", "Forearm.L", (0.26, -0.04, 0.88), (0.26, -0.06, 0.79), (0.034, 0.04), CHALK, 0.6),
        _piece("Thigh.L", "Hips", (0.09, 0, 0.92), (0.09, -0.03, 0.5), (0.082, 0.056), SLATE),
        _piece("Shin.L", "Thigh.L", (0.09, -0.03, 0.5), (0.09, 0.02, 0.08), (0.056, 0.036), SLATE),
        _piece("Foot.L", "Shin.L", (0.09, 0.02, 0.08), (0.09, -0.11, 0.03), (0.04, 0.03), CHALK, 1.3),
        _piece("Toe.L", "Foot.L", (0.09, -0.11, 0.03), (0.09, -0.16, 0.03), (0.03, 0.027), CHALK, 1.4),
    ],
    [
        _piece("Foot.L", None, (0.09, 0.04, 0.04), (0.09, -0.1, 0.03), (0.04, 0.03), CHALK, 1.2),
        _piece("Head", None, (0.034, -0.086, 1.63), (0.034, -0.087, 1.645), (0.012, 0.012), SOOT),
    ],
    [("Thigh", "Shin", "Foot", "Toe")],
)

QUADRUPED = _body(
    "Quadruped",
    [
        _piece("Root", None, (0, 0, 0), (0, 0.2, 0), (0, 0), RUST),
        _piece("Pelvis", "Root", (0, 0.35, 0.72), (0, 0.12, 0.73), (0.14, 0.125), RUST),
        _piece("Back", "Pelvis", (0, 0.12, 0.73), (0, -0.12, 0.71), (0.125, 0.155), RUST),
        _piece("Ribs", "Back", (0, -0.12, 0.71), (0, -0.35, 0.71), (0.155, 0.165), RUST),
        _piece("Neck", "Ribs", (0, -0.38, 0.74), (0, -0.55, 0.92), (0.13, 0.09), RUST),
        _piece("Head", "Neck", (0, -0.55, 0.92), (0, -0.63, 0.94), (0.1, 0.11), RUST, 1.1),
        _piece("Ear.L", "Head", (0.07, -0.57, 1.02), (0.11, -0.56, 1.16), (0.035, 0.005), SOOT, 1.3),
        _piece("Tail1", "Pelvis", (0, 0.45, 0.76), (0, 0.62, 0.73), (0.04, 0.06), RUST),
        _piece("Tail2", "Tail1", (0, 0.62, 0.73), (0, 0.78, 0.69), (0.06, 0.085), RUST),
        _piece("Tail3", "Tail2", (0, 0.78, 0.69), (0, 0.94, 0.68), (0.085, 0.075), RUST),
        _piece("Tail4", "Tail3", (0, 0.94, 0.68), (0, 1.11, 0.71), (0.073, 0.015), CHALK),
        _piece("HindUpper.L", "Pelvis", (0.09, 0.36, 0.68), (0.09, 0.24, 0.41), (0.1, 0.052), RUST, 0.75),
        _piece("HindLower.L", "HindUpper.L", (0.09, 0.24, 0.41), (0.09, 0.43, 0.2), (0.045, 0.03), RUST),
        _piece("HindFoot.L", "HindLower.L", (0.09, 0.43, 0.2), (0.09, 0.38, 0.03), (0.031, 0.028), SOOT),
        _piece("HindToe.L", "HindFoot.L", (0.09, 0.38, 0.03), (0.09, 0.32, 0.03), (0.03, 0.03), SOOT, 1.25),
        _piece("FrontUpper.L", "Ribs", (0.1, -0.37, 0.67), (0.1, -0.255, 0.42), (0.085, 0.048), RUST, 0.8),
        _piece("FrontLower.L", "FrontUpper.L", (0.1, -0.255, 0.42), (0.1, -0.34, 0.14), (0.042, 0.03), RUST),
        _piece("FrontFoot.L", "FrontLower.L", (0.1, -0.34, 0.14), (0.1, -0.37, 0.03), (0.031, 0.028), SOOT),
        _piece("FrontToe.L", "FrontFoot.L", (0.1, -0.37, 0.03), (0.1, -0.43, 0.03), (0.03, 0.03), SOOT, 1.25),
    ],
    [
        _piece("Head", None, (0, -0.67, 0.905), (0, -0.83, 0.885), (0.068, 0.028), CHALK),
        _piece("Head", None, (0, -0.845, 0.895), (0, -0.85, 0.895), (0.02, 0.02), SOOT),
        _piece("Head", None, (0.056, -0.718, 0.97), (0.056, -0.718, 0.978), (0.014, 0.014), SOOT),
        _piece("Neck", None, (0, -0.43, 0.7), (0, -0.58, 0.87), (0.105, 0.065), CHALK),
    ],
    [("HindUpper", "HindLower", "HindFoot", "HindToe"), ("FrontUpper", "FrontLower", "FrontFoot", "FrontToe")],
)
