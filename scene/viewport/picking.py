"""The state of click-to-pair, shared by its operator and the overlay.

Picking is done on projected bones, not through Blender's selection. So it reaches bones inside a mesh, and the mode
and selection never change. Only names are kept, because undo invalidates references to Blender data.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import bpy
import numpy as np

from ...core.maths.arrays import Array
from ...core.memo import Memo
from .figures import Figure, View, body_points, bounds, size_of

SOURCE, TARGET = "Source", "Target"
_UNLIKE_SIZES = 4.0  # past this ratio, the smaller rig is hard to click in a view that holds both
_FAR_APART = 4.0  # body sizes, likewise
_OVERLAP = 0.3  # the share of the smaller rig's footprint inside the other's at which bones start to hide each other
_GAP = 0.25  # body sizes between the target and the source's stand-in


class Bone(NamedTuple):
    rig: str  # SOURCE or TARGET
    name: str


class Beside(NamedTuple):
    """Where the source is drawn in Side by Side. It keeps its place next to the target as either travels."""

    scale: float
    step: Array  # (2,) from the target's middle
    lift: float


@dataclass
class Picking:
    first: Bone | None = None
    under_pointer: list[Bone] = field(default_factory=list)  # the one a click takes comes first
    cycled: bool = False  # whether Tab changed that order
    pointer: Array = field(default_factory=lambda: np.zeros(2))
    region: int = 0  # the address of the viewport that the pointer is in
    planned: list[tuple[str, str]] = field(default_factory=list)  # the pairs that a click would make
    offered: list[tuple[str, str]] = field(default_factory=list)  # the mirror of the last click's pairs
    beside: Beside | None = None
    deforming_only: bool = False
    warning: str = ""

    @property
    def hovered(self) -> Bone | None:
        return self.under_pointer[0] if self.under_pointer else None

    def point(self, target: bpy.types.Object, region: bpy.types.Region, pointer: Array) -> None:
        """Find what is under the pointer. After a first click the other rig wins, however the two overlap."""
        self.pointer, self.region = pointer, region.as_pointer()
        found = sorted(
            (self.first is not None and self.first.rig == rig, distance, Bone(rig, name))
            for rig, figure in figures_of(target, self.beside).items()
            for distance, name in figure.near(figure.shown(self.deforming_only), View.of(region), pointer)
        )
        bones = [bone for *_, bone in found]
        if not self.cycled or set(bones) != set(self.under_pointer):
            self.under_pointer, self.cycled = bones, False

    def cycle(self) -> None:
        self.under_pointer = self.under_pointer[1:] + self.under_pointer[:1]
        self.cycled = True


current: Picking | None = None
_placed = Memo()


def figures_of(target: bpy.types.Object, beside: Beside | None = None) -> dict[str, Figure]:
    source, target_figure = Figure.of(target.m2m.source), Figure.of(target)
    if beside is not None:
        matrix = np.diag([beside.scale] * 3 + [1.0])
        matrix[:2, 3] = _middle(target_figure) + beside.step - beside.scale * _middle(source)
        matrix[2, 3] = beside.lift
        source = source.moved(matrix)
    return {SOURCE: source, TARGET: target_figure}


def are_awkward(target: bpy.types.Object) -> bool:
    """Whether the rigs overlap, stand far apart or differ greatly in size."""
    boxes = np.stack([bounds(figure) for figure in figures_of(target).values()])
    small, large = sorted(map(size_of, boxes))
    footprints = boxes[:, :, :2] + np.array([[-1], [1]]) * 0.05 * small  # a T-pose has almost no depth
    shared = np.maximum(footprints[:, 1].min(axis=0) - footprints[:, 0].max(axis=0), 0).prod()
    overlap = shared / (footprints[:, 1] - footprints[:, 0]).prod(axis=1).min()
    apart = np.linalg.norm(boxes[0].mean(axis=0) - boxes[1].mean(axis=0))
    return bool(large > _UNLIKE_SIZES * small or overlap > _OVERLAP or apart > _FAR_APART * large)


def place_beside(target: bpy.types.Object, region: bpy.types.Region) -> Beside:
    """The source at the target's size, on its left as this viewport sees it."""
    source, target_figure = figures_of(target).values()
    source_box, target_box = bounds(source), bounds(target_figure)
    scale = size_of(target_box) / size_of(source_box)
    right = np.array(region.data.view_matrix)[0, :2]
    right = right / np.linalg.norm(right) if np.linalg.norm(right) > 1e-3 else np.array([1.0, 0.0])
    clearance = -_spread(target_figure, right).min() + scale * _spread(source, right).max() + _GAP * size_of(target_box)
    return Beside(scale, -right * clearance, target_box[0, 2] - scale * source_box[0, 2])


def kept_beside(target: bpy.types.Object, region: bpy.types.Region) -> Beside:
    """As `place_beside`, but steady while the rigs move: it is placed anew only when the view has turned."""
    bearing = np.round(2 * np.array(region.data.view_matrix)[0, :2]).tolist()
    rigs = [(rig.session_uid, round(rig.matrix_world.median_scale, 4)) for rig in (target, target.m2m.source)]
    return _placed.keep(region.as_pointer(), (rigs, bearing), lambda: place_beside(target, region))


def _middle(figure: Figure) -> Array:
    return body_points(figure)[:, :2].mean(axis=0)


def _spread(figure: Figure, direction: Array) -> Array:
    return (body_points(figure)[:, :2] - _middle(figure)) @ direction
