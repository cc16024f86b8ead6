"""Results kept for as long as their inputs stay the same."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from .steps import Steps

T = TypeVar("T")
Function = TypeVar("Function", bound=Callable[..., Any])
_ONCE = "once "  # starts the name under which an owner keeps a result


def once(function: Function) -> Function:
    """For a pure function of frozen objects: its first argument keeps the result until the others change.

    Live input plans many times a second, and what depends only on the bodies must not be worked out each time.
    Callers must not change the result.
    """
    name = f"{_ONCE}{function.__module__}.{function.__name__}"

    @wraps(function)
    def cached(owner: Any, *others: Any) -> Any:
        kept = owner.__dict__.get(name)
        if kept is None or kept[0] != others:
            kept = owner.__dict__[name] = others, function(owner, *others)
        return kept[1]

    return cast(Function, cached)


def forget_once(owner: Any) -> None:
    """Drop what `once` keeps on it. Those results may refer back to it, and then only a full collection frees it."""
    for name in [name for name in owner.__dict__ if name.startswith(_ONCE)]:
        del owner.__dict__[name]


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
