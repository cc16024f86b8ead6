"""Checks on paths, and output that is never half written."""

from __future__ import annotations

import os
import re
import shutil
import stat
import tempfile
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from ...core.errors import UserError

MAX_FILE_BYTES = 2**31  # the FBX and glTF importers hold several copies of a file in memory
_HALF_CHARACTER = re.compile("[\ud800-\udc7f\udd00-\udfff]")  # the other surrogates stand for bytes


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


def is_among(path: Path, others: Iterable[Path | None]) -> bool:
    """Whether it is one of these files, by any name or link."""
    for other in filter(None, others):
        with suppress(OSError):
            if path.samefile(other):
                return True
    return False


@contextmanager
def _writing(path: Path) -> Iterator[Path]:
    """Yields the file that `path` stands for, once links are followed."""
    try:
        with suppress(FileNotFoundError):
            mode = path.stat().st_mode
            if not stat.S_ISREG(mode):
                raise UserError(f'"{path}" is a {"folder" if stat.S_ISDIR(mode) else "device or pipe"}, not a file.')
            if not os.access(path, os.W_OK):
                raise UserError(f'"{path}" cannot be written: it is read-only.')
        yield path.resolve()
    except OSError as error:
        raise UserError(f'"{path}" cannot be written: {error.strerror}.') from error


def check_writable(path: Path) -> None:
    """Refuse before any work is done. It leaves nothing behind, not even a folder."""
    with _writing(path) as real:
        tempfile.TemporaryFile(dir=next(folder for folder in real.parents if folder.exists())).close()


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yields a path to write to. Only if all goes well does that file replace `path`, or the file that it links to."""
    with _writing(path) as real:
        # In the same folder: a rename is only atomic within one file system, and relative paths inside must hold.
        # Blender's exporters append their extension unless it is there in lower case.
        draft = real.with_name(f".m2m-{uuid.uuid4().hex}{path.suffix.lower()}")
        real.parent.mkdir(parents=True, exist_ok=True)
        draft.touch()
        try:
            yield draft
            with suppress(OSError):  # there is no earlier file, or the drive stores no permissions
                shutil.copymode(real, draft)
            draft.replace(real)
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def temporary_folder() -> Iterator[Path]:
    try:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            yield Path(folder)
    except OSError as error:
        raise UserError(f"The temporary folder cannot be written: {error.strerror}.") from error


def legible(text: str) -> str:
    """Text as Blender can store it. Bytes of a file's name that are not UTF-8, and half an emoji, become a mark."""
    return _HALF_CHARACTER.sub("\ufffd", text).encode(errors="surrogateescape").decode(errors="replace")
