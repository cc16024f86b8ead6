"""How both rigs' bodies are read, drawn over the viewport: parts on the rig, and beside it its stance and front."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ...core.anatomy.anatomy import LEVEL, UP, Anatomy, PartKind
from ...core.errors import UserError
from ...core.maths import rotation as rot
from ...core.maths.arrays import Array
from ...core.motion.contacts import lowest_skin
from ...core.settings import RootCarrier
from ..animation import sampling
from ..animation.anatomy import corrections_of, read_activity, was_doubted
from ..animation.armatures import gather, gather_matrices, pose_order, read_rig
from ..setup.pairs import target_body
from . import overlay, picking
from .canvas import WHITE, Canvas
from .figures import Figure, View, can_be_drawn
from .framing import free_size

PART_COLOURS = {
    PartKind.SPINE: (0.98, 0.92, 0.30),
    PartKind.HEAD: (0.98, 0.42, 0.28),
    PartKind.LEG: (0.35, 0.72, 0.98),
    PartKind.ARM: (0.15, 0.80, 0.56),
    PartKind.WING: (0.68, 0.60, 1.00),
    PartKind.TAIL: (0.93, 0.52, 0.76),
}
_SECONDARY, _FLOOR = (0.62, 0.62, 0.62), (0.9, 0.9, 0.9)
_PAUSE = 0.15  # seconds between a change and the next reading, so that dragging a rig stays smooth
_ANGLES = np.linspace(0, 2 * np.pi, 49)
_RING = np.stack([np.cos(_ANGLES), np.sin(_ANGLES), 0 * _ANGLES], axis=1)


@dataclass(frozen=True, eq=False)
class Reading:
    inputs: tuple[Any, ...]
    summary: str  # or why the rig cannot be read
    anatomy: Anatomy | None = None
    floor: float = 0.0  # under its clips, which a capture's stance need not stand on
    tails: Array | None = None  # (joints, 3): where each bone was read to end, on its own axes


_readings: dict[int, Reading] = {}  # by the rig's session_uid
_handlers: list[object] = []


def register() -> None:
    _handlers.append(bpy.types.SpaceView3D.draw_handler_add(_draw, (), "WINDOW", "POST_PIXEL"))


def unregister() -> None:
    bpy.types.SpaceView3D.draw_handler_remove(_handlers.pop(), "WINDOW")
    if bpy.app.timers.is_registered(update):
        bpy.app.timers.unregister(update)
    _readings.clear()


def forget() -> None:
    _readings.clear()
    overlay.redraw()


def of(target: bpy.types.Object, rig: bpy.types.Object) -> Reading | None:
    """The last reading of the target or its source. Drawing may not sample, so a stale one is renewed by a timer."""
    if not can_be_drawn(rig):
        return None
    found = _readings.get(rig.session_uid)
    if (found is None or found.inputs != _inputs(target, rig)) and not bpy.app.timers.is_registered(update):
        bpy.app.timers.register(update, first_interval=_PAUSE)
    return found if found and found.inputs[0] == rig.data.bones.keys() else None


def update() -> None:
    """Read the scene's target and its source again, where they have changed."""
    scene = bpy.context.scene
    target = scene.m2m.target
    rigs = [rig for rig in (target, target and target.m2m.source) if can_be_drawn(rig)]
    kept = dict(_readings)
    _readings.clear()
    for rig in rigs:
        old, inputs = kept.get(rig.session_uid), _inputs(target, rig)
        _readings[rig.session_uid] = old if old and old.inputs == inputs else _read(target, rig, scene, inputs)
    overlay.redraw()


def _inputs(target: bpy.types.Object, rig: bpy.types.Object) -> tuple[Any, ...]:
    setup, bones = target.m2m, rig.data.bones
    if rig == target:
        clips, given = [row.action for row in setup.examples], [setup.target_facing, *(r.bone for r in setup.feet)]
        given += [(row.source_bone, row.target_bone) for row in setup.pairs if was_doubted(rig) and not row.is_proposed]
    else:
        clips, given = [setup.source_action or sampling.playing_action(rig)], [setup.source_facing]
    # An object that is animated keeps its reading as it travels.
    is_moved = (
        rig.parent
        or rig.constraints
        or sampling.object_curves(rig)
        or (rig == target and setup.root_carrier == RootCarrier.OBJECT)
    )
    place = None if is_moved else np.round(rig.matrix_world, 4).tolist()
    shape = gather(bones, "head_local", 3).tobytes() + gather(bones, "use_deform", kind=bool).tobytes()
    return bones.keys(), shape, place, corrections_of(rig), given, [clip.session_uid for clip in clips if clip]


def _read(target: bpy.types.Object, rig: bpy.types.Object, scene: bpy.types.Scene, inputs: tuple[Any, ...]) -> Reading:
    try:
        if rig == target:
            body, motions = target_body(target, scene), []
        else:
            clip = read_activity(rig, target.m2m.source_action, scene, target.m2m.source_facing)
            body, motions = clip.anatomy, clip.motions
    except UserError as error:
        return Reading(inputs, str(error))
    lows = [np.percentile(lowest_skin(body, motion, body.solid), 10) for motion in motions if not body.knows_floor]
    floor = float(lows[0]) if lows and np.isfinite(lows[0]) else body.floor
    arrays, bones = read_rig(rig), rot.unrotate(body.stance, body.skeleton.tails - body.skeleton.heads) @ body.upright
    tails = rot.unrotate(arrays.axes[arrays.joint_bones], bones) / arrays.scale
    return Reading(inputs, _summary(body), body, floor, tails)


def _summary(body: Anatomy) -> str:
    counts = Counter(part.kind for part in body.parts if part.kind != PartKind.SPINE)
    parts = [f"{count} {kind}s" if count > 1 else f"1 {kind}" for kind, count in counts.items()]
    found = "its rest pose" if body.stands_at_rest else "a stance from its clips"
    stance = "your stance" if body.has_given_stance else found
    up = body.upright[2]
    axis = "+-"[int(up.sum() < 0)] + "XYZ"[int(np.abs(up).argmax())]
    return f"{', '.join(parts) or 'No limbs'}. It stands in {stance}, with {axis} up."


def _draw() -> None:
    context = bpy.context
    target = context.scene.m2m.target
    if not (target and context.window_manager.m2m_show_body and context.space_data.overlay.show_overlays):
        return
    rigs = [rig for rig in (target, target.m2m.source) if can_be_drawn(rig) and not picking.current]
    shown = [(rig, of(target, rig)) for rig in rigs if rig.visible_get(viewport=context.space_data)]
    bodies = [
        (rig, found.anatomy, found.floor, _posed(rig, found.anatomy, found.tails))
        for rig, found in shown
        if found and found.anatomy and found.tails is not None
    ]
    view, right = View.of(context.region), np.array(context.region.data.view_matrix)[0, :3]
    middle = sum(pose[body.hips, 0] / len(bodies) for _, body, _, pose in bodies)
    with Canvas(view.size, free_size(context.area, context.region), view.scale) as canvas:
        for rig, body, floor, pose in bodies:
            # Each stance is drawn on the far side from the other rig.
            outward = (pose[body.hips, 0] - middle) @ right + 1e-4 * body.size * (1 if rig == target else -1)
            painter = _Painter(canvas, view, body, floor)
            painter.parts(pose @ body.upright.T)
            painter.stance(pose @ body.upright.T, body.upright @ right * np.sign(outward), rig.name)
        _legend(canvas, {part.kind for _, body, *_ in bodies for part in body.parts})


def _posed(rig: bpy.types.Object, body: Anatomy, tails: Array) -> Array:
    """(joints, 2, 3): the ends of each joint's bone as it was read, in the present pose."""
    figure = Figure.of(rig)
    bones = [figure.index[name] for name in body.skeleton.names]
    poses = figure.placement @ gather_matrices(figure.rig.pose.bones, "matrix")[pose_order(figure.rig)][bones]
    heads = poses[:, :3, 3]
    tails = heads + rot.rotate(poses[:, :3, :3], tails)
    return np.stack([heads, np.where((body.main_child >= 0)[:, None], heads[body.main_child], tails)], axis=1)


@dataclass(frozen=True)
class _Painter:
    """Points are in the body's own upright space."""

    canvas: Canvas
    view: View
    body: Anatomy
    floor: float

    def _pixels(self, points: Array) -> Array:
        return self.view.pixels(points @ self.body.upright)

    def parts(self, bones: Array) -> None:
        body, lines = self.body, self._pixels(bones)
        members, parents = body.skeleton.subtree(body.hips)[1:], body.skeleton.parents
        self.canvas.lines(np.stack([lines[parents[members], 0], lines[members, 0]], axis=1), _SECONDARY, 1.5, 0.9)
        for part in body.parts:
            self.canvas.bones(lines[list(part.joints)], PART_COLOURS[part.kind], 3.5)
            if part.side:
                dots = lines[list(part.main), :1] + np.array([[-2.5, 0], [2.5, 0]]) * self.view.scale
                self.canvas.lines(dots, WHITE, 5)

    def stance(self, pose: Array, aside: Array, name: str) -> None:
        """On the side that `aside` points to, unless it would be out of sight there."""
        body, skeleton, aside = self.body, self.body.skeleton, rot.unit(aside * LEVEL)
        if not 0 < self._pixels(pose[body.hips, 0] + aside * body.size)[0] < self.canvas.uncovered[0]:
            aside = -aside
        bones, under = np.stack([skeleton.heads, skeleton.tails], axis=1), pose[body.primary, 0].mean(axis=0) * LEVEL
        bones = bones - skeleton.heads[body.primary].mean(axis=0) * LEVEL - body.floor * UP
        radius = 0.3 * body.size
        clear = max(((pose[body.primary] - under) @ aside).max(), radius) - min(
            (bones[body.primary] @ aside).min(), -radius
        )
        under = under + self.floor * UP
        centre = under + aside * (clear + 0.1 * body.size)
        for place in (under, centre):
            ring = self._pixels(place + radius * _RING)
            self.canvas.lines(np.stack([ring[:-1], ring[1:]], axis=1), _FLOOR, 1.5, 0.8)
        point = centre + 1.7 * radius * body.forward
        barbs = [point - 0.3 * radius * (body.forward + side * 0.6 * body.left) for side in (1, -1)]
        self.canvas.bones(self._pixels(np.array([(start, point) for start in (centre, *barbs)])), _FLOOR, 2)
        self.parts(bones + centre)
        self.canvas.label(self._pixels(point) + np.array([8, -22]) * self.view.scale, "Front")
        top = self._pixels(centre + UP * bones[body.primary, :, 2].max())
        self.canvas.label(top + np.array([0, 14]) * self.view.scale, f"Stance: {name}", centred=True)


def _legend(canvas: Canvas, kinds: set[str]) -> None:
    """Each colour by name, above the bottom left corner."""
    rows = [(kind, colour) for kind, colour in PART_COLOURS.items() if kind in kinds]
    for line, (kind, colour) in enumerate([*rows, ("secondary", _SECONDARY)][::-1] if rows else ()):
        canvas.label(np.array([70, 16 + 22 * line]) * canvas.scale, kind.title(), colour)
