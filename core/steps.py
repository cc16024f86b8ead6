"""Long work is a generator, so that its caller can show progress, stop it, or spread it over frames."""

from __future__ import annotations

from collections.abc import Generator
from contextlib import closing
from typing import TypeVar

T = TypeVar("T")
Steps = Generator[float | None, None, T]  # yields its progress from 0 to 1 where it knows it, and returns its result


def finish(steps: Steps[T]) -> T:
    try:
        while True:
            next(steps)
    except StopIteration as done:
        result: T = done.value
        return result


def within(steps: Steps[T], start: float, end: float) -> Steps[T]:
    """The same work, with its progress mapped into `start` to `end`."""
    reached = start
    with closing(steps):
        try:
            while True:
                if (progress := next(steps)) is not None:
                    reached = start + (end - start) * progress
                yield reached
        except StopIteration as done:
            result: T = done.value
            return result
