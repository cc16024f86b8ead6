"""How far each pinned joint is from its pin."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass

import bpy
import numpy as np

from ...core.direction import Pin
from ...core.maths import rotation as rot
from ...core.maths.arrays import Array
from ...core.motion.root_track import flat, raised
from ...core.review.findings import Finding, Frames, Severity
from ...core.solver.plan import Plan
from ...core.solver.solve import Solved
from ..animation.bake_record import record_of

_REACHED = 0.03  # in leg lengths: nearer than this looks like a touch


@dataclass(frozen=True)
class Miss:
    bone: str
    first: int  # frames of the scene
    last: int
    worst: int
    distance: float

    @property
    def sentence(self) -> str:
        return f'"{self.bone}" cannot reach its pin: it is {self.distance:.3g} m short on frame {self.worst}.'

    @property
    def finding(self) -> Finding:
        message = f"{self.sentence} Move the pin nearer, or to frames on which the body is nearer."
        return Finding(
            "pin_not_reached", Severity.REVIEW, message, (self.bone,), Frames(self.first, self.last, self.worst)
        )


def misses_of(bake: bpy.types.Action | None) -> list[Miss]:
    return [Miss(*miss) for miss in json.loads(record_of(bake).unreached or "[]")]


class Reach:
    """Filled in as frames are solved, in any order."""

    def __init__(self, plan: Plan, pins: Sequence[Pin], frames: Sequence[slice], first: int) -> None:
        """`frames` are those on which each pin should be met."""
        self._body, self._first = plan.body, first
        self._pins = [
            (pin, span) for pin, span in zip(pins, frames, strict=True) if not pin.is_look_at and plan.whole_body
        ]
        self._gaps: list[Array] = [np.zeros(len(pin.weights)) for pin, _ in self._pins]

    def add(self, start: int, solved: Solved) -> None:
        frames = slice(start, start + len(solved.channels))
        for (pin, _), gaps in zip(self._pins, self._gaps, strict=True):
            local = solved.pose.ends(self._body.tree.indices[[pin.joint]], np.array([pin.offset], np.float32))[:, 0]
            places = raised(solved.root.to_world(flat(local)), local[:, 2])
            gaps[frames] = rot.length(places - pin.points[frames])

    def misses(self) -> list[Miss]:
        anatomy, found = self._body.anatomy, []
        for (pin, span), all_gaps in zip(self._pins, self._gaps, strict=True):
            gaps, start = all_gaps[span], self._first + span.start
            if len(short := np.flatnonzero(gaps > _REACHED * anatomy.leg_length)):
                first, last, worst = (start + int(frame) for frame in (short[0], short[-1], gaps.argmax()))
                found.append(Miss(anatomy.skeleton.names[pin.joint], first, last, worst, float(gaps.max())))
        return found
