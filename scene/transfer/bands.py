"""Why the result is as it is: which example plays when, when each foot is down, and when each hand touches."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...core.maths.arrays import Array
from ...core.solver.plan import Plan

Span = tuple[int, int]  # the first and last frame of the scene


@dataclass(frozen=True)
class Bands:
    examples: dict[str, list[Span]]  # by the action's name
    contacts: dict[str, list[Span]]  # by the foot's bone
    touches: dict[str, list[Span]]  # by the hand's

    def to_json(self) -> str:
        return json.dumps(vars(self), separators=(",", ":"))

    @staticmethod
    def from_json(text: str) -> Bands:
        stored = json.loads(text)
        return Bands(stored["examples"], stored["contacts"], stored.get("touches", {}))


class BandNotes:
    """Filled in as frames are solved, in any order."""

    def __init__(self, first: int, count: int, examples: Sequence[str], feet: Sequence[str]) -> None:
        self._frames, self._examples, self._feet = first + np.arange(count), examples, feet
        self._playing, self._down = np.full(count, -1, np.int16), np.zeros((count, len(feet)), bool)
        self._touches: dict[str, list[Span]] = {}
        self._bands: Bands | None = None

    def add_touches(self, plan: Plan) -> None:
        """They are scheduled for the whole clip before any frame is solved."""
        if touches := plan.cast and plan.cast.steps.touches:
            marks = touches.cut(plan.clip.fold(np.arange(len(self._frames)))).by_hand(plan.mapping.target)
            self._touches, self._bands = {hand: _spans(self._frames[column]) for hand, column in marks.items()}, None

    def add(self, start: int, playing: Array, down: Array) -> None:
        """`playing` (frames,) is an index into the examples, and `down` is (frames, limbs), with the feet first."""
        rows = slice(start, start + len(playing))
        self._playing[rows], self._down[rows], self._bands = playing, down[:, : len(self._feet)], None

    @property
    def unsolved(self) -> Array:
        return np.flatnonzero(self._playing < 0)

    @property
    def has_news(self) -> bool:
        return self._bands is None

    def bands(self) -> Bands:
        if self._bands is None:
            played: dict[str, list[Span]] = {}
            for index, name in enumerate(self._examples):
                played.setdefault(name, []).extend(_spans(self._frames[self._playing == index]))
            contacts = [_spans(self._frames[column]) for column in self._down.T]
            self._bands = Bands(played, dict(zip(self._feet, contacts, strict=True)), self._touches)
        return self._bands


def _spans(frames: Array) -> list[Span]:
    runs = np.split(frames, np.flatnonzero(np.diff(frames) > 1) + 1)
    return [(int(run[0]), int(run[-1])) for run in runs if len(run)]
