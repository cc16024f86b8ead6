"""Checks on paths, and output that is never half written."""

from __future__ import annotations

import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ...core.errors import UserError

MAX_FILE_BYTES = 2**31  # the FBX and glTF importers hold several copies of a file in memory


def suffix_of(path: Path, known: Sequence[str]) -> str:
    """The extension in lower case, which decides the format."""
    if path.suffix.lower() not in known:
        raise UserError(f'The name "{path.name}" must end in {", ".join(known[:-1])} or {known[-1]}.')
    return path.suffix.lower()


def check_readable(path: Path) -> None:
    try:
        if path.is_dir():
            raise UserError(f'"{path}" is a folder, not a file.')
        if not path.is_file():
            raise UserError(f'There is no file "{path}".')
        size = path.stat().st_size
        path.open("rb").close()
    except OSError as error:
        raise UserError(f'"{path}" cannot be read: {error.strerror}.') from error
    if size == 0:
        raise UserError(f'"{path.name}" is empty.')
    if size > MAX_FILE_BYTES:
        raise UserError(f'"{path.name}" is larger than the limit of {MAX_FILE_BYTES // 2**30} GB.')


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yields a path to write to. Only if all goes well does that file replace `path`."""
    # In the same folder: a rename is only atomic within one file system, and relative paths inside must hold.
    # Blender's exporters append their extension unless it is there in lower case.
    draft = path.absolute().with_name(f".m2m-{uuid.uuid4().hex}{path.suffix.lower()}")
    try:
        if path.is_dir():
            raise UserError(f'"{path}" is a folder, not a file.')
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.touch()
        try:
            yield draft
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise UserError(f'"{path}" cannot be written: {error.strerror}.') from error
