"""The one exception meant for the user."""

from collections.abc import Iterator
from contextlib import contextmanager


class UserError(Exception):
    """One sentence that names the cause. Operators report it; the command line prints it."""


@contextmanager
def within_memory(name: str) -> Iterator[None]:
    """Work on a file or a clip that is within the limits can still be too much for this computer."""
    try:
        yield
    except MemoryError:
        raise UserError(f'There is not enough memory for "{name}", so use shorter clips.') from None
