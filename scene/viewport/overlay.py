"""The pairs, and picking in progress, drawn over the viewport. The rigs' own bone colours are never touched."""

from __future__ import annotations

import bpy
import numpy as np

from ...core.maths.arrays import Array
from ...core.viewport.colours import colour_of
from . import picking
from .canvas import BLACK, WHITE, Canvas
from .figures import Figure, View, body_points, can_be_drawn
from .framing import free_size
from .picking import SOURCE, TARGET, Bone, Picking

_UNPAIRED = {SOURCE: (0.62, 0.70, 0.80), TARGET: (0.82, 0.78, 0.70)}
_WARNING = (1.0, 0.75, 0.3)
_BADGE_RADIUS, _ACTIVE_BADGE_RADIUS = 7.5, 10.0
_FEW_LINKS = 8  # more than this and the links fade, or they would hide the characters

_handlers: list[object] = []


def register() -> None:
    _handlers.append(bpy.types.SpaceView3D.draw_handler_add(_draw, (), "WINDOW", "POST_PIXEL"))


def unregister() -> None:
    bpy.types.SpaceView3D.draw_handler_remove(_handlers.pop(), "WINDOW")


def redraw() -> None:
    for window in bpy.context.window_manager.windows:
        for area in window.screen.areas:
            if area.type == "VIEW_3D":
                area.tag_redraw()


def _draw() -> None:
    context, state = bpy.context, picking.current
    target = context.scene.m2m.target
    if target is None or not all(can_be_drawn(rig) for rig in (target, target.m2m.source)):
        return
    settings, has_overlays = context.scene.m2m, context.space_data.overlay.show_overlays
    shows_pairs = state or (has_overlays and settings.show_pairs and len(target.m2m.pairs))
    is_beside = not state and has_overlays and settings.side_by_side
    if not (shows_pairs or is_beside):
        return
    beside = state.beside if state else picking.kept_beside(target, context.region) if is_beside else None
    figures = {
        rig: figure
        for rig, figure in picking.figures_of(target, beside).items()
        if state or (is_beside and rig == SOURCE) or figure.rig.original.visible_get(viewport=context.space_data)
    }
    view = View.of(context.region)
    with Canvas(view.size, free_size(context.area, context.region), view.scale) as canvas:
        painter = _Painter(canvas, view, figures)
        if state:
            painter.skeletons(state)
        elif is_beside:
            painter.skeleton(SOURCE, deforming_only=True, width=3.0)
        if shows_pairs:
            painter.pairs(target.m2m, state)
        if state:
            painter.rig_names(state)
        if state and context.region.as_pointer() == state.region:
            painter.hints(state)


class _Painter:
    def __init__(self, canvas: Canvas, view: View, figures: dict[str, Figure]) -> None:
        self.canvas, self.view, self.figures = canvas, view, figures
        self.lines = {rig: view.pixels(figure.lines(list(figure.index))) for rig, figure in figures.items()}

    def skeletons(self, state: Picking) -> None:
        if state.beside:
            self.canvas.dim()  # the source itself is still there, and is not what a click takes
        for rig in self.figures:
            self.skeleton(rig, state.deforming_only)

    def skeleton(self, rig: str, deforming_only: bool, width: float = 1.5) -> None:
        figure = self.figures[rig]
        names = figure.shown(deforming_only)
        lines = self.view.pixels(figure.lines(names))
        self.canvas.lines(self.view.pixels(figure.gaps(names)), _UNPAIRED[rig], 1.0, alpha=0.35)
        self.canvas.bones(lines, _UNPAIRED[rig], width)
        joints = lines[:, :1] + np.array([[-2.0, 0], [2.0, 0]]) * self.view.scale
        self.canvas.lines(joints, _UNPAIRED[rig], 4)

    def rig_names(self, state: Picking) -> None:
        for rig, figure in self.figures.items():
            points = self.view.pixels(body_points(figure))
            points = points[np.isfinite(points).all(axis=-1)]
            if len(points):
                corner = np.array([np.median(points[:, 0]), points[:, 1].min() - 38 * self.view.scale])
                moved = " (drawn side by side)" * (rig == SOURCE and state.beside is not None)
                self.canvas.label(corner, f"{rig}: {figure.rig.name}{moved}", _UNPAIRED[rig], centred=True)

    def pairs(self, setup: bpy.types.PropertyGroup, state: Picking | None) -> None:
        rows = [(Bone(SOURCE, row.source_bone), Bone(TARGET, row.target_bone)) for row in setup.pairs]
        if not rows:
            self._pending(state)
            return
        lines = np.array([[self._line(bone) for bone in row] for row in rows])  # (rows, rigs, ends, 2)
        middles = lines.mean(axis=2)
        colours = np.array([colour_of(row) for row in range(len(rows))])
        active = min(max(setup.active_pair, 0), len(rows) - 1)
        self.canvas.lines(middles, colours, 1.0, alpha=0.55 * min(1.0, _FEW_LINKS / len(rows)) ** 0.5)
        self.canvas.bones(lines.reshape(-1, 2, 2), colours.repeat(2, axis=0), 3.0)
        for row, colour in zip(rows, colours, strict=True):
            for bone in row:
                self._control_shape(bone, colour)
        self.canvas.bones(middles[active : active + 1], colours[active], 2.0)
        self.canvas.bones(lines[active], colours[active], 6.0, rim=WHITE)
        self._pending(state)
        self._badges(middles, colours, active)

    def _badges(self, middles: Array, colours: Array, active: int) -> None:
        """A number on each bone where there is room, and always on the active pair."""
        points = middles.reshape(-1, 2)
        free = np.isfinite(points).all(axis=-1)
        on_active, others = [place for place in (2 * active, 2 * active + 1) if free[place]], []
        for place in (*on_active, *range(len(points))):
            if free[place]:
                free &= np.linalg.norm(points - points[place], axis=-1) > 2.3 * _BADGE_RADIUS * self.view.scale
                others += [place] * (place not in on_active)
        for places, radius, rim in ((others, _BADGE_RADIUS, BLACK), (on_active, _ACTIVE_BADGE_RADIUS, WHITE)):
            rows = [place // 2 for place in places]
            self.canvas.badges(points[places], [str(row + 1) for row in rows], colours[rows], radius, rim)

    def _pending(self, state: Picking | None) -> None:
        """In white: the bones in hand, and the pairs that a click or a mirror would make."""
        if state is None:
            return
        for source, target in state.planned + state.offered:
            ends = np.array([self._line(Bone(SOURCE, source)), self._line(Bone(TARGET, target))])
            for line in ends:
                self.canvas.dashes(line, WHITE, 4.0)
            self.canvas.dashes(ends.mean(axis=1), WHITE, 1.2)
        for bone in filter(None, (state.first, state.hovered)):
            self.canvas.bones(self._line(bone)[None], WHITE, 5.0)
            self._control_shape(bone, np.array(WHITE))

    def hints(self, state: Picking) -> None:
        if state.first and not state.planned:
            self.canvas.dashes(np.array([self._line(state.first).mean(axis=0), state.pointer]), WHITE, 1.2)
        if state.hovered:
            others = len(state.under_pointer) - 1
            text = f"{state.hovered.rig}: {state.hovered.name}" + f"   (Tab: {others} more)" * bool(others)
            self.canvas.label(state.pointer + 16 * self.view.scale, text)
        for line, (text, colour) in enumerate([(prompt(state), WHITE), (state.warning, _WARNING)]):
            if text:
                corner = np.array([self.canvas.uncovered[0] / 2, (16 + 26 * line) * self.view.scale])
                self.canvas.label(corner, text, colour, centred=True)

    def _line(self, bone: Bone) -> Array:
        figure = self.figures.get(bone.rig)
        if figure is None or bone.name not in figure.index:
            return np.full((2, 2), np.nan)
        return self.lines[bone.rig][figure.index[bone.name]]

    def _control_shape(self, bone: Bone, colour: Array) -> None:
        """A control is known by its shape. A deforming bone's, such as the glTF importer's spheres, is clutter."""
        figure = self.figures.get(bone.rig)
        is_control = figure and bone.name in figure.index and not figure.rig.pose.bones[bone.name].bone.use_deform
        if figure and is_control and (shape := figure.shape(bone.name)):
            self.canvas.lines(self.view.pixels(shape.points)[shape.edges], colour, 2.0)


def prompt(state: Picking) -> str:
    """What to do next."""
    if state.first:
        other = TARGET if state.first.rig == SOURCE else SOURCE
        return f"Click the {other.lower()} bone for {state.first.name}. Shift-click pairs the whole limb"
    if len(state.offered) == 1:
        return "Press M to pair the other side too: {} and {}".format(*state.offered[0])
    if state.offered:
        return f"Press M to pair the other side too ({len(state.offered)} pairs)"
    return "Click a bone on either rig. Press Esc when you are done"
