"""Warnings for the user from work that still gives a result."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


class Caveat(UserWarning):
    """One sentence, raised with `warnings.warn`. Operators report it, and the command line prints it."""


@contextmanager
def told_to(tell: Callable[[str], None]) -> Iterator[None]:
    show_other = warnings.showwarning

    def show(message: Warning | str, category: type[Warning], *where: Any) -> None:
        if category is Caveat:
            tell(str(message))
        else:
            show_other(message, category, *where)

    with warnings.catch_warnings(action="always", category=Caveat):
        warnings.showwarning = show  # type: ignore[assignment]
        yield
