"""The processes of `batch --jobs`. Each takes a file at a time, and one that crashes costs only that file.

They are started afresh and not forked, since Blender has threads. Tasks and results go over pipes, pickled.
"""

from __future__ import annotations

import argparse
import os
import pickle
import subprocess
import sys
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import IO, Any, cast

from ..core.errors import UserError
from ..core.review.report import Entry
from ..scene.files.paths import legible
from .converting import Converted, Task

# The processes already fill the cores.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1")


class _Worker:
    def __init__(self, options: argparse.Namespace, files: list[Path]) -> None:
        self._setup = argparse.Namespace(**vars(options) | {"run": None}), files
        self._process: subprocess.Popen[bytes] | None = None

    def convert(self, task: Task) -> Converted:
        try:
            if self._process is None:
                command = [sys.executable, "-P", "-m", f"{__package__}.worker"]
                self._process = subprocess.Popen(
                    command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=os.environ | _ONE_THREAD
                )
                self._ask(self._process, self._setup)
            outcome: Converted = self._ask(self._process, task)
        except (EOFError, OSError, pickle.UnpicklingError):
            error = f"The process that read it stopped with status {self.stop()}."
            return Converted(task, (Entry(legible(task.path.stem), legible(task.path.name), error=error),))
        return outcome

    @staticmethod
    def _ask(process: subprocess.Popen[bytes], message: object) -> Any:
        pickle.dump(message, pipe := cast(IO[bytes], process.stdin))
        pipe.flush()
        if isinstance(answer := pickle.load(cast(IO[bytes], process.stdout)), UserError):
            raise answer
        return answer

    def stop(self) -> int | None:
        process, self._process = self._process, None
        if process is None:
            return None
        with suppress(OSError), process:
            process.kill()
        return process.returncode


def in_processes(tasks: list[Task], options: argparse.Namespace, files: list[Path]) -> Generator[Converted, None, None]:
    """As each is finished."""
    workers = [_Worker(options, files) for _ in tasks[: options.jobs]]
    idle, threads = SimpleQueue[_Worker](), ThreadPoolExecutor(len(workers))
    for worker in workers:
        idle.put(worker)

    def convert(task: Task) -> Converted:
        worker = idle.get()
        try:
            return worker.convert(task)
        finally:
            idle.put(worker)

    try:
        for future in as_completed([threads.submit(convert, task) for task in tasks]):
            yield future.result()
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        for worker in workers:
            worker.stop()
