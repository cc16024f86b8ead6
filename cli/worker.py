"""`python -m motion2motion.cli.worker`: the other end of `workers.py`."""

from __future__ import annotations

import os
import pickle
import sys
import traceback
from typing import IO

from ..core.errors import UserError
from . import INTERNAL_ERROR, INTERRUPTED, start_blender


def _serve(answers: IO[bytes]) -> None:
    start_blender()
    from ..scene.caveats import told_to
    from .converting import Converter

    def answer(message: object) -> None:
        pickle.dump(message, answers)
        answers.flush()

    try:
        with told_to(lambda _: None):  # the first process has said all that
            converter = Converter(*pickle.load(sys.stdin.buffer))
        answer(None)
        while True:
            answer(converter.convert(pickle.load(sys.stdin.buffer)))
    except UserError as error:
        answer(UserError(str(error)))


if __name__ == "__main__":
    # Blender logs to file descriptor 1, so the answers move to a copy of it.
    pipe, status = os.fdopen(os.dup(1), "wb"), INTERRUPTED
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    try:
        _serve(pipe)
    except (EOFError, BrokenPipeError, KeyboardInterrupt):
        pass  # the batch is over
    except Exception:
        traceback.print_exc()
        status = INTERNAL_ERROR
    os._exit(status)  # as in `main`
