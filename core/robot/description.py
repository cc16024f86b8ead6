"""A robot as its file describes it. Metres and radians, in the root body's frame with every joint as drawn."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path

import numpy as np

from ..maths.arrays import Array

MAX_BODIES = 1_000
MAX_SHAPES = 5_000
GREY = (0.6, 0.6, 0.6, 1.0)


class Form(Enum):
    SPHERE = "sphere"
    ELLIPSOID = "ellipsoid"
    CAPSULE = "capsule"
    CYLINDER = "cylinder"
    BOX = "box"
    MESH = "mesh"


@dataclass(frozen=True, eq=False)
class Shape:
    form: Form
    place: Array  # (4, 4). A capsule or a cylinder lies along its Z
    size: Array  # (3,): halves, without a capsule's caps. For a mesh, its scale
    file: Path | None = None  # of a mesh. It may not exist
    colour: tuple[float, ...] | None = None
    vertices: Array | None = None  # of a mesh that is written out in the robot's file


@dataclass(frozen=True)
class Mimic:
    """This joint is `ratio` times the leader, plus `offset`."""

    leader: str
    ratio: float
    offset: float


@dataclass(frozen=True, eq=False)
class Joint:
    name: str
    slides: bool
    pivot: Array  # (3,)
    axis: Array  # (3,), of length 1
    low: float = -np.inf
    high: float = np.inf
    speed: float = np.inf
    drawn_at: float = 0.0  # its value when its body is as drawn


@dataclass(frozen=True, eq=False)
class Body:
    name: str
    parent: int  # -1 for the root. Parents come first
    joint: Joint | None  # None if it is welded to its parent
    solids: tuple[Shape, ...] = ()  # what collides
    visuals: tuple[Shape, ...] = ()
    mass: float = 0.0
    centre: Array = field(default_factory=lambda: np.zeros(3))  # of that mass
    is_spacer: bool = False  # it only stands between two joints of the body that follows


@dataclass(frozen=True, eq=False)
class Description:
    name: str
    bodies: tuple[Body, ...]
    columns: tuple[str, ...]  # the moving joints, in the file's order
    mimics: dict[str, Mimic]
    excluded: frozenset[frozenset[str]] = frozenset()  # bodies that may overlap
    keyframe: dict[str, float] | None = None  # each joint's value when it stands
    upright: Array = field(default_factory=lambda: np.eye(3))  # the root body's rotation when it stands
    ignored: tuple[str, ...] = ()  # tendons whose limits nothing keeps to


def placed(rotation: Array, position: Array) -> Array:
    """(4, 4)"""
    out = np.eye(4)
    out[:3, :3], out[:3, 3] = rotation, position
    return out


def point_in(place: Array, point: Array) -> Array:
    return point @ place[:3, :3].T + place[:3, 3]
