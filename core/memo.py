"""Results kept for as long as their inputs stay the same."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from .steps import Steps

T = TypeVar("T")


class Memo:
    """One cached result per name. Inputs are compared with `==`, which is identity for the solver's array holders."""

    def __init__(self) -> None:
        self._kept: dict[Any, tuple[tuple[Any, ...], Any]] = {}

    def _has(self, name: Any, inputs: tuple[Any, ...]) -> bool:
        if name in self._kept and self._kept[name][0] != inputs:
            del self._kept[name]  # freed first, so that the old and new results never coexist
        return name in self._kept

    def keep(self, name: Any, inputs: tuple[Any, ...], make: Callable[[], T]) -> T:
        if not self._has(name, inputs):
            self._kept[name] = inputs, make()
        return self._kept[name][1]

    def keep_steps(self, name: Any, inputs: tuple[Any, ...], make: Callable[[], Steps[T]]) -> Steps[T]:
        if not self._has(name, inputs):
            self._kept[name] = inputs, (yield from make())
        return self._kept[name][1]

    def forget(self, *names: Any) -> None:
        self.retain(self._kept.keys() - names)

    def retain(self, names: set[Any]) -> None:
        self._kept = {name: kept for name, kept in self._kept.items() if name in names}
